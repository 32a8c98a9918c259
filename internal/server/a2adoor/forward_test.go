package a2adoor_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func TestForwardedCallsQueueWhileTheServerIsAway(t *testing.T) {
	w := newWorld(t)
	var busy atomic.Bool
	g := NewGateway(t, "not yet", func(c *RPC) {
		if busy.CompareAndSwap(false, true) {
			c.WriteHeader(http.StatusTooManyRequests)
		} else {
			c.Echo()
		}
	})
	ada, bob := w.Friends("ada", "bob")
	bob.Allow(ada, "work")
	forwardTo(t, bob, g.URL)
	id := ada.Send(bob.Request("work", exactNumbers))
	Eventually(t, "the forwarder has looked for a card", func() bool { return g.CardFetches.Load() > 0 })
	Equal(t, ada.Get(id).Status, api.Pending)

	g.SetCard(`{"protocolVersion":"0.3.0","url":"http://0.0.0.0:1/rpc"}`)
	inv := ada.Await(id)
	Equal(t, []any{string(inv.Output), inv.Deliveries, inv.Events}, []any{exactNumbers, 1, 0})
}

func TestRestartedForwarderRunsNothingTwice(t *testing.T) {
	w := newWorld(t)
	g := NewGateway(t, Card03Streams, func(c *RPC) {
		if c.Method == "tasks/get" {
			c.Reply(Completed(`{"n":1}`))
			return
		}
		if strings.Contains(c.Body, "named") {
			c.Stream(Task("working"))
		}
		c.Hold(nil)
	})
	ada, bob := w.Friends("ada", "bob")
	bob.Allow(ada, "work")
	stop := forwardTo(t, bob, g.URL)
	named, silent := ada.Send(bob.Request("work", `{"named":1}`)), ada.Send(bob.Request("work", `{}`))
	Eventually(t, "both are at the server", func() bool { return len(g.Requests) == 2 && bob.Get(named).Checkpoint != "" })
	stop()
	w.Clock.Advance(time.Minute)
	forwardTo(t, bob, g.URL)
	Equal(t, string(ada.Await(named).Output), `{"n":1}`)
	Ended(t, ada.Await(silent), api.Failed, api.OutcomeUnknown)
	Equal(t, len(g.Requests), 3)
}

func TestEarlyCancelReachesTheServerOnceItHasNamedItsTask(t *testing.T) {
	for _, way := range []string{"push", "forward"} {
		t.Run(way, func(t *testing.T) {
			w, release := newWorld(t), make(chan struct{})
			g := NewGateway(t, Card03, func(c *RPC) { c.Hold(release); c.Reply(Task("working")) })
			ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
			if way == "forward" {
				Must(bob.Owner.UpdateAgent(t.Context(), bob.ID, api.AgentEdit{CardURL: new("")}))(t)
				forwardTo(t, bob, g.URL)
			}
			id := dial(w, ada, bob).start(`{"text":"go"}`)
			Receive(t, g.Requests)
			Contains(t, dial(w, ada, bob).call("tasks/cancel", byID(id)).Body, `"state":"canceled"`)
			close(release)
			next := Receive(t, g.Requests)
			for next.Method == "tasks/get" {
				next = Receive(t, g.Requests)
			}
			Equal(t, []string{next.Method, next.Params.ID}, []string{"tasks/cancel", "t1"})
		})
	}
}

func TestGuardAdmitsOnlyTheRelaysCallsForItsAgent(t *testing.T) {
	w := newWorld(t)
	g := NewGateway(t, Card03Streams, func(c *RPC) { c.Stream(Completed(`{"n":1}`)) })
	ada, bob := w.Friends("ada", "bob")
	bob.Allow(ada, "work")
	guard := httptest.NewServer(a2a.Guard(a2a.NewVerifier(w.URL, bob.ID), Must(url.Parse(g.URL))(t), http.Header{"Authorization": {"Bearer sesame"}}))
	t.Cleanup(guard.Close)
	Equal(t, Must(bob.Owner.UpdateAgent(t.Context(), bob.ID, api.AgentEdit{CardURL: &guard.URL}))(t).Gateway.Endpoint, guard.URL+"/rpc")
	Equal(t, string(Must(ada.Call(t.Context(), bob.Request("work", `{}`)))(t)), `{"n":1}`)
	Equal(t, Receive(t, g.Requests).Request.Header.Get("Authorization"), "Bearer sesame")

	Must(bob.Owner.AddCapability(t.Context(), bob.ID, api.CapabilityRequest{Name: "own"}))(t)
	Must(bob.Owner.CreateGrant(t.Context(), api.GrantRequest{
		Granter: bob.ID, Grantee: ada.ID, Capability: "own", UpstreamAuth: &api.UpstreamAuth{Header: "Authorization", Value: "Bearer adas"},
	}))(t)
	Must(ada.Call(t.Context(), bob.Request("own", `{}`)))(t)
	Equal(t, Receive(t, g.Requests).Request.Header.Get("Authorization"), "Bearer adas")

	twin := bob.Owner.NewAgent("twin", api.AgentEdit{CardURL: &guard.URL})
	ada.Befriend(twin)
	twin.Allow(ada, "work")
	Ended(t, ada.Await(ada.Send(twin.Request("work", `{}`))), api.Failed, api.UpstreamFailed, "JWT was refused")
	Equal(t, len(g.Requests), 0)

	g.Close()
	id := ada.Send(bob.Request("work", `{}`))
	Eventually(t, "the relay has been told to come back", func() bool { return ada.Get(id).ErrorMessage != nil })
	Equal(t, ada.Get(id).Status.Final(), false)
}
