package mcp_test

import (
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/schema"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

var (
	toolName  = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,48}$`)
	following = []string{"poll_invocation", "reply", "cancel_invocation"}
)

func connectTo(w *World, agent *Agent, key, version string) *host {
	w.T.Helper()
	return dial(w.T, withKey(w.T, w.SecondNode().URL+"/agents/"+agent.Ref()+"/mcp", key), version)
}

func echoing(w *World, work api.CapabilityEdit) (ada, bob *Agent) {
	w.T.Helper()
	return w.PushPair(NewGateway(w.T, Card03, (*RPC).Echo).URL, work)
}

func TestNewGrantWorksWithoutReconnecting(t *testing.T) {
	for _, version := range versions {
		t.Run(version, func(t *testing.T) {
			Each(t, func(t *testing.T, w *World) {
				ada, bob := echoing(w, api.CapabilityEdit{})
				bob.Offer("menu.plan", api.CapabilityEdit{})
				bob.Offer("secret", api.CapabilityEdit{Visibility: api.Private})
				h := connectTo(w, bob, ada.Key, version)
				Equal(t, h.tools(), append([]string{"work"}, following...))
				Contains(t, h.fails("menu_plan", `{}`), "grant_required")
				Equal(t, Err(h.try("secret", `{}`)).Error(), strings.ReplaceAll(Err(h.try("absent", `{}`)).Error(), "absent", "secret"))

				grant := bob.Allow(ada, "menu.plan")
				Receive(t, h.changed)
				Equal(t, h.tools(), append([]string{"menu_plan", "work"}, following...))
				Equal(t, string(h.call("menu_plan", digits).Output), digits)

				Must(bob.Owner.RevokeGrant(t.Context(), grant.ID, ""))(t)
				Receive(t, h.changed)
				Equal(t, len(h.tools()), 1+len(following))
				Contains(t, h.fails("menu_plan", `{}`), "grant_revoked")
			})
		})
	}
}

func TestToolNamesAreValidAndDistinct(t *testing.T) {
	w := bolt(t)
	ada, bob := w.Friends("ada", "bob")
	long := strings.Repeat("very.long.", 12)
	capabilities := []string{"a.b", "a_b", "poll_invocation", long + "one", long + "two"}
	for _, name := range capabilities {
		bob.Allow(ada, name)
	}
	h := connectTo(w, bob, ada.Key, "")
	tools := Must(h.ListTools(t.Context(), nil))(t).Tools
	Equal(t, len(slices.Compact(slices.Sorted(slices.Values(h.tools())))), len(capabilities)+len(following))
	for _, tool := range tools[:len(capabilities)] {
		Equal(t, toolName.MatchString(tool.Name), true)
		done := make(chan error)
		go func() { done <- Err(h.try(tool.Name, `{}`)) }()
		call := bob.Next(0)
		Equal(t, call.CapabilityName, tool.Title)
		OK(t, bob.Answer(call, `{}`))
		OK(t, Receive(t, done))
	}
}

func TestEverySchemaBecomesAnObjects(t *testing.T) {
	w := bolt(t)
	ada, bob := echoing(w, api.CapabilityEdit{})
	h := connectTo(w, bob, ada.Key, "")
	for _, c := range []struct{ schema, good, bad, input string }{
		{`{"properties":{"n":{"type":"integer"}}}`, `{"n":1}`, `{"n":"1"}`, `{"n":1}`},
		{`{"type":"object","properties":{"n":true},"required":["n"]}`, `{"input":{"n":1}}`, `{"input":{}}`, `{"n":1}`},
		{`{"oneOf":[{"$ref":"#/$defs/a"}],"$defs":{"a":{"required":["a"]}}}`, `{"input":{"a":1}}`, `{"input":{}}`, `{"a":1}`},
		{`{"type":["object","null"]}`, `{"input":{}}`, `{}`, `{}`},
	} {
		Must(bob.Owner.UpdateCapability(t.Context(), bob.ID, "work", api.CapabilityEdit{InputSchema: JSON(c.schema)}))(t)
		shown := Must(h.ListTools(t.Context(), nil))(t).Tools[0].InputSchema.(map[string]any)
		Equal(t, shown["type"], "object")
		parsed := Must(schema.Parse(Must(json.Marshal(shown))(t)))(t)
		OK(t, schema.Check(parsed, JSON(c.good)))
		Equal(t, schema.Check(parsed, JSON(c.bad)) != nil, true)

		Equal(t, string(h.call("work", "%s", c.good).Output), c.input)
		Contains(t, h.fails("work", "%s", c.bad), "invalid_input")
	}
}

func TestOwnerCallsAsTheAgentThatHoldsTheGrant(t *testing.T) {
	w := bolt(t)
	first := w.NewAgent("ada")
	holder, bob := first.Owner.NewAgent("holder", api.AgentEdit{}), w.NewOwner("bob").NewAgent("gateway", api.AgentEdit{CardURL: &NewGateway(t, Card03, (*RPC).Echo).URL})
	holder.Befriend(bob)
	bob.Allow(holder, "work")

	id := connectTo(w, bob, first.Owner.Key, "").call("work", `{}`).InvocationID
	Equal(t, holder.Get(id).GranteeAgent, "ada/holder")
	Equal(t, dial(t, withKey(t, w.URL+"/agents/bob/gateway/mcp?from=ada-bot", first.Owner.Key), "").tools(), following)
	Contains(t, connect(w, first.Owner.Key).fails("invoke", `{"agent":"bob/gateway","capability":"work"}`), "which of your agents")
}

func TestHiddenAgentHasNoEndpoint(t *testing.T) {
	w := bolt(t)
	key := w.NewAgent("ada").Key
	w.NewOwner("bob").NewAgent("hidden", api.AgentEdit{Visibility: new(api.Private)})
	hidden, absent := w.HTTP(key, "POST /agents/bob/hidden/mcp", "{}"), w.HTTP(key, "POST /agents/bob/absent/mcp", "{}")
	Equal(t, []any{hidden.Status, hidden.Body}, []any{http.StatusNotFound, strings.ReplaceAll(absent.Body, "absent", "hidden")})
}

func TestStreamsOfChangesAreBoundedAndEnd(t *testing.T) {
	w := bolt(t)
	ada, bob := w.Friends("ada", "bob")
	listen := func(key string) <-chan error {
		resp := Must(withKey(t, "", key).HTTPClient.Get(w.URL + "/agents/" + bob.Ref() + "/mcp"))(t) //nolint:bodyclose // the goroutine does
		Equal(t, resp.Header.Get("X-Accel-Buffering"), "no")
		ended := make(chan error, 1)
		go func() {
			defer resp.Body.Close()
			ended <- Err(io.Copy(io.Discard, resp.Body))
		}()
		return ended
	}
	byAgent, byOwner := listen(ada.Key), listen(ada.Owner.Key)
	for range 99 {
		listen(ada.Owner.Key)
	}
	Equal(t, w.HTTP(ada.Owner.Key, "GET /agents/"+bob.Ref()+"/mcp", "").Status, http.StatusTooManyRequests)

	OK(t, ada.LogOut(t.Context()))
	OK(t, Receive(t, byAgent))
	w.Stop()
	OK(t, Receive(t, byOwner))
}
