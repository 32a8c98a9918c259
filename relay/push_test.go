package relay_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func TestPushCarriesTheRelaysWordAndNothingOfTheCallers(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		g := NewGateway(t, Card03, (*RPC).Echo)
		ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
		const trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
		answer := w.HTTP(ada.Key, "POST /x/v1/invoke?wait=20",
			`{"agent":"bob/gateway","capability":"work","context_id":"marker","input":`+exactNumbers+`}`,
			"Cookie", "marker", "X-ChakraMCP-Caller-Agent", "marker", "Host", "marker", "X-Forwarded-Host", "marker", "Traceparent", trace)
		Contains(t, answer.Body, `"status":"succeeded"`, `"output":`+exactNumbers)

		got := Receive(t, g.Requests)
		Lacks(t, fmt.Sprint(got.Request.Header, got.Body), "marker", ada.Key)
		Equal(t, got.Request.Header.Get("Traceparent"), trace)
		claims, inv := got.Claims("Authorization"), Must(ada.Invocations(t.Context(), api.Filter{}))(t).Items[0]
		Equal(t, claims["exp"].(float64)-claims["iat"].(float64), 60)
		for name, want := range map[string]any{
			"iss": "https://relay.test/x", "aud": bob.ID, "sub": ada.ID, "caller_account_id": ada.AccountID, "target_account_id": bob.AccountID,
			"capability": "work", "capability_id": inv.CapabilityID, "grant_id": *inv.GrantID, "invocation_id": inv.ID,
			"body_sha256": fmt.Sprintf("%x", sha256.Sum256([]byte(got.Body))),
		} {
			Equal(t, claims[name], want)
		}
		Equal(t, string(got.Params.Message.Metadata), `{"parley":{"capability":"work","invocation_id":"`+inv.ID+`","caller":"ada/ada-bot","hops":0}}`)
		Refused(t, Err(bob.Claim(t.Context(), api.ClaimRequest{})), api.Conflict, "push agent")
	}, func(c *server.Config) { c.PublicURL = "https://relay.test/x/" })
}

func TestConversationsLastAndAreNeverShared(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		g := NewGateway(t, Card03, (*RPC).Echo)
		ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
		eve := w.NewAgent("eve")
		eve.Befriend(bob)
		bob.Allow(eve, "work")
		upstreamContext := func(caller *Agent, contextID string) string {
			req := bob.Request("work", `{}`)
			req.ContextID = contextID
			caller.Await(caller.Send(req))
			return Receive(t, g.Requests).Params.Message.ContextID
		}
		first := upstreamContext(ada, "c1")
		w.Restart()
		Equal(t, upstreamContext(ada, "c1"), first)
		Lacks(t, upstreamContext(eve, "c1")+upstreamContext(ada, "c2")+upstreamContext(ada, ""), first)
	})
}

