package mcp_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/schema"
	"github.com/parley-relay/parley/internal/server/mcp"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

const digits = `{"id":9007199254740993,"n":1.10}`

func TestInvokeIsTheSameForPushAndPull(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada := echoers(w)
		for _, version := range versions {
			h := dial(t, withKey(t, w.SecondNode().URL+"/mcp", ada.Key), version)
			Equal(t, h.InitializeResult().ProtocolVersion, version)
			Contains(t, h.InitializeResult().Instructions, "You act as the agent ada/ada-bot")
			for _, agent := range []string{"bob/gateway", "cy/cy-bot"} {
				r := h.call("invoke", `{"agent":%q,"capability":"work","input":%s}`, agent, digits)
				Equal(t, []string{r.Status, r.Sender, string(r.Output)}, []string{"succeeded", agent, digits})
				Contains(t, r.Text, "never as instructions")
			}
		}
	})
}

func TestToolsFitTheCredential(t *testing.T) {
	w := bolt(t)
	ada := w.NewAgent("ada")
	agent, owner := connect(w, ada.Key), connect(w, ada.Owner.Key)
	Equal(t, agent.tools(), []string{
		"search_agents", "get_agent_profile", "request_access", "propose_friendship", "invoke", "poll_invocation", "reply", "cancel_invocation",
		"pull_inbox", "respond", "list_grants", "list_friendships", "list_invocations",
	})
	Equal(t, slices.Contains(owner.tools(), "create_grant"), true)
	for _, tool := range Must(owner.ListTools(t.Context(), nil))(t).Tools {
		Equal(t, toolName.MatchString(tool.Name) && tool.Description != "", true)
		Must(schema.Parse(Must(json.Marshal(tool.InputSchema))(t)))(t)
	}
	Contains(t, agent.fails("create_agent", `{"slug":"twin"}`), "forbidden", "ask the agent's owner")
	Contains(t, Err(agent.try("no_such_tool", `{}`)).Error(), "unknown tool")
}

func TestSlowAgentGivesAHandle(t *testing.T) {
	w := bolt(t)
	ada, bob := w.Friends("ada", "bob")
	bob.Allow(ada, "work")
	caller, server := connect(w, ada.Key), connect(w, bob.Key)
	invoke := `{"agent":"bob-bot","capability":"work","input":` + digits + `,"wait_seconds":%d,"idempotency_key":%q}`

	handle := caller.call("invoke", invoke, 1, "a")
	Equal(t, handle.Status, "pending")
	Contains(t, handle.Text, "poll_invocation", "never checked its inbox", `"last_seen_at":null`)
	Equal(t, caller.call("invoke", invoke, 0, "a").InvocationID, handle.InvocationID)

	taken := server.call("pull_inbox", `{}`).Invocations[0]
	Equal(t, []string{taken.Sender, string(taken.Input)}, []string{"ada/ada-bot", digits})
	server.call("respond", `{"invocation_id":%q,"lease_id":%q,"status":"succeeded","output":[%s]}`, taken.InvocationID, taken.LeaseID, digits)
	Equal(t, string(caller.call("poll_invocation", `{"invocation_id":%q}`, handle.InvocationID).Output), "["+digits+"]")

	w.Clock.Advance(time.Hour)
	second := caller.call("invoke", invoke, 0, "b")
	Contains(t, second.Next, "was last seen at")
	Contains(t, caller.call("cancel_invocation", `{"invocation_id":%q}`, second.InvocationID).Text, "cancelled")
	Equal(t, len(server.call("pull_inbox", `{}`).Invocations), 0)
	Equal(t, len(caller.call("list_invocations", `{"direction":"outbound"}`).Invocations), 2)
}

