package relay_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/store"
	"github.com/parley-relay/parley/store/archive"
)

func askCaller(t *testing.T, agent *Agent, claim api.Invocation, question string) error {
	return agent.Respond(t.Context(), claim.ID, api.Result{Status: api.NeedsInput, Output: JSON(question), LeaseID: claim.LeaseID})
}

func TestEventsAreStoredOnceAndResumed(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := w.Friends("ada", "bob")
		bob.Allow(ada, "work")
		id := ada.Send(bob.Request("work", `{}`))
		Refused(t, Err(bob.Report(t.Context(), id, api.Progress{Message: "early"})), api.NotClaimed)
		claim, heard := bob.Next(60), make(chan api.Event, 16)
		Refused(t, Err(ada.Report(t.Context(), id, api.Progress{Message: "forged"})), api.Forbidden)
		go func() {
			defer close(heard)
			_ = ada.Follow(t.Context(), id, 0, func(event api.Event) bool {
				if event.Seq > 0 {
					heard <- event
				}
				return true
			})
		}()
		for range 2 {
			Must(bob.Report(t.Context(), id, api.Progress{Message: "halfway", After: new(0)}))(t)
		}
		Equal(t, Receive(t, heard).Message, "halfway")
		w.Restart()
		Must(bob.Report(t.Context(), id, api.Progress{Artifact: JSON(`{"artifactId":"a","parts":[{"data":` + exactNumbers + `}]}`)}))(t)
		OK(t, bob.Answer(claim, `1`))
		Equal(t, string(Receive(t, heard).Artifact.Parts[0].Data), exactNumbers)
		Equal(t, []any{Receive(t, heard).Status, Receive(t, heard).Seq}, []any{api.Succeeded, 0})

		resumed := w.HTTP(ada.Key, "GET /v1/invocations/"+id+"/events", "", "Last-Event-ID", "1").Body
		Contains(t, resumed, "id: 2\nevent: artifact\n", "id: 3\nevent: status\n")
		Lacks(t, resumed, "halfway")
		Equal(t, w.HTTP(w.NewAgent("eve").Key, "GET /v1/invocations/"+id+"/events", "").Status, 404)
	})
}

func TestLongConversationIsOneCall(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := w.Friends("ada", "bob")
		bob.Allow(ada, "work")
		id := ada.Send(bob.Request("work", `{}`))
		Refused(t, Err(ada.Reply(t.Context(), id, api.Reply{Input: JSON(`1`)})), api.Conflict, "not waiting")
		for turn := range 20 {
			claim := bob.Next(10)
			Equal(t, []int{claim.Deliveries, len(claim.Turns)}, []int{1, turn})
			OK(t, askCaller(t, bob, claim, `"More?"`))
			Refused(t, bob.Answer(claim, `1`), api.AlreadySettled, "reply")
			w.Clock.Advance(time.Minute) // no lease runs meanwhile
			asked := ada.Await(id)
			Equal(t, []any{asked.NeedsInput(), string(asked.Output)}, []any{true, `"More?"`})
			for range 2 {
				Must(ada.Reply(t.Context(), id, api.Reply{Input: JSON(exactNumbers), IdempotencyKey: strings.Repeat("k", turn+1)}))(t)
			}
		}
		Refused(t, Err(ada.Reply(t.Context(), id, api.Reply{Input: JSON(`2`), IdempotencyKey: "k"})), api.IdempotencyConflict)
		Equal(t, string(bob.Next(0).Reply), exactNumbers)
	})
}