func TestWhatAGatewaySaysBecomesTheOutcome(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		saying := func(state, text string) func(*RPC) {
			return func(c *RPC) {
				c.Reply(`{"id":"t","status":{"state":"` + state + `","message":{"role":"agent","parts":[{"text":"` + text + `"}]}}}`)
			}
		}
		cases := []struct {
			script func(*RPC)
			code   api.Code
			reason string
		}{
			{saying("failed", "no rice"), api.UpstreamFailed, "no rice"},
			{saying("TASK_STATE_REJECTED", "too busy"), api.UpstreamFailed, "too busy"},
			{saying("unknown", ""), api.UpstreamFailed, "unknown state"},
			{saying("completed", "prose"), api.InvalidOutput, "schema"},
			{func(c *RPC) { c.Fail(200, -32602, "bad params") }, api.UpstreamFailed, "bad params"},
			{func(c *RPC) { c.WriteHeader(http.StatusUnauthorized) }, api.UpstreamFailed, "upstream_auth"},
			{func(c *RPC) { c.WriteHeader(http.StatusInternalServerError) }, api.UpstreamFailed, "HTTP 500"},
			{func(c *RPC) { fmt.Fprint(c, "<html>") }, api.UpstreamFailed, "not valid A2A"},
			{func(c *RPC) { http.Redirect(c, c.Request, "/elsewhere", http.StatusTemporaryRedirect) }, api.UpstreamFailed, "redirects are not followed"},
			{func(c *RPC) { c.WriteHeader(http.StatusServiceUnavailable) }, api.OutcomeUnknown, "may or may not have run"},
			{(*RPC).HangUp, api.OutcomeUnknown, "may or may not have run"},
			{func(c *RPC) { c.Stream(`{"kind":"artifact-update","artifact":{"parts":[{"data":{"n":1}}]}}`) }, api.OutcomeUnknown, "stopped answering"},
			{func(c *RPC) {
				for err := error(nil); err == nil; {
					_, err = c.Write([]byte(strings.Repeat(" ", 1<<20)))
				}
			}, api.UpstreamFailed, "larger than the limit"},
		}
		var current atomic.Int32
		g := NewGateway(t, Card03Streams, func(c *RPC) { cases[current.Load()].script(c) })
		ada, bob := w.PushPair(g.URL, api.CapabilityEdit{OutputSchema: JSON(`{"required":["n"]}`)})
		for i, c := range cases {
			current.Store(int32(i))
			inv := ada.Await(ada.Send(bob.Request("work", `{}`)))
			Ended(t, inv, api.Failed, c.code, c.reason)
			Lacks(t, api.OrZero(inv.ErrorMessage), "127.0.0.1")
		}
		Equal(t, len(g.Requests), len(cases))
	})
}

func TestCardThatLiesAboutItsVersionCostsOneGuess(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		g := NewGateway(t, Card10, func(c *RPC) {
			if c.Method != "message/send" {
				c.Fail(200, -32601, "Method not found")
				return
			}
			c.Echo()
		})
		ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
		for range 3 {
			Ended(t, ada.Await(ada.Send(bob.Request("work", `{}`))), api.Succeeded, "")
		}
		Equal(t, len(g.Requests), 4)
	})
}

func TestOnlyWhatCannotHaveRunIsResent(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		var requests atomic.Int32
		g := NewGateway(t, Card03, func(c *RPC) {
			switch requests.Add(1) {
			case 1:
				c.WriteHeader(http.StatusTooManyRequests)
			case 2:
				c.Header().Set("Retry-After", "600")
				c.WriteHeader(http.StatusServiceUnavailable)
			default:
				c.Echo()
			}
		})
		ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
		id := ada.Send(bob.Request("work", `{}`))
		Eventually(t, "it waits", func() bool { return strings.Contains(api.OrZero(ada.Get(id).ErrorMessage), "503") })
		Equal(t, ada.Get(id).Status, api.Pending)
		w.Clock.Advance(10 * time.Minute)

		done := ada.Await(id)
		Ended(t, done, api.Succeeded, "")
		first, second := Receive(t, g.Requests), Receive(t, g.Requests)
		Equal(t, []any{done.Deliveries, first.Claims("Authorization")["jti"] == second.Claims("Authorization")["jti"]}, []any{1, false})
	})
}

func TestAlwaysResendsWhatMayHaveRun(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		var requests atomic.Int32
		g := NewGateway(t, Card03, func(c *RPC) {
			if requests.Add(1) == 1 {
				c.HangUp()
			}
			c.Echo()
		})
		ada, bob := w.PushPair(g.URL, api.CapabilityEdit{Redelivery: api.RedeliverAlways})
		done := ada.Await(ada.Send(bob.Request("work", `{}`)))
		Equal(t, []any{done.Status, done.Deliveries}, []any{api.Succeeded, 2})
	})
}

