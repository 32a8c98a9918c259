package relay_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

func TestDiagnosisNamesWhatIsWrongAndRunsNothing(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	owner := w.NewOwner("bob")
	speaks03 := func(c *RPC) {
		if c.Method == "tasks/get" {
			c.Fail(200, -32001, "no such task")
		} else {
			c.Fail(200, -32601, "no such method")
		}
	}
	openClaw := func(c *RPC) {
		if c.Request.Header.Get("Authorization") == "Bearer right" {
			speaks03(c)
		} else {
			c.Fail(500, -32603, "General processing error.")
		}
	}
	for slug, test := range map[string]struct {
		card, token string
		script      func(*RPC)
		want        []string
	}{
		"healthy":     {Card03, "right", openClaw, []string{"card ok", "endpoint ok", "dialect ok", "authentication ok"}},
		"wrong-token": {Card03, "wrong", openClaw, []string{"authentication failed", "--upstream-token"}},
		"open":        {Card03, "", speaks03, []string{"dialect ok", "authentication warning"}},
		"lying-card":  {Card10, "", speaks03, []string{"dialect warning", "says A2A 1.0, and it speaks 0.3"}},
		"send-only":   {Card03, "", func(c *RPC) { c.Fail(200, -32601, "no") }, []string{"dialect warning", "cannot look up tasks"}},
		"wrong-path":  {Card03, "", func(c *RPC) { http.NotFound(c, c.Request) }, []string{"endpoint failed", "HTTP 404", "--endpoint-override"}},
	} {
		gateway := NewGateway(t, test.card, test.script)
		agent := owner.NewAgent(slug, api.AgentEdit{CardURL: &gateway.URL, UpstreamAuth: &api.UpstreamAuth{Bearer: test.token}})
		found := fmt.Sprint(Must(owner.Diagnose(t.Context(), slug))(t))
		Contains(t, found, test.want...)
		Lacks(t, found, "Bearer")
		for len(gateway.Requests) > 0 {
			Contains(t, "tasks/get GetTask", (<-gateway.Requests).Method)
		}
		Refused(t, Err(agent.Diagnose(t.Context(), slug)), api.Forbidden)

		gateway.Close()
		Contains(t, fmt.Sprint(Must(owner.Diagnose(t.Context(), slug))(t)), "card warning", "endpoint failed")
	}
}
