package grants_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

func ask(t *testing.T, from, to *Agent, capability string) api.AccessRequest {
	t.Helper()
	return Must(from.RequestAccess(t.Context(), api.AccessAsk{Agent: to.Ref(), Capability: capability, Reason: "To plan our review."}))(t)
}

func reread(t *testing.T, reader *Agent, r api.AccessRequest) api.AccessRequest {
	t.Helper()
	return Must(reader.AccessRequest(t.Context(), r.ID, 0))(t)
}

func TestOwnerAcceptsFriendshipAndGrantInOneStep(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx, ada, bob, eve := t.Context(), w.NewAgent("ada"), w.NewAgent("bob"), w.NewAgent("eve")
		bob.Offer("book", api.CapabilityEdit{})
		r := ask(t, ada, bob, "book")
		Equal(t, ask(t, ada, bob, "book").ID, r.ID)
		waiting := Must(bob.Owner.AccessRequests(ctx, api.Filter{Direction: api.Inbound, Status: "pending"}))(t).Items
		Equal(t, []any{len(waiting), waiting[0].Reason}, []any{1, "To plan our review."})

		once := api.AccessReply{Message: "Gladly.", MaxCalls: 1}
		Refused(t, Err(bob.AcceptRequest(ctx, r.ID, once)), api.Forbidden, "agent credential")
		Refused(t, Err(bob.DenyRequest(ctx, r.ID, "")), api.Forbidden, "agent credential")
		Refused(t, Err(ada.Owner.AcceptRequest(ctx, r.ID, once)), api.Forbidden)
		Refused(t, Err(eve.Owner.AcceptRequest(ctx, r.ID, once)), api.NotFound)

		decided, elsewhere := make(chan api.AccessRequest), ada.Via(w.SecondNode())
		go func() {
			r, _ := elsewhere.AccessRequest(ctx, r.ID, Patience)
			decided <- r
		}()
		Must(bob.Owner.AcceptRequest(ctx, r.ID, once))(t)
		r = Receive(t, decided)
		Equal(t, []any{r.Status, *r.ResponseMessage}, []any{api.RequestAccepted, "Gladly."})
		ada.Send(api.InvokeRequest{GrantID: *r.GrantID})
		Refused(t, ada.Try(bob.Request("book", `{}`)), api.BudgetExhausted)
		Equal(t, Must(ada.Notices(ctx, api.NoticeQuery{}))(t)[0].Kind, api.AccessGranted)
		Refused(t, Err(bob.Owner.DenyRequest(ctx, r.ID, "")), api.Conflict, "already accepted")
		Refused(t, Err(ada.RequestAccess(ctx, api.AccessAsk{Agent: bob.Ref(), Capability: "book"})), api.Conflict, "already granted")
	})
}

func TestRequestFollowsWhatIsDecidedInOtherWays(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx, ada, bob := t.Context(), w.NewAgent("ada"), w.NewAgent("bob")
		rejected := ask(t, ada, bob, "book")
		Must(bob.Owner.MoveFriendship(ctx, *rejected.FriendshipID, client.Reject, api.FriendshipReply{}))(t)
		Equal(t, reread(t, ada, rejected).Status, api.RequestDenied)

		book, cook := ask(t, ada, bob, "book"), ask(t, ada, bob, "cook")
		Must(bob.Owner.MoveFriendship(ctx, *book.FriendshipID, client.Accept, api.FriendshipReply{}))(t)
		grant := bob.Allow(ada, "book")
		Equal(t, []any{*reread(t, ada, book).GrantID, reread(t, ada, cook).Status}, []any{grant.ID, api.RequestPending})

		OK(t, ada.Owner.DeleteAgent(ctx, ada.ID))
		Equal(t, reread(t, bob, cook).Status, api.RequestCancelled)
	})
}

func TestDenyingTheLastRequestRejectsItsProposal(t *testing.T) {
	t.Parallel()
	w, ctx := New(t, storetest.Bolt), t.Context()
	ada, bob := w.NewAgent("ada"), w.NewAgent("bob")
	book, cook := ask(t, ada, bob, "book"), ask(t, ada, bob, "cook")
	proposal := func() api.FriendshipStatus { return Must(ada.Friendship(ctx, *book.FriendshipID, 0))(t).Status }
	Refused(t, Err(bob.Owner.AcceptRequest(ctx, book.ID, api.AccessReply{})), api.InvalidRequest, `no capability "book"`)
	Must(ada.CancelRequest(ctx, book.ID))(t)
	Equal(t, proposal(), api.FriendshipProposed)
	Must(bob.Owner.DenyRequest(ctx, cook.ID, "No."))(t)
	Equal(t, proposal(), api.FriendshipRejected)
}

func TestAskingRevealsNothingAndHasLimits(t *testing.T) {
	t.Parallel()
	w, ctx := New(t, storetest.Bolt), t.Context()
	ada, bob := w.NewAgent("ada"), w.NewAgent("bob")
	secret := bob.Offer("diary", api.CapabilityEdit{Visibility: api.Private})
	for _, ref := range []string{"diary", secret.ID, "missing"} {
		r := ask(t, ada, bob, ref)
		Equal(t, []any{r.CapabilityName, r.CapabilityID == nil, reread(t, bob, r).CapabilityID == nil}, []any{ref, true, ref == "missing"})
	}
	hidden := bob.Owner.NewAgent("hidden", api.AgentEdit{Visibility: new(api.Private)})
	for bad, code := range map[api.AccessAsk]api.Code{
		{Agent: hidden.Ref(), Capability: "a"}: api.NotFound, {Agent: ada.Ref(), Capability: "a"}: api.InvalidRequest, {Capability: "a"}: api.InvalidRequest,
		{Agent: bob.Ref(), Capability: "a b"}: api.InvalidRequest, {Agent: bob.Ref(), Capability: "a", Reason: strings.Repeat("x", 2001)}: api.InvalidRequest,
	} {
		Refused(t, Err(ada.RequestAccess(ctx, bad)), code)
	}
	for i := range 7 {
		ask(t, ada, bob, fmt.Sprint("c", i))
	}
	Refused(t, Err(ada.RequestAccess(ctx, api.AccessAsk{Agent: bob.Ref(), Capability: "more"})), api.Conflict, "10 with any one agent")
}

func TestUnansweredRequestsLapseWithTheirProposal(t *testing.T) {
	t.Parallel()
	w, ctx := New(t, storetest.Bolt), t.Context()
	ada, bob := w.NewAgent("ada"), w.NewAgent("bob")
	ask(t, ada, bob, "book")
	old := ask(t, ada, bob, "cook")
	w.Clock.Advance(time.Hour)
	eve := w.NewAgent("eve")
	recent := ask(t, eve, bob, "book")
	w.Clock.Advance(30*24*time.Hour - time.Minute)
	w.Restart()

	old = Must(ada.AccessRequest(ctx, old.ID, Patience))(t)
	Equal(t, []any{old.Status, api.OrZero(old.ResponseMessage)}, []any{api.RequestCancelled, "Nobody answered within 30 days."})
	Equal(t, Must(ada.Friendships(ctx, api.Filter{}))(t).Items[0].Status, api.FriendshipCancelled)
	Equal(t, reread(t, eve, recent).Status, api.RequestPending)
	Equal(t, ask(t, ada, bob, "book").Status, api.RequestPending)
}