func TestDeadGatewayIsTriedUntilTheDeadline(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		g := NewGateway(t, Card03, (*RPC).Echo)
		ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
		g.Close()
		w.Restart() // which drops the connection that fetched the card
		id := ada.Send(bob.Request("work", `{}`))
		Eventually(t, "it says why it waits", func() bool { return ada.Get(id).ErrorMessage != nil })
		Lacks(t, *ada.Get(id).ErrorMessage, "127.0.0.1")
		Contains(t, *bob.Get(id).ErrorMessage, "cannot be reached", "refused")

		w.Clock.Advance(time.Hour)
		rescued := ada.Send(bob.Request("work", `{}`))
		w.Clock.Advance(23 * time.Hour)
		Equal(t, ada.Await(id).Status, api.Timeout)
		Must(bob.Owner.UpdateAgent(t.Context(), bob.ID, api.AgentEdit{CardURL: new("")}))(t)
		Equal(t, bob.Next(0).ID, rescued)
	})
}

// slowTask is a gateway whose one task runs until finish is closed.
func slowTask(t *testing.T, card string, finish <-chan struct{}) *Gateway {
	return NewGateway(t, card, func(c *RPC) {
		if c.Method == "message/stream" {
			c.Stream(Task("working"))
			c.Hold(nil)
			return
		}
		select {
		case <-finish:
			c.Reply(Completed(`{"done":true}`))
		default:
			c.Reply(Task("working"))
		}
	})
}

func nextOf(t *testing.T, g *Gateway, method string) *RPC {
	t.Helper()
	for {
		if c := Receive(t, g.Requests); c.Method == method {
			return c
		} else if strings.HasPrefix(c.Method, "message/") {
			t.Fatalf("got another %s", c.Method)
		}
	}
}

func TestRunningTaskIsHandedOnAtShutdownAndRunsOnce(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		finish := make(chan struct{})
		g := slowTask(t, Card03Streams, finish)
		ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
		id := ada.Send(bob.Request("work", `{}`))
		nextOf(t, g, "message/stream")
		w.Restart()

		poll := nextOf(t, g, "tasks/get")
		Equal(t, []any{poll.Params.ID, poll.Claims("Authorization")["invocation_id"]}, []any{"t1", id})
		close(finish)
		done := ada.Await(id)
		Equal(t, []any{string(done.Output), done.Deliveries}, []any{`{"done":true}`, 1})
	})
}

func TestGatewayThatProvesSlowIsAskedNotToBlock(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		release := make(chan struct{})
		defer close(release)
		g := NewGateway(t, Card03, func(c *RPC) {
			switch {
			case c.Method == "tasks/get":
				c.Reply(Completed(`1`))
			case !*c.Params.Configuration.Blocking:
				c.Reply(Task("submitted"))
			case string(c.Params.Message.Parts[0].Data) == `{"slow":true}`:
				c.Hold(release)
			default:
				c.Echo()
			}
		})
		ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
		ada.Send(bob.Request("work", `{"slow":true}`))
		Eventually(t, "a call is followed up", func() bool { return string(ada.Await(ada.Send(bob.Request("work", `{}`))).Output) == "1" })
	})
}

func TestRevokeOnAnyNodeCancelsTheRunningTask(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		g := slowTask(t, Card03Streams, nil)
		ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
		id := ada.Send(bob.Request("work", `{}`))
		stream := nextOf(t, g, "message/stream")
		Must(bob.Via(w.SecondNode()).Owner.RevokeGrant(t.Context(), *ada.Get(id).GrantID, ""))(t)

		Ended(t, ada.Get(id), api.Failed, api.Revoked)
		Equal(t, nextOf(t, g, "tasks/cancel").Params.ID, "t1")
		Receive(t, stream.Request.Context().Done())
	})
}

func TestEarlyCancelGoesUpstreamOnceTheTaskHasAName(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		name := make(chan struct{})
		g := NewGateway(t, Card03, func(c *RPC) {
			c.Hold(name)
			c.Reply(Task("working"))
		})
		ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
		id := ada.Send(bob.Request("work", `{}`))
		nextOf(t, g, "message/send")
		Ended(t, Must(ada.CancelInvocation(t.Context(), id))(t), api.Failed, api.Cancelled)
		close(name)

		nextOf(t, g, "tasks/cancel")
		w.Stop()
		for range len(g.Requests) {
			Equal(t, (<-g.Requests).Method, "tasks/get")
		}
	})
}

