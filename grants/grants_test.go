package grants_test

import (
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func move(t *testing.T, a *Agent, f api.Friendship, m client.Move) (api.Friendship, error) {
	return a.Owner.MoveFriendship(t.Context(), f.ID, m, api.FriendshipReply{Message: "answer", CounterMessage: "offer"})
}

func propose(t *testing.T, from, to *Agent) (api.Friendship, error) {
	return from.ProposeFriendship(t.Context(), api.FriendshipRequest{Target: to.Ref()})
}

func TestEachMoveBelongsToOneSide(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob, eve := w.NewAgent("ada"), w.NewAgent("bob"), w.NewAgent("eve")
		Refused(t, Err(propose(t, ada, ada)), api.InvalidRequest)
		for _, c := range []struct {
			move       client.Move
			by, notBy  *Agent
			thenStatus api.FriendshipStatus
		}{
			{client.Reject, bob, ada, api.FriendshipRejected},
			{client.Cancel, ada, bob, api.FriendshipCancelled},
			{client.Accept, bob, ada, api.FriendshipAccepted},
		} {
			f := Must(propose(t, ada, bob))(t)
			Refused(t, Err(propose(t, ada, bob)), api.Conflict)
			Refused(t, Err(move(t, eve, f, c.move)), api.NotFound)
			Refused(t, Err(move(t, c.notBy, f, c.move)), api.Forbidden)
			Refused(t, Err(move(t, c.by, f, client.End)), api.Conflict)
			Equal(t, Must(move(t, c.by, f, c.move))(t).Status, c.thenStatus)
			Refused(t, Err(move(t, c.by, f, c.move)), api.Conflict)
		}
		count := func(a *Agent, filter api.Filter) int { return len(Must(a.Friendships(t.Context(), filter))(t).Items) }
		Equal(t, []int{
			count(bob, api.Filter{Direction: api.Inbound}), count(bob, api.Filter{Direction: api.Outbound}),
			count(ada, api.Filter{Status: "rejected"}), count(eve, api.Filter{}),
		}, []int{3, 0, 1, 0})
		Refused(t, Err(ada.Friendships(t.Context(), api.Filter{Direction: "up"})), api.InvalidRequest)
	})
}

func TestCounterSwapsTheSides(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := w.NewAgent("ada"), w.NewAgent("bob")
		first := Must(propose(t, ada, bob))(t)
		counter := Must(move(t, bob, first, client.Counter))(t)
		Equal(t, []any{counter.Proposer.ID, *counter.CounterOfID, *counter.ProposerMessage, counter.IProposed}, []any{bob.ID, first.ID, "offer", true})
		Equal(t, Must(ada.Friendship(t.Context(), first.ID, Patience))(t).Status, api.FriendshipCountered)
		Must(move(t, ada, counter, client.Accept))(t)
		bob.Allow(ada, "work")
	})
}

func TestEndingOneOfTwoFriendshipsEndsBoth(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := w.Friends("ada", "bob")
		grant := bob.Allow(ada, "work")
		ended := Must(move(t, ada, bob.Befriend(ada), client.End))(t)
		Equal(t, []any{ended.Status, ended.EndedAt != nil}, []any{api.FriendshipCancelled, true})
		Equal(t, len(Must(ada.Friendships(t.Context(), api.Filter{Status: "accepted"}))(t).Items), 0)

		ada.Befriend(bob) // which revives no grant
		Equal(t, Must(ada.Grant(t.Context(), grant.ID))(t).Status, api.GrantStatusRevoked)
		Refused(t, ada.Try(bob.Request("work", `{}`)), api.GrantRevoked, "friendship ended")
	})
}

func TestAutoFriendshipStaysInsideTheAccount(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, eve := w.NewAgent("ada"), w.NewAgent("eve")
		Must(ada.Owner.SetOrgSettings(t.Context(), "ada", api.OrgSettings{AutoFriendship: new(true)}))(t)
		Equal(t, Must(propose(t, ada.Owner.NewAgent("sibling", api.AgentEdit{}), ada))(t).Status, api.FriendshipAccepted)
		Equal(t, Must(propose(t, eve, ada))(t).Status, api.FriendshipProposed)
	})
}

func TestLifeOfAGrant(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx := t.Context()
		ada, bob := w.Friends("ada", "bob")
		eve := w.NewAgent("eve")
		bob.Offer("work", api.CapabilityEdit{})
		create := func(to *Agent, capability string, life time.Duration) (api.Grant, error) {
			return bob.Owner.CreateGrant(ctx, api.GrantRequest{Granter: "bob-bot", Grantee: to.Ref(), Capability: capability, ExpiresAt: w.Clock.Now().Add(life)})
		}
		Refused(t, Err(create(eve, "work", time.Hour)), api.Conflict, "not friends")
		Refused(t, Err(create(bob, "work", time.Hour)), api.InvalidRequest, "itself")
		Refused(t, Err(create(ada, "work", -time.Second)), api.InvalidRequest, "past")
		Refused(t, Err(create(ada, ada.Offer("hers", api.CapabilityEdit{}).ID, time.Hour)), api.InvalidRequest, "no capability")

		first := Must(create(ada, "work", time.Hour))(t)
		Refused(t, Err(create(ada, "work", time.Hour)), api.Conflict)
		Refused(t, eve.Try(api.InvokeRequest{GrantID: first.ID}), api.NotFound)
		Refused(t, Err(bob.Owner.Invoke(ctx, api.InvokeRequest{GrantID: first.ID}, 0)), api.Forbidden)
		Refused(t, Err(ada.Owner.Invoke(ctx, api.InvokeRequest{GrantID: first.ID, From: ada.Owner.NewAgent("sibling", api.AgentEdit{}).ID}, 0)), api.InvalidRequest, "not held")
		Refused(t, bob.Try(ada.Request("hers", `{}`)), api.GrantRequired)

		w.Clock.Advance(time.Hour)
		Refused(t, ada.Try(api.InvokeRequest{GrantID: first.ID}), api.GrantExpired)
		Refused(t, Err(bob.Owner.RevokeGrant(ctx, first.ID, "")), api.Conflict)
		second := Must(create(ada, "work", time.Hour))(t)
		Equal(t, Must(ada.Grants(ctx, api.Filter{Status: "expired"}))(t).Items[0].ID, first.ID)
		Equal(t, *ada.Get(ada.Send(bob.Request("work", `{}`))).GrantID, second.ID)

		Refused(t, Err(ada.Owner.RevokeGrant(ctx, second.ID, "")), api.Forbidden)
		Must(bob.Owner.RevokeGrant(ctx, second.ID, "done"))(t)
		Refused(t, ada.Try(bob.Request("work", `{}`)), api.GrantRevoked, "done")
		for owner, entries := range map[*Owner]int{ada.Owner: 1, bob.Owner: 1, eve.Owner: 0} {
			Equal(t, len(Must(owner.Audit(ctx, api.AuditFilter{Action: "grant.revoke"}))(t).Events), entries)
		}
	})
}

func TestAccessWaitsForTheGrant(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := w.Friends("ada", "bob")
		stage := make(chan api.Stage)
		go func() {
			access, _ := ada.Access(t.Context(), api.AccessQuery{Agent: bob.Ref(), Capability: "work", While: api.AwaitingGrant, WaitSecs: 60})
			stage <- access.Stage
		}()
		bob.Allow(ada, "work")
		Equal(t, Receive(t, stage), api.Granted)
	})
}
