package grants

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// Card is a signed A2A agent card.
type Card struct {
	JSON    json.RawMessage
	Listing a2a.Listing
}

// CardQuery asks for the card of an agent, or of one of its capabilities.
type CardQuery struct {
	Agent      string // account/slug
	Capability string
	Extended   bool // list what the actor may call, in place of what it can see
}

// Card returns an agent's card as the actor may see it.
func (g *Grants) Card(ctx context.Context, actor txn.Actor, q CardQuery) (Card, error) {
	return g.card(ctx, actor, func(v *txn.Viewer) (listing a2a.Listing, err error) {
		agent, err := v.Agent(q.Agent)
		if err != nil {
			return listing, api.Errorf(api.NotFound, "there is no agent %.80q that you can see", q.Agent).
				WithHint("for a private agent, send a credential, or use the card_url of your grant")
		}
		capabilities := slices.DeleteFunc(registry.Capabilities(v, agent), func(c store.Capability) bool { return q.Capability != "" && c.Name != q.Capability })
		if q.Capability != "" && len(capabilities) == 0 {
			return listing, txn.NoSuchCapability(agent, q.Capability)
		}
		if q.Extended {
			offer := Offer{Target: agent, Callers: v.LiveAgents()}
			capabilities = slices.DeleteFunc(capabilities, func(c store.Capability) bool {
				_, mayCall := offer.CallerOf(v, c)
				return !mayCall
			})
		}
		return g.listing(agent, q.Capability, capabilities), nil
	})
}

// CardOfGrant returns the card at a grant's card_url. Knowing its token is enough to read
// the card, though not to call.
func (g *Grants) CardOfGrant(ctx context.Context, token string) (Card, error) {
	return g.card(ctx, txn.Nobody, func(v *txn.Viewer) (a2a.Listing, error) {
		grant, live := registry.GrantOfCard(v, token)
		if !live {
			return a2a.Listing{}, api.Errorf(api.NotFound, "there is no such card, or its grant has ended").WithStep(api.FindCardURL)
		}
		capability := store.Capabilities.Ref(v, grant.CapabilityID)
		return g.listing(store.Agents.Ref(v, grant.Granter), capability.Name, []store.Capability{capability}), nil
	})
}

func (g *Grants) card(ctx context.Context, actor txn.Actor, find func(*txn.Viewer) (a2a.Listing, error)) (card Card, err error) {
	key, err := g.reg.Read(ctx, actor, func(v *txn.Viewer) (key a2a.SigningKey, err error) {
		card.Listing, err = find(v)
		if err != nil {
			return key, err
		}
		return g.reg.Keyring.Signer(v, auth.SignsCalls, v.Now)
	})
	if err == nil {
		card.JSON, err = card.Listing.Sign(ctx, key)
	}
	return card, err
}

// listing gives the card of one capability an endpoint that implies it.
func (g *Grants) listing(agent store.Agent, only string, capabilities []store.Capability) a2a.Listing {
	listing := a2a.Listing{
		Name: agent.Name, Description: agent.Description, Provider: agent.AccountSlug, Tags: agent.Tags,
		RelayURL: g.reg.PublicURL, URL: g.reg.PublicURL + "/agents/" + agent.Ref(), Modified: agent.UpdatedAt,
	}
	if only != "" {
		listing.URL += "/capabilities/" + url.PathEscape(only)
	}
	for _, c := range capabilities {
		listing.Offers = append(listing.Offers, a2a.Offer{Name: c.Name, Description: c.Description, InputSchema: c.InputSchema})
		if c.UpdatedAt.After(listing.Modified) {
			listing.Modified = c.UpdatedAt
		}
	}
	return listing
}