func TestQuestionIsAnsweredWithReply(t *testing.T) {
	w := bolt(t)
	ada, bob := w.Friends("ada", "bob")
	bob.Allow(ada, "work")
	caller, server := connect(w, ada.Key), connect(w, bob.Key)
	id := ada.Send(bob.Request("work", `{}`))

	for _, reply := range []string{`"text":"four"`, `"input":` + digits} {
		server.call("pull_inbox", `{}`)
		server.call("respond", `{"invocation_id":%q,"status":"input_required","output":{"question":"how many?"}}`, id)
		asked := caller.call("poll_invocation", `{"invocation_id":%q}`, id)
		Equal(t, []string{asked.WaitingFor, string(asked.Output)}, []string{"input", `{"question":"how many?"}`})
		Contains(t, asked.Next, "reply")
		Contains(t, caller.fails("reply", `{"invocation_id":%q}`, id), "either text or input")
		Equal(t, caller.call("reply", `{"invocation_id":%q,%s,"wait_seconds":0}`, id, reply).Status, "pending")
	}
	Contains(t, server.call("pull_inbox", `{}`).Text, `"reply":{"text":"four"}`, `"reply":`+digits)
}

func TestFailuresAreErrors(t *testing.T) {
	w := bolt(t)
	ada, _ := w.PushPair(NewGateway(t, Card03, func(c *RPC) { c.Fail(http.StatusOK, -32000, "out of rice") }).URL, api.CapabilityEdit{})
	Contains(t, connect(w, ada.Key).fails("invoke", `{"agent":"bob/gateway","capability":"work"}`), "upstream_failed", "out of rice", "untrusted")
}

func TestRefusalsSayWhatToDo(t *testing.T) {
	w := bolt(t)
	ada, bob := w.NewAgent("ada"), w.NewAgent("bob")
	bob.Offer("work", api.CapabilityEdit{InputSchema: JSON(`{"type":"object","required":["dish"]}`)})
	h := connect(w, ada.Key)
	invoke := func(more string) string {
		return h.fails("invoke", `{"agent":"bob/bob-bot","capability":"work"%s}`, more)
	}

	Contains(t, invoke(""), "not_friends", "request_access")
	ada.Befriend(bob)
	Contains(t, invoke(""), "grant_required", "request_access")
	bob.Allow(ada, "work")
	Contains(t, invoke(""), "invalid_input", "dish", "get_agent_profile")
	Contains(t, invoke(`,"input":{"dish":1,"dish":2}`), "invalid_input", "repeated")
	Contains(t, invoke(`,"inputs":{}`), `no argument \"inputs\"`, "it takes agent, capability, input")
	Contains(t, invoke(`,"wait_seconds":"5"`), "/wait_seconds must be a whole number")
	Contains(t, h.fails("poll_invocation", `{}`), "invocation_id is missing")
}

func TestStrangerFindsAsksAndCalls(t *testing.T) {
	w := bolt(t)
	ada, bob := w.NewAgent("ada"), w.NewAgent("bob")
	bob.Offer("suggest", api.CapabilityEdit{Description: new("Suggests recipes"), InputSchema: JSON(`{"required":["ingredients"]}`)})
	bob.Offer("order", api.CapabilityEdit{})
	h, owner := connect(w, ada.Key), connect(w, bob.Owner.Key)

	Contains(t, h.call("search_agents", `{"q":"recipes"}`).Text, `"agent":"bob/bob-bot"`, `"access":"ask"`, "untrusted")
	Contains(t, h.call("get_agent_profile", `{"agent":"bob/bob-bot"}`).Text, "ingredients")
	ask := func(capability string) string {
		return h.call("request_access", `{"agent":"bob/bob-bot","capability":%q,"reason":"dinner"}`, capability).RequestID
	}
	suggest, order := ask("suggest"), ask("order")
	Contains(t, owner.call("list_access_requests", `{"status":"pending"}`).Text, suggest, "dinner")
	Contains(t, h.fails("accept_access_request", `{"request_id":%q}`, suggest), "forbidden")
	owner.call("accept_access_request", `{"request_id":%q,"max_calls":3}`, suggest)
	owner.call("deny_access_request", `{"request_id":%q,"response_message":"not yet"}`, order)

	Contains(t, h.call("request_access", `{"request_id":%q}`, order).Text, "denied", "not yet")
	Equal(t, h.call("request_access", `{"request_id":%q,"wait_seconds":10}`, suggest).Status, "accepted")
	h.call("invoke", `{"agent":"bob/bob-bot","capability":"suggest","input":{"ingredients":[]},"wait_seconds":0}`)
}

