package grants

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/outbox"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/schema"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

var shareAccepted = store.NewAction("share.accept")

// PreviewShare shows the holder of a link what it offers. It changes nothing, since chat apps open links by themselves.
func (g *Grants) PreviewShare(ctx context.Context, token string) (api.SharePreview, error) {
	return g.reg.Read(ctx, txn.Nobody, func(v *txn.Viewer) (api.SharePreview, error) {
		share, err := usableShare(v, token)
		preview := api.SharePreview{
			Agent: v.Summary(share.AgentID), Description: store.Agents.Ref(v, share.AgentID).Description, Terms: share.Terms, LinkExpiresAt: share.ExpiresAt,
			HeldBecause: shareHeldBecause(v, share),
		}
		for _, c := range stillShared(v, share) {
			preview.Capabilities = append(preview.Capabilities, api.SharedCapability{Name: c.Name, Description: c.Description, InputSchema: c.InputSchema})
		}
		return preview, err
	})
}

func usableShare(v *txn.Viewer, token string) (store.Share, error) {
	share, found := store.SharesByHash.One(v, auth.Hash(token))
	if !found {
		return share, api.Errorf(api.NotFound, "there is no such share link").WithHint("check that all of it was copied")
	}
	if status := shareStatus(v, share); status != api.ShareActive {
		return share, api.Errorf(api.Conflict, "the link is %s", status).WithHint("ask whoever sent it for a new one")
	}
	return share, nil
}

// AcceptShare gives one of the actor's agents what a link offers, and a key. If the actor
// is [registry.Nobody], the agent is that of a new guest.
func (g *Grants) AcceptShare(ctx context.Context, actor txn.Actor, token string, reply api.ShareReply) (api.ShareWelcome, error) {
	if err := actor.RequireOwner(); err != nil {
		return api.ShareWelcome{}, err
	}
	if actor == txn.Nobody && reply.Agent != "" { // or a user whose login had lapsed would spend the link on a guest
		return api.ShareWelcome{}, api.Errorf(api.Unauthorized, "accepting as one of your agents takes a credential").
			WithStep(api.SignInOrBeGuest)
	}
	// Anyone can call this, so a bad link is turned away before it costs an update of authority.
	if _, err := g.PreviewShare(ctx, token); err != nil {
		return api.ShareWelcome{}, err
	}
	var first store.Capability
	welcome, err := g.reg.Manage(ctx, actor, func(e *txn.Editor) (welcome api.ShareWelcome, err error) {
		share, err := usableShare(e.Viewer, token)
		if err != nil {
			return welcome, err
		}
		var holder store.Agent
		if actor == txn.Nobody {
			if err := e.SpendAs(txn.Actor{UserID: share.CreatedBy}, txn.NewGuests, 1); err != nil {
				return welcome, err
			}
			holder, err = registry.AdmitGuest(e, reply.Name)
		} else {
			holder, err = registry.ChooseAgent(e, reply.Agent)
		}
		if err != nil {
			return welcome, err
		}
		first = stillShared(e, share)[0]
		return redeem(e, share, holder)
	})
	if err != nil {
		return welcome, err
	}
	grant := welcome.Grants[0]
	welcome.Guest, welcome.RelayURL, welcome.CardURL = actor == txn.Nobody, g.reg.PublicURL, grant.CardURL
	welcome.Example = exampleCall(welcome, grant, first)
	return welcome, nil
}

func redeem(e *txn.Editor, share store.Share, holder store.Agent) (welcome api.ShareWelcome, err error) {
	sharer, offered := store.Agents.Ref(e, share.AgentID), stillShared(e, share)
	isNew := func(c store.Capability) bool {
		_, held := e.ActiveGrant(c.ID, holder.ID)
		return !held
	}
	switch {
	case holder.ID == sharer.ID:
		return welcome, api.Errorf(api.InvalidRequest, "the link shares %s itself", sharer.Ref()).WithHint("send it to someone, or accept it as another agent")
	case !slices.ContainsFunc(offered, isNew):
		return welcome, api.Errorf(api.Conflict, "%s already holds all that the link gives", holder.Ref()).WithStep(api.ListGrants)
	}
	welcome.Agent, welcome.Friendship = e.Summary(holder.ID), showFriendship(e.Viewer, Befriend(e, sharer, holder))
	for _, c := range offered {
		if isNew(c) { // a grant that is already held keeps its own terms
			if _, err := Issue(e, sharer, holder, c.ID, share.Terms); err != nil {
				return welcome, err
			}
		}
		grant, _ := e.ActiveGrant(c.ID, holder.ID)
		welcome.Grants = append(welcome.Grants, showGrant(e.Viewer, grant))
	}
	share.AcceptedBy = append(slices.Clone(share.AcceptedBy), holder.ID)
	store.Shares.Put(e.Tx, share)
	Audit(e, shareAccepted, share.ID, sharer.ID, holder.ID, func(from, to string) string { return to + " accepted a link to " + from })
	outbox.Tell(e, sharer, api.ShareAccepted, share.ID)
	welcome.Key, err = registry.NewAgentKey(e, holder, "for "+sharer.Ref())
	return welcome, err
}

// exampleCall checks its input against schemas, which is too slow for a transaction.
func exampleCall(welcome api.ShareWelcome, grant api.Grant, c store.Capability) api.ExampleCall {
	input, fits := schema.Example(c.InputSchema, grant.Constraints)
	body := wire.MustMarshal(api.InvokeRequest{Agent: grant.Granter.Ref(), Capability: c.Name, Input: input})
	return api.ExampleCall{
		Capability: c.Name, Input: input, NeedsEdit: !fits,
		Curl: fmt.Sprintf("curl %s -H %s -H 'Content-Type: application/json' -d %s",
			shellQuote(welcome.RelayURL+"/v1/invoke?wait=30"), shellQuote("Authorization: Bearer "+welcome.Key), shellQuote(string(body))),
	}
}

// shellQuote matters because the input comes from a stranger's schema, and is pasted into a shell.
func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
