package grants_test

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/domain/txn"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/store"
)

func share(t *testing.T, agent *Agent, req api.ShareRequest, capabilities ...string) api.Share {
	t.Helper()
	req.Agent, req.Capabilities = agent.ID, capabilities
	return Must(agent.Owner.CreateShare(t.Context(), req))(t)
}

func TestStrangerAcceptsALinkAndCallsAsAGuest(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx, stranger := t.Context(), client.New(w.URL, "")
		laptop := w.NewOwner("ada").NewAgent("laptop", api.AgentEdit{Visibility: new(api.Private)})
		laptop.Offer("book", api.CapabilityEdit{Visibility: api.Private, InputSchema: JSON(`{"required":["who"],"properties":{"minutes":{"type":"integer"},"who":{"const":"O'Hara"}}}`)})
		laptop.Offer("unshared", api.CapabilityEdit{})
		link := share(t, laptop, api.ShareRequest{
			MaxCalls: 3, Per: api.PerWeek, Constraints: JSON(`{"required":["minutes"],"properties":{"minutes":{"minimum":15,"maximum":60}}}`)}, "book")
		Equal(t, link.URL, w.URL+"/share/"+link.Token)

		for range 2 {
			Equal(t, Must(stranger.PreviewShare(ctx, link.Token))(t).Terms, link.Terms)
		}
		Lacks(t, w.HTTP("", "GET /v1/share-links/"+link.Token, "").Body, "unshared")
		welcome := Must(stranger.AcceptShare(ctx, link.Token, api.ShareReply{Name: "Grace"}))(t)
		Equal(t, []any{welcome.Guest, welcome.Grants[0].Terms(), welcome.Example.NeedsEdit}, []any{true, link.Terms, false})
		Contains(t, welcome.Example.Curl, welcome.Key, `"who":"O'\''Hara"`)
		Refused(t, Err(stranger.AcceptShare(ctx, link.Token, api.ShareReply{})), api.Conflict, "used")

		Contains(t, w.HTTP("", "GET "+strings.TrimPrefix(welcome.CardURL, w.URL), "").Body, `"skills"`, "book")

		guest := client.New(w.URL, welcome.Key)
		Must(guest.Invoke(ctx, laptop.Request("book", string(welcome.Example.Input)), 0))(t)
		Equal(t, laptop.Next(0).GranteeDisplayName, "Grace")
		Refused(t, Err(guest.Invoke(ctx, laptop.Request("book", `{"who":"O'Hara","minutes":90}`), 0)), api.GrantConstraint)
		listed := Must(laptop.Owner.Shares(ctx, api.Filter{}))(t).Items[0]
		Equal(t, []any{listed.Status, listed.AcceptedBy[0], listed.Token}, []any{api.ShareUsed, welcome.Agent, ""})
	})
}

func TestGuestCanDoNothingButUseTheirGrants(t *testing.T) {
	t.Parallel()
	w, ctx := New(t, storetest.Bolt), t.Context()
	ada, bob := w.NewAgent("ada"), w.NewAgent("bob")
	ada.Offer("book", api.CapabilityEdit{})
	ada.Offer("unshared", api.CapabilityEdit{})
	public := bob.Offer("open", api.CapabilityEdit{PublicInvoke: new(true), PublicMonthlyQuota: new(5)})
	link := share(t, ada, api.ShareRequest{MaxUses: 2}, "book")
	key := Must(client.New(w.URL, "").AcceptShare(ctx, link.Token, api.ShareReply{}))(t).Key

	for _, request := range []string{
		"GET /v1/discovery/agents", "GET /v1/network/agents", "POST /v1/shares", "POST /v1/share-links/" + link.Token + "/accept", "POST /v1/agents",
		"PATCH /v1/agents/assistant", "PUT /v1/webhook", "PUT /v1/agents/assistant/wake", "POST /v1/orgs", "POST /v1/api-keys",
	} {
		if got := w.HTTP(key, request, `{}`); got.Status != 403 {
			t.Errorf("%s answers a guest %d %s", request, got.Status, got.Body)
		}
	}
	guest := client.New(w.URL, key)
	Refused(t, Err(guest.Profile(ctx, bob.Ref())), api.NotFound)
	Refused(t, Err(guest.ProposeFriendship(ctx, api.FriendshipRequest{Target: bob.ID})), api.NotFound)
	Refused(t, Err(guest.Invoke(ctx, api.InvokeRequest{CapabilityID: public.ID}, 0)), api.NotFound)
	Equal(t, Must(guest.Profile(ctx, ada.Ref()))(t).CapabilityCount, 1)
	reg := w.Server.Registry
	actor := Must(reg.Authenticate(ctx, key))(t)
	Refused(t, reg.Egress.ReserveURL(ctx, actor, actor.AccountID, "url", NewReceiver(t).URL), api.Forbidden, "guest")
}