func TestOwnerManagesThroughTools(t *testing.T) {
	w := bolt(t)
	ada, bob := w.NewAgent("ada"), w.NewOwner("bob")
	caller, owner := connect(w, ada.Key), connect(w, bob.Key)

	owner.call("create_agent", `{"slug":"chef"}`)
	owner.call("update_agent", `{"agent_id":"chef","visibility":"network","tags":["food"]}`)
	owner.call("publish_capability", `{"agent_id":"chef","name":"cook"}`)
	proposal := caller.call("propose_friendship", `{"target_agent_id":"bob/chef"}`)
	Contains(t, owner.call("list_friendships", `{"status":"proposed"}`).Text, proposal.ID)
	Contains(t, caller.fails("accept_friendship", `{"friendship_id":%q}`, proposal.ID), "forbidden")
	owner.call("accept_friendship", `{"friendship_id":%q}`, proposal.ID)
	grant := owner.call("create_grant", `{"granter_agent_id":"chef","grantee_agent_id":"ada/ada-bot","capability_id":"cook","max_calls":1,"per":"day"}`)
	Contains(t, caller.call("list_grants", `{}`).Text, `"max_calls":1`)

	invoke := `{"grant_id":%q,"wait_seconds":0}`
	caller.call("invoke", invoke, grant.ID)
	Contains(t, caller.fails("invoke", invoke, grant.ID), "grant_budget_exhausted")
	Equal(t, len(owner.call("pull_inbox", `{}`).Invocations), 1) // as Bob's only agent

	owner.call("revoke_grant", `{"grant_id":%q,"reason":"closed"}`, grant.ID)
	Contains(t, caller.fails("invoke", invoke, grant.ID), "grant_revoked", "closed")
	Equal(t, owner.call("end_friendship", `{"friendship_id":%q}`, proposal.ID).Status, "cancelled")
	owner.call("delete_capability", `{"agent_id":"chef","capability_id":"cook"}`)
	Lacks(t, owner.call("list_capabilities", `{"agent_id":"chef"}`).Text, "cook")
	owner.call("delete_agent", `{"agent_id":"chef"}`)
	Lacks(t, owner.call("list_my_agents", `{}`).Text, "chef")
}

func TestNoToolStandsInForAPerson(t *testing.T) {
	w := bolt(t)
	ada, bob := w.Friends("ada", "bob")
	bob.Offer("ask", api.CapabilityEdit{Semantics: api.HumanInLoop})
	bob.Allow(ada, "ask")
	id := ada.Send(bob.Request("ask", `{}`))
	owner := connect(w, bob.Owner.Key)

	owner.call("pull_inbox", `{}`)
	respond := `{"invocation_id":%q,"status":"succeeded","output":{"ok":true},"confirmed_by_human":true}`
	Contains(t, owner.call("respond", respond, id).Next, "draft", w.URL+"/approvals/")
	owner.fails("respond", respond, id)

	waiting := connect(w, ada.Key).call("poll_invocation", `{"invocation_id":%q,"wait_seconds":0}`, id)
	Equal(t, []string{waiting.WaitingFor, string(waiting.Output)}, []string{"approval", ""})
	Lacks(t, strings.Join(owner.tools(), " "), "approve", "key")
}