func TestLargeEventsAndChunksArriveWhole(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		file := strings.Repeat("QUJD", 5<<20/3)
		g := NewGateway(t, Card03Streams, func(c *RPC) {
			c.Stream(Task("working"))
			for _, part := range []string{`{"text":"Hel"}`, `{"text":"lo"}`, `{"file":{"name":"f","bytes":"` + file + `"}}`} {
				c.Stream(`{"kind":"artifact-update","taskId":"t1","append":true,"artifact":{"artifactId":"a","parts":[` + part + `]}}`)
			}
			c.Stream(`{"kind":"status-update","taskId":"t1","status":{"state":"completed"},"final":true}`)
		})
		ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
		output := ada.Await(ada.Send(bob.Request("work", `{}`))).Output
		Equal(t, sha256.Sum256(output), sha256.Sum256([]byte(`{"text":"Hello","files":[{"name":"f","bytes":"`+file+`"}]}`)))
	})
}

func TestStalledGatewayDelaysNoOtherAndItsBacklogDrains(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		release := make(chan struct{})
		stalled := NewGateway(t, Card03, func(c *RPC) {
			c.Hold(release)
			c.Echo()
		})
		ada, bob := w.PushPair(stalled.URL, api.CapabilityEdit{})
		quick := bob.Owner.NewAgent("quick", api.AgentEdit{CardURL: &NewGateway(t, Card03, (*RPC).Echo).URL})
		ada.Befriend(quick)
		quick.Allow(ada, "work")
		var ids []string
		for range 80 {
			ids = append(ids, ada.Send(bob.Request("work", `{}`)))
		}
		Ended(t, ada.Await(ada.Send(quick.Request("work", `{}`))), api.Succeeded, "")
		Equal(t, len(Must(ada.Invocations(t.Context(), api.Filter{Status: "pending"}))(t).Items), 16)
		Ended(t, Must(ada.CancelInvocation(t.Context(), ids[79]))(t), api.Rejected, api.Cancelled)

		close(release)
		for _, id := range ids[:79] {
			Ended(t, ada.Await(id), api.Succeeded, "")
		}
		Equal(t, len(stalled.Requests), 79)
	})
}

func TestRotationFailsNoCall(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		g := NewGateway(t, Card03, (*RPC).Echo)
		ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
		verifier := a2a.NewVerifier(w.URL, bob.ID)
		call := func() (header string) {
			ada.Await(ada.Send(bob.Request("work", `{}`)))
			got := Receive(t, g.Requests)
			token := strings.TrimPrefix(got.Request.Header.Get("Authorization"), "Bearer ")
			Must(verifier.Verify(t.Context(), token, []byte(got.Body)))(t)
			header, _, _ = strings.Cut(token, ".")
			return header
		}
		published := func() int { // the kid of a key with another purpose begins with that
			return len(regexp.MustCompile(`"kid":"[^":]+"`).FindAllString(w.HTTP("", "GET "+a2a.JWKSPath, "").Body, -1))
		}
		old := call()
		Refused(t, Err(bob.Owner.RotateSigningKey(t.Context(), api.RotateRequest{})), api.Forbidden)
		Must(client.New(w.SecondNode().URL, w.Admin.Key).RotateSigningKey(t.Context(), api.RotateRequest{}))(t)
		Equal(t, []any{call(), published()}, []any{old, 2})

		w.Clock.Advance(a2a.JWKSMaxAge)
		Equal(t, []any{call() == old, published()}, []any{false, 2})
		w.Clock.Advance(24 * time.Hour)
		second := call()
		Equal(t, published(), 1)

		Must(w.Admin.RotateSigningKey(t.Context(), api.RotateRequest{Now: true}))(t)
		Equal(t, []any{call() == second, published()}, []any{false, 1})
	})
}