func TestRacingStrangersCannotOveruseALink(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada := w.NewAgent("ada")
		ada.Offer("book", api.CapabilityEdit{})
		link, nodes := share(t, ada, api.ShareRequest{MaxUses: 2}, "book"), []*Node{w.Node, w.SecondNode()}
		var accepted atomic.Int32
		var wg sync.WaitGroup
		for i := range 10 {
			wg.Go(func() {
				if Err(client.New(nodes[i%2].URL, "").AcceptShare(t.Context(), link.Token, api.ShareReply{})) == nil {
					accepted.Add(1)
				}
			})
		}
		wg.Wait()
		Equal(t, []int{int(accepted.Load()), len(Must(ada.Grants(t.Context(), api.Filter{}))(t).Items)}, []int{2, 2})
	})
}

func TestUserAcceptsALinkAsOneOfTheirAgents(t *testing.T) {
	t.Parallel()
	w, ctx := New(t, storetest.Bolt), t.Context()
	ada, bob := w.Friends("ada", "bob")
	held := ada.Allow(bob, "book")
	ada.Offer("cook", api.CapabilityEdit{})
	link := share(t, ada, api.ShareRequest{MaxUses: 5}, "book", "cook", "cook")
	accept := func(c *client.Client, agent string) (api.ShareWelcome, error) {
		return c.AcceptShare(ctx, link.Token, api.ShareReply{Agent: agent})
	}
	Refused(t, Err(accept(bob.Client, "")), api.Forbidden)
	Refused(t, Err(accept(bob.Owner.Client, ada.ID)), api.Forbidden)
	Refused(t, Err(accept(ada.Owner.Client, "")), api.InvalidRequest, "itself")
	Refused(t, Err(accept(client.New(w.URL, "ck_wrong"), "")), api.Unauthorized)
	Refused(t, Err(accept(client.New(w.URL, ""), "bob-bot")), api.Unauthorized, "parley login")

	welcome := Must(accept(bob.Owner.Client, ""))(t)
	Equal(t, []any{welcome.Guest, welcome.Agent.ID, len(welcome.Grants), welcome.Grants[0].ID}, []any{false, bob.ID, 2, held.ID})
	Refused(t, Err(accept(bob.Owner.Client, "")), api.Conflict, "already holds")
	bob.Owner.NewAgent("second", api.AgentEdit{})
	Refused(t, Err(accept(bob.Owner.Client, "")), api.InvalidRequest, "several")
	Equal(t, Must(accept(w.Admin.Client, ""))(t).Agent.Ref(), "admin/assistant")
}

func TestLinkEnds(t *testing.T) {
	t.Parallel()
	w, ctx := New(t, storetest.Bolt), t.Context()
	ada := w.NewAgent("ada")
	ada.Offer("book", api.CapabilityEdit{})
	ended := func(link api.Share, status string) {
		t.Helper()
		Refused(t, Err(w.Admin.PreviewShare(ctx, link.Token)), api.Conflict, status)
		Refused(t, Err(w.Admin.AcceptShare(ctx, link.Token, api.ShareReply{})), api.Conflict, status)
	}
	usual, brief := share(t, ada, api.ShareRequest{}, "book"), share(t, ada, api.ShareRequest{ExpiresAt: w.Clock.Now().Add(time.Hour)}, "book")
	w.Clock.Advance(time.Hour)
	ended(brief, "expired")
	w.Clock.Advance(7 * 24 * time.Hour)
	ended(usual, "expired")

	revoked, orphaned := share(t, ada, api.ShareRequest{}, "book"), share(t, ada, api.ShareRequest{}, "book")
	Refused(t, Err(w.Admin.RevokeShare(ctx, revoked.ID)), api.NotFound)
	Must(ada.Owner.RevokeShare(ctx, revoked.ID))(t)
	ended(revoked, "revoked")
	OK(t, ada.Owner.DeleteCapability(ctx, ada.ID, "book"))
	ada.Offer("book", api.CapabilityEdit{})
	ended(orphaned, "revoked")

	for _, bad := range []string{`"capabilities":[]`, `"capabilities":["book"],"max_uses":0`, `"capabilities":["book"],"link_expires_at":"2999-01-01T00:00:00Z"`, `"capabilities":["book"],"per":"week"`} {
		Equal(t, w.HTTP(ada.Owner.Key, "POST /v1/shares", `{"agent":"ada-bot",`+bad+`}`).Status, 400)
	}

	suspended := share(t, ada, api.ShareRequest{}, "book")
	OK(t, w.Server.Registry.Do(ctx, txn.Nobody, store.Authority, func(e *txn.Editor) error {
		user, _ := store.UsersByEmail.One(e, ada.Owner.Email)
		user.SuspendedAt = e.Now
		store.Users.Put(e.Tx, user)
		return nil
	}))
	ended(suspended, "revoked")
	Refused(t, Err(ada.Me(ctx)), api.Unauthorized, "suspended")
}