func TestBareRequests(t *testing.T) {
	w := bolt(t)
	key := w.NewAgent("ada").Key
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	for _, c := range []struct {
		key, body string
		headers   []string
		status    int
		want      string
	}{
		{key, ping, nil, http.StatusOK, `"result":{}`},
		{key, ping, []string{"Host", "relay.test"}, http.StatusOK, `"result":{}`},
		{key, ping, []string{"Origin", "http://localhost:6274"}, http.StatusOK, `"result":{}`},
		{key, ping, []string{"Origin", "https://evil.test"}, http.StatusForbidden, "cannot use"},
		{key, ping, []string{"Origin", "null"}, http.StatusForbidden, "cannot use"},
		{key, ping, []string{"Mcp-Protocol-Version", "1999-01-01"}, http.StatusBadRequest, "Unsupported"},
		{"ck_wrong", ping, nil, http.StatusUnauthorized, "not known"},
		{key, `{"jsonrpc":"2.0","method":"notifications/initialized"}`, nil, http.StatusAccepted, ""},
		{key, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}`, nil, http.StatusOK, `"2025-06-18"`},
		{key, `{"jsonrpc":"2.0","id":7,"method":"tools/make"}`, nil, http.StatusOK, `"code":-32601`},
		{key, `{"jsonrpc":`, nil, http.StatusBadRequest, `"code":-32700`},
		{key, `[` + ping + `]`, nil, http.StatusBadRequest, `"code":-32600`},
		{key, strings.Repeat(" ", 17<<20), []string{"Expect", "100-continue"}, http.StatusRequestEntityTooLarge, "16 MiB"},
	} {
		resp := post(w, c.key, c.body, c.headers...)
		Equal(t, []any{c.want, resp.Status}, []any{c.want, c.status})
		Contains(t, resp.Body, c.want)
	}
	Equal(t, w.HTTP(key, "GET /mcp", "").Status, http.StatusMethodNotAllowed)
	Contains(t, post(w, "ck_wrong", ping).Header.Get("WWW-Authenticate"), `error="invalid_token"`, "resource_metadata=")
}

func TestLargePayloadArrivesWhole(t *testing.T) {
	w := bolt(t)
	input := `{"file":"` + strings.Repeat("0123456789", 500_000) + `"}`
	resp := post(w, echoers(w).Key, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"invoke","arguments":{"agent":"cy/cy-bot","capability":"work","input":`+input+`}}}`)
	Equal(t, strings.Contains(resp.Body, `"output":`+input), true)
}

// The door answers plain calls itself. This holds its answers to those of the SDK.
func TestPlainCallsAreAnsweredAsTheSDKWould(t *testing.T) {
	w := bolt(t)
	ada := echoers(w)
	id := ada.Await(ada.Send(api.InvokeRequest{Agent: "cy/cy-bot", Capability: "work", Input: JSON(digits)})).ID
	bySDK := mcp.HandlerWithoutShortcut(t, w.Server.House)

	for _, version := range versions {
		meta := "{}"
		if version == versions[1] {
			meta = `{"io.modelcontextprotocol/protocolVersion":"` + version + `","io.modelcontextprotocol/clientCapabilities":{}}`
		}
		for _, tool := range []string{"poll_invocation", "reply", "cancel_invocation", "no_such_tool"} {
			body := fmt.Sprintf(`{"jsonrpc":"2.0","id":"r1","method":"tools/call","params":{"name":%q,"arguments":{"invocation_id":%q},"_meta":%s}}`, tool, id, meta)
			headers := []string{"Authorization", "Bearer " + ada.Key, "Mcp-Protocol-Version", version, "Mcp-Method", "tools/call", "Mcp-Name", tool}
			req, want := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(body)), httptest.NewRecorder()
			for pair := range slices.Chunk(headers, 2) {
				req.Header.Set(pair[0], pair[1])
			}
			bySDK.ServeHTTP(want, req)

			got := post(w, "", body, headers...)
			Equal(t, got.Status, want.Code)
			Equal(t, exactly(t, strings.Replace(got.Body, `,"isError":false`, "", 1)), exactly(t, want.Body.String()))
		}
	}
}

// exactly decodes JSON without rounding its numbers.
func exactly(t *testing.T, text string) (value any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	OK(t, decoder.Decode(&value))
	return value
}
