package a2adoor_test

import (
	"testing"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/store"
)

func TestRoutingCanBePassedOnWhole(t *testing.T) {
	w := newWorld(t)
	ada, bob := w.Friends("ada", "bob")
	bob.Allow(ada, "plan")
	ada.Allow(bob, "cook")
	parent, l := ada.Send(bob.Request("plan", `{}`)), dial(w, bob, ada)
	whole := `"metadata":{"parley":{"capability":"plan","invocation_id":"` + parent + `","caller":"ada/ada-bot","hops":0,
		"commitment":{"tier":"T4"},"envelope":{"verified":true}}}`

	l.start(`{"text":"go"}`, whole)
	claim := ada.Next(0)
	Equal(t, []any{claim.CapabilityName, claim.ParentID, claim.Hops, claim.Commitment == nil, claim.Envelope == nil}, []any{"cook", parent, 1, true, true})
	Contains(t, l.send(`{"text":"go"}`, `"metadata":{"parley":{"capability":"plan","invocation_id":"`+parent+`"}}`).Body, "no capability")

	ada.Allow(bob, "plan")
	l.start(`{"text":"go"}`, whole)
	Equal(t, ada.Next(0).CapabilityName, "plan")
}

func TestFollowUpJoinsTheConversationOfItsOwnTask(t *testing.T) {
	w := newWorld(t)
	g := NewGateway(t, Card03, (*RPC).Echo)
	ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
	eve := w.NewAgent("eve")
	eve.Befriend(bob)
	bob.Allow(eve, "work")
	first := dial(w, ada, bob).send(`{"data":{}}`, `"contextId":"dinner"`).taskID()
	references := `"referenceTaskIds":["unknown","` + first + `"],"extensions":["https://a.test/v1"]`
	conversation := Receive(t, g.Requests).Params.Message.ContextID

	Equal(t, dial(w, ada, bob).send(`{"data":{}}`, references).Result.Task.ContextID, "dinner")
	sent := Receive(t, g.Requests)
	Equal(t, sent.Params.Message.ContextID, conversation)
	Lacks(t, sent.Body, first, "a.test")

	Equal(t, dial(w, ada, bob).send(`{"data":{}}`, references, `"contextId":"lunch"`).Result.Task.ContextID, "lunch")
	eves := dial(w, eve, bob).send(`{"data":{}}`, references)
	Contains(t, eves.Body, "TASK_STATE_COMPLETED")
	Lacks(t, eves.Body, "dinner")
}

func TestOpenTaskIsListedBehindAnyNumberOfFinishedOnes(t *testing.T) {
	w := newWorld(t)
	ada, bob := w.Friends("ada", "bob")
	bob.Allow(ada, "work")
	l := dial(w, ada, bob)
	waiting := l.start(`{"data":{}}`)
	OK(t, w.DB.Update(t.Context(), store.Inbox(bob.ID), func(tx store.Tx) error {
		inv, _ := tx.Invocation(waiting)
		inv.Phase, inv.EndedAt = store.Timeout, inv.CreatedAt
		for range 5000 {
			inv.ID = store.NewID()
			tx.AddInvocation(inv)
		}
		return nil
	}))
	Contains(t, l.call("ListTasks", `{"status":"TASK_STATE_SUBMITTED"}`).Body, waiting, `"totalSize":1}`)
}
