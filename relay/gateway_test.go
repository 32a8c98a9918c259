package relay_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

func TestCancelAfterARevokeCarriesTheGrantsToken(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	g := NewGateway(t, Card03, func(c *RPC) { c.Reply(Task("input-required")) })
	ada, bob := w.NewAgent("ada"), w.NewOwner("bob").NewAgent("gateway", api.AgentEdit{CardURL: &g.URL, UpstreamAuth: &api.UpstreamAuth{Bearer: "shared"}})
	ada.Befriend(bob)
	bob.Offer("work", api.CapabilityEdit{})
	grant := Must(bob.Owner.CreateGrant(t.Context(), api.GrantRequest{Granter: bob.ID, Grantee: ada.ID, Capability: "work", UpstreamAuth: &api.UpstreamAuth{Bearer: "adas-own"}}))(t)
	ada.Await(ada.Send(bob.Request("work", `{}`)))
	Receive(t, g.Requests)

	Must(bob.Owner.RevokeGrant(t.Context(), grant.ID, ""))(t)

	cancel := Receive(t, g.Requests)
	Equal(t, []string{cancel.Method, cancel.Request.Header.Get("Authorization")}, []string{"tasks/cancel", "Bearer adas-own"})
}

func TestTextReplyReachesAGatewayAsText(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	g := NewGateway(t, Card03, func(c *RPC) { c.Reply(Task("input-required")) })
	ada, bob := w.PushPair(g.URL, api.CapabilityEdit{InputSchema: JSON(`{"required":["text"]}`)})
	id := ada.Send(bob.Request("work", `{"text":"dinner"}`))
	Contains(t, Receive(t, g.Requests).Body, `"parts":[{"kind":"data","data":{"text":"dinner"}}]`)

	for reply, part := range map[string]string{
		`{"text":"four"}`:      `{"kind":"text","text":"four"}`,
		`"five"`:               `{"kind":"text","text":"five"}`,
		`{"text":"six","n":6}`: `{"kind":"data","data":{"text":"six","n":6}}`,
	} {
		ada.Await(id)
		Must(ada.Reply(t.Context(), id, api.Reply{Input: JSON(reply)}))(t)
		Contains(t, Receive(t, g.Requests).Body, `"parts":[`+part+`]`)
	}
}

func TestProxysTimeoutInJSONLeavesTheOutcomeUnknown(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	g := NewGateway(t, Card03, func(c *RPC) {
		if strings.Contains(c.Body, "by the agent") {
			c.Fail(http.StatusGatewayTimeout, -32603, "the model timed out")
			return
		}
		c.WriteHeader(http.StatusGatewayTimeout)
		fmt.Fprint(c, `{"error":{"code":504,"message":"upstream request timeout"}}`)
	})
	ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
	Ended(t, ada.Await(ada.Send(bob.Request("work", `{}`))), api.Failed, api.OutcomeUnknown, "HTTP 504")
	Ended(t, ada.Await(ada.Send(bob.Request("work", `"by the agent"`))), api.Failed, api.UpstreamFailed, "the model timed out")
}

func TestHTTPJSONGatewayThatWillNotStreamIsAskedPlainly(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	const card = `{"capabilities":{"streaming":true},"supportedInterfaces":[{"url":"$URL","protocolBinding":"HTTP+JSON","protocolVersion":"1.0"}]}`
	g := NewGateway(t, card, func(c *RPC) {
		if c.Request.URL.Path == "/message:send" {
			fmt.Fprint(c, `{"message":{"parts":[{"data":1.10}]}}`)
			return
		}
		c.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(c, `{"error":{"code":400,"message":"no","details":[{"reason":"UNSUPPORTED_OPERATION","domain":"a2a-protocol.org"}]}}`)
	})
	ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
	Equal(t, string(ada.Await(ada.Send(bob.Request("work", `{}`))).Output), "1.10")
}
