package relay_test

import (
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func waiting(t *testing.T, owner *Owner) []api.Approval {
	t.Helper()
	return Must(owner.Approvals(t.Context(), api.Filter{}))(t).Items
}

func TestHeldCallIsDeliveredOnlyOnceAnOwnerApproves(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := w.Friends("ada", "bob")
		bob.AllowOn(ada, "book", api.Terms{RequireApproval: true})
		denied, ack := ada.Send(bob.Request("book", `90`)), Must(ada.Invoke(t.Context(), bob.Request("book", `30`), 0))(t)
		Equal(t, []any{ack.Status, *ack.WaitingFor, len(bob.Pending())}, []any{api.Pending, api.WaitingForApproval, 0})
		w.Restart()

		held := waiting(t, bob.Owner)
		Equal(t, []string{held[0].InvocationID, string(held[0].Input), held[1].InvocationID}, []string{ack.InvocationID, "30", denied})
		Refused(t, Err(bob.Approve(t.Context(), held[0].ID)), api.Forbidden)
		Refused(t, Err(ada.Owner.Approve(t.Context(), held[0].ID)), api.NotFound)
		Refused(t, bob.Owner.Respond(t.Context(), denied, api.Result{Status: api.Succeeded, ConfirmedByHuman: true}), api.NotClaimed)
		Equal(t, len(waiting(t, ada.Owner)), 0)

		Must(bob.Owner.Deny(t.Context(), held[1].ID, "too long"))(t)
		Ended(t, ada.Get(denied), api.Rejected, api.Denied, "too long")
		Must(bob.Via(w.SecondNode()).Owner.Approve(t.Context(), held[0].ID))(t)
		claim := bob.Next(0)
		Equal(t, []any{claim.ID, claim.WaitingFor == nil}, []any{ack.InvocationID, true})
		for _, approval := range held {
			Refused(t, Err(bob.Owner.Approve(t.Context(), approval.ID)), api.Conflict, "already")
		}
	})
}

func TestApprovalLapsesWithItsGrant(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := w.Friends("ada", "bob")
		terms := api.Terms{ExpiresAt: w.Clock.Now().Add(time.Hour), RequireApproval: true}
		revoked := bob.AllowOn(ada, "one", terms)
		bob.AllowOn(ada, "two", terms)
		ada.Send(bob.Request("one", `{}`))
		ada.Send(bob.Request("two", `{}`))
		held := waiting(t, bob.Owner)
		Must(bob.Owner.RevokeGrant(t.Context(), revoked.ID, ""))(t)
		w.Clock.Advance(time.Hour)

		for _, approval := range held {
			Refused(t, Err(bob.Owner.Approve(t.Context(), approval.ID)), api.Conflict, "lapsed", "revoked")
			Ended(t, ada.Get(approval.InvocationID), api.Rejected, api.Revoked)
		}
		Equal(t, []int{len(held), len(waiting(t, bob.Owner)), len(bob.Pending())}, []int{2, 0, 0})
	})
}

func TestAgentsResultUnderHumanInLoopIsADraft(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{Semantics: api.HumanInLoop})
		draft := func() (id, approvalID string) {
			id = ada.Send(bob.Request("work", `{}`))
			claim := bob.Next(60)
			Equal(t, []any{claim.LeaseUntil == nil, claim.ExpiresAt.Sub(claim.CreatedAt)}, []any{true, 7 * 24 * time.Hour})
			answer := w.HTTP(bob.Key, "POST /v1/invocations/"+id+"/result", `{"status":"succeeded","output":"guess","confirmed_by_human":true}`)
			Equal(t, answer.Status, 202)
			Refused(t, bob.Answer(claim, `"swapped"`), api.AlreadySettled)
			Refused(t, Err(bob.Release(t.Context(), id, "")), api.AlreadySettled)
			Equal(t, []any{ada.Get(id).Status, *ada.Get(id).WaitingFor, string(ada.Get(id).Output)}, []any{api.InProgress, api.WaitingForApproval, "null"})
			return id, waiting(t, bob.Owner)[0].ID
		}
		id, approval := draft()
		Equal(t, string(Must(bob.Owner.Approve(t.Context(), approval))(t).Output), `"guess"`)
		Equal(t, []any{ada.Get(id).Status, string(ada.Get(id).Output)}, []any{api.Succeeded, `"guess"`})

		id, approval = draft()
		Must(bob.Owner.Deny(t.Context(), approval, ""))(t)
		Ended(t, ada.Get(id), api.Failed, api.Denied)
		Equal(t, string(ada.Get(id).Output), "null")

		id, approval = draft()
		OK(t, bob.Owner.Respond(t.Context(), id, api.Result{Status: api.Failed, Error: "no", ConfirmedByHuman: true}))
		Equal(t, []any{ada.Get(id).Status, string(ada.Get(id).Output)}, []any{api.Failed, "null"})
		Refused(t, Err(bob.Owner.Approve(t.Context(), approval)), api.Conflict, "lapsed")
	})
}

func TestGatewayIsHeldBeforeAndAfter(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		g := NewGateway(t, Card03, (*RPC).Echo)
		ada, bob := w.PushPair(g.URL, api.CapabilityEdit{Semantics: api.HumanInLoop, Consent: &api.Consent{Required: true}})
		id := ada.Send(bob.Request("work", `{"yes":true}`))
		Equal(t, []any{ada.Get(id).Deliveries, waiting(t, bob.Owner)[0].Kind}, []any{0, api.HeldCall})
		Must(bob.Owner.Approve(t.Context(), waiting(t, bob.Owner)[0].ID))(t)

		Eventually(t, "the result is a draft", func() bool { return len(waiting(t, bob.Owner)) == 1 })
		w.Clock.Advance(time.Hour) // a draft holds no lease
		Equal(t, string(ada.Get(id).Output), "null")
		Must(bob.Owner.Approve(t.Context(), waiting(t, bob.Owner)[0].ID))(t)
		Equal(t, []any{string(ada.Await(id).Output), len(g.Requests)}, []any{`{"yes":true}`, 1})
	})
}

func TestAFailureUnderHumanInLoopQuotesTheAgentOnlyToItsOwner(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		g := NewGateway(t, Card03, func(c *RPC) { c.Fail(200, -32000, "Bob is in hospital") })
		ada, bob := w.PushPair(g.URL, api.CapabilityEdit{Semantics: api.HumanInLoop})
		failed := ada.Await(ada.Send(bob.Request("work", `{}`)))
		Ended(t, failed, api.Failed, api.UpstreamFailed)
		Lacks(t, w.HTTP(ada.Key, "GET /v1/invocations/"+failed.ID, "").Body, "hospital")
		Contains(t, w.HTTP(bob.Owner.Key, "GET /v1/invocations/"+failed.ID, "").Body, "hospital")
	})
}
