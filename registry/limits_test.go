package registry_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/store"
)

// startNextDay moves the clock to just after midnight, so that a test's tallies do not begin again under it.
func startNextDay(w *World) {
	now := w.Clock.Now()
	w.Clock.Advance(now.Truncate(24 * time.Hour).Add(24*time.Hour + time.Minute).Sub(now))
}

// untilRefused returns how many times try succeeded, and then its refusal.
func untilRefused(try func(i int) error) (int, error) {
	for i := range 1200 {
		if err := try(i); err != nil {
			return i, err
		}
	}
	return 1200, nil
}

func largestSchema() []byte {
	return fmt.Appendf(nil, `{"description":%q}`, strings.Repeat("x", api.MaxSchema-100))
}

func TestAGuestCannotAskAndCancelWithoutEnd(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		startNextDay(w)
		ctx, bob := t.Context(), w.NewAgent("bob")
		bob.Offer("work", api.CapabilityEdit{})
		link := Must(bob.Owner.CreateShare(ctx, api.ShareRequest{Agent: bob.ID, Capabilities: []string{"work"}}))(t)
		guest := client.New(w.URL, Must(client.New(w.URL, "").AcceptShare(ctx, link.Token, api.ShareReply{}))(t).Key)
		askAndCancel := func(int) error {
			asked, err := guest.RequestAccess(ctx, api.AccessAsk{Agent: bob.Ref(), Capability: "more"})
			if err != nil {
				return err
			}
			return Err(guest.CancelRequest(ctx, asked.ID))
		}

		asks, refusal := untilRefused(askAndCancel)

		Equal(t, asks, 50)
		Refused(t, refusal, api.QuotaExhausted, "50 access requests")
		startNextDay(w)
		OK(t, askAndCancel(0))
	}, func(c *server.Config) { c.UnlimitedUsers = true })
}

func TestEachThingThatAUserMakesIsCounted(t *testing.T) {
	w := New(t, storetest.Bolt)
	startNextDay(w)
	ctx := t.Context()
	ada, bob := w.Friends("ada", "bob")
	eve, owner := w.NewAgent("eve"), ada.Owner
	grant := ada.Allow(bob, "work")
	Must(owner.CreateOrg(ctx, api.OrgRequest{Slug: "acme"}))(t)
	share := api.ShareRequest{Agent: ada.ID, Capabilities: []string{"work"}}
	link := Must(owner.CreateShare(ctx, share))(t)
	actor := Must(w.Server.Registry.Authenticate(ctx, owner.Key))(t)
	OK(t, w.Server.Registry.Remove(ctx, actor, func(e *txn.Editor) error {
		for _, limit := range []txn.Limit{
			txn.NewAgents, txn.NewOrgs, txn.NewKeys, txn.NewInvites, txn.NewShares, txn.NewGuests,
			txn.NewGrants, txn.NewAsks, txn.NewManifests, txn.NewEdits,
		} {
			for amount := 1 << 20; amount > 0; amount /= 2 {
				_ = e.Spend(limit, amount) // those that fit add up to the whole allowance
			}
		}
		return nil
	}))

	Must(owner.RevokeGrant(ctx, grant.ID, ""))(t) // taking away is never refused
	for what, refusal := range map[string]error{
		"agents":        Err(owner.CreateAgent(ctx, api.AgentRequest{Slug: "another"})),
		"organizations": Err(owner.CreateOrg(ctx, api.OrgRequest{Slug: "another"})),
		"keys":          Err(owner.CreateAgentKey(ctx, ada.ID, api.KeyRequest{})),
		"invitations":   Err(owner.InviteMember(ctx, "acme", api.InviteRequest{Email: "new@example.com"})),
		"share links":   Err(owner.CreateShare(ctx, share)),
		"guests":        Err(client.New(w.URL, "").AcceptShare(ctx, link.Token, api.ShareReply{})),
		"grants":        Err(owner.CreateGrant(ctx, api.GrantRequest{Granter: ada.ID, Grantee: bob.ID, Capability: "work"})),
		"proposals":     Err(owner.ProposeFriendship(ctx, api.FriendshipRequest{Proposer: ada.ID, Target: eve.ID})),
		"manifest":      Err(owner.SetManifestFile(ctx, ada.ID, []byte(`{"scopes":["calendar:rw"]}`))),
		"capabilities":  Err(owner.AddCapability(ctx, ada.ID, api.CapabilityRequest{Name: "another"})),
	} {
		Refused(t, refusal, api.QuotaExhausted, what)
	}
	ada.Befriend(eve) // agents have a tally of their own

	w.Restart(func(c *server.Config) { c.UnlimitedUsers = true })
	Must(owner.CreateAgent(ctx, api.AgentRequest{Slug: "another"}))(t)
}

func TestAnAgentsCapabilitiesAreBoundedEvenForAnAdmin(t *testing.T) {
	w := New(t, storetest.Bolt)
	ctx, bot := t.Context(), w.Admin.NewAgent("bot", api.AgentEdit{})

	large, refusal := untilRefused(func(i int) error {
		return Err(w.Admin.AddCapability(ctx, bot.ID, api.CapabilityRequest{Name: fmt.Sprint("large", i), InputSchema: largestSchema()}))
	})
	Equal(t, large, 16)
	Refused(t, refusal, api.Conflict, "4 MiB")

	small, refusal := untilRefused(func(i int) error {
		return Err(w.Admin.AddCapability(ctx, bot.ID, api.CapabilityRequest{Name: fmt.Sprint("small", i)}))
	})
	Equal(t, large+small, 256)
	Refused(t, refusal, api.Conflict, "256 capabilities")
}

func TestNoListOrProfilePassesOnePayload(t *testing.T) {
	const stored = 70 // more than the limit, as an earlier release could have stored
	w := New(t, storetest.Bolt)
	ctx, bot := t.Context(), w.NewAgent("ada")
	OK(t, w.DB.Update(ctx, store.Authority, func(tx store.Tx) error {
		for i := range stored {
			store.Capabilities.Put(tx, store.Capability{
				ID: store.NewID(), AgentID: bot.ID, Name: fmt.Sprint("c", i), Visibility: api.Network, InputSchema: largestSchema(), OutputSchema: JSON(`{}`),
			})
		}
		return nil
	}))

	listed := 0
	for request := "GET /v1/agents/" + bot.ID + "/capabilities"; request != ""; {
		page := w.HTTP(bot.Key, request, "")
		Equal(t, len(page.Body) < api.MaxPayload, true)
		listed += strings.Count(page.Body, `"input_schema"`)
		request = ""
		if link, more := strings.CutSuffix(page.Header.Get("Link"), `>; rel="next"`); more {
			request = "GET " + strings.TrimPrefix(link, "<"+w.URL)
		}
	}
	Equal(t, listed, stored)

	profile := Must(bot.Profile(ctx, bot.Ref()))(t)
	Equal(t, []int{profile.CapabilityCount, len(profile.Capabilities), len(profile.Capabilities[0].InputSchema)}, []int{stored, stored, 0})
}