func TestReplyIsHeldToTheGrantsTerms(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	ada, bob := w.Friends("ada", "bob")
	bob.AllowOn(ada, "book", api.Terms{RequireApproval: true, Constraints: JSON(`{"required":["minutes"],"properties":{"minutes":{"maximum":30}}}`)})
	id := ada.Send(bob.Request("book", `{"minutes":30}`))
	Must(bob.Owner.Approve(t.Context(), waiting(t, bob.Owner)[0].ID))(t)
	OK(t, askCaller(t, bob, bob.Next(0), `"When?"`))

	Refused(t, Err(ada.Reply(t.Context(), id, api.Reply{Input: JSON(`{"minutes":90}`)})), api.GrantConstraint)
	Must(ada.Reply(t.Context(), id, api.Reply{Input: JSON(`{"day":"Friday"}`)}))(t)
	held := waiting(t, bob.Owner)[0]
	Contains(t, held.Explanations[0], "Friday")
	Equal(t, len(bob.Pending()), 0)
	Must(bob.Owner.Approve(t.Context(), held.ID))(t)
	Equal(t, string(bob.Next(0).Reply), `{"day":"Friday"}`)
}

func TestNothingReachesTheCallerAheadOfAPersonsConfirmation(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	ada, bob := w.Friends("ada", "bob")
	bob.Offer("decide", api.CapabilityEdit{Semantics: api.HumanInLoop})
	bob.Allow(ada, "decide")
	id, claim := ada.Send(bob.Request("decide", `{}`)), bob.Next(0)
	Equal(t, Must(bob.Report(t.Context(), id, api.Progress{Message: "yes", Artifact: JSON(`"yes"`)}))(t).Events, 0)
	Refused(t, askCaller(t, bob, claim, `"yes"`), api.HumanRequired)
}

func TestGatewaysQuestionsReachARESTCaller(t *testing.T) {
	t.Parallel()
	g := NewGateway(t, Card03, func(c *RPC) {
		switch {
		case c.Method == "tasks/cancel":
			c.Reply(Task("canceled"))
		case c.Params.Message.TaskID == "t1":
			c.Echo()
		default:
			state := strings.Trim(c.Params.Message.Parts[0].Text, `"`)
			c.Reply(`{"id":"t1","status":{"state":"` + state + `","message":{"parts":[{"text":"Who?"}]}}}`)
		}
	})
	ada, bob := New(t, storetest.Bolt).PushPair(g.URL, api.CapabilityEdit{})
	asked, _ := errors.AsType[*client.CallError](Err(ada.Call(t.Context(), bob.Request("work", `"input-required"`))))
	Equal(t, string(asked.Question), `{"text":"Who?"}`)
	Must(ada.Reply(t.Context(), asked.InvocationID, api.Reply{Input: JSON(exactNumbers)}))(t)
	Equal(t, string(ada.Await(asked.InvocationID).Output), exactNumbers)

	Ended(t, ada.Await(ada.Send(bob.Request("work", `"auth-required"`))), api.Failed, api.AuthRequired, "Who?")
}

func TestEventsAreBackedUpAndExpireWithThePayloads(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := w.Friends("ada", "bob")
		bob.Allow(ada, "work")
		id, claim := ada.Send(bob.Request("work", `{}`)), bob.Next(0)
		Must(bob.Report(t.Context(), id, api.Progress{Message: "halfway"}))(t)
		OK(t, bob.Answer(claim, `1`))
		stored := func(db store.Store) bool {
			return bytes.Contains(Must(store.Read(t.Context(), db, func(r store.Reader) ([]byte, error) {
				inv, _ := r.Invocation(id)
				return r.Payloads(inv.EventID(1))[inv.EventID(1)], nil
			}))(t), []byte("halfway"))
		}
		copied := storetest.NewPlace(t, storetest.Bolt).Open(t)
		defer func() { OK(t, copied.Close()) }()
		Must(archive.Copy(t.Context(), copied, w.DB))(t)
		Equal(t, stored(copied), true)

		w.Clock.Advance(2 * time.Hour)
		Eventually(t, "the event has expired", func() bool { return !stored(w.DB) })
		Lacks(t, w.HTTP(ada.Key, "GET /v1/invocations/"+id+"/events", "").Body, "halfway")
	}, func(c *server.Config) { c.Relay.RetainPayloads = time.Hour })
}
