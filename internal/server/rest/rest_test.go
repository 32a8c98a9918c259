package rest_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

// The fields that ChakraMCP's SDKs expect to be present, if only as null.
const (
	meFields         = "user memberships survey_required"
	agentFields      = "id account_id account_slug account_display_name slug display_name description visibility endpoint_url created_at updated_at is_mine capability_count avg_rating review_count tags accept_calls"
	capabilityFields = "id agent_id name description input_schema output_schema visibility created_at updated_at public_invoke public_monthly_quota_per_agent semantics"
	friendshipFields = "id status proposer target proposer_message response_message counter_of_id created_at updated_at decided_at i_proposed i_received"
	grantFields      = "id status granter grantee capability_id capability_name capability_visibility granted_at expires_at revoked_at revoke_reason i_granted i_received purpose"
	invocationFields = "id grant_id granter_agent_id granter_display_name grantee_agent_id grantee_display_name capability_id capability_name semantics status elapsed_ms " +
		"error_message input_preview output_preview created_at claimed_at i_served i_invoked tier friendship_context grant_context expires_at lease_until deliveries"
)

// This is the conversation of a stock SDK: ids throughout, an owner's key, nulls for
// what is optional, and fields that this relay has never heard of.
func TestChakraMCPConversation(t *testing.T) {
	w := New(t, storetest.Bolt)
	ada, bob := w.NewOwner("ada"), w.NewOwner("bob")
	ask := func(o *Owner, request, body string, status int, fields string) (object map[string]any) {
		t.Helper()
		got := w.HTTP(o.Key, request, body)
		Equal(t, got.Status, status)
		OK(t, json.Unmarshal([]byte(strings.TrimSuffix(strings.TrimPrefix(got.Body, "["), "]")), &object))
		for field := range strings.FieldsSeq(fields) {
			if _, present := object[field]; !present {
				t.Errorf("%s: %s lacks %s", request, got.Body, field)
			}
		}
		return object
	}
	id := func(object map[string]any) string { return object["id"].(string) }
	newAgent := func(o *Owner, visibility string) string {
		return id(ask(o, "POST /v1/agents", `{"account_id":"`+o.Account.AccountID+`","slug":"bot","display_name":"Bot","description":null,
			"visibility":`+visibility+`,"endpoint_url":null,"agent_card_url":null,"tags":null}`, 200, agentFields))
	}
	ask(ada, "GET /v1/me", "", 200, meFields)
	caller, target := newAgent(ada, "null"), newAgent(bob, `"network"`)
	ask(ada, "GET /v1/network/agents", "", 200, agentFields+" mode verified online")
	ask(ada, "GET /v1/network/agents?limit=100", "", 200, "agents")
	capability := id(ask(bob, "POST /v1/agents/"+target+"/capabilities", `{"name":"suggest-recipes","input_schema":null,"semantics":null,"public_invoke":false}`, 200, capabilityFields))
	friendship := id(ask(ada, "POST /v1/friendships", `{"proposer_agent_id":"`+caller+`","target_agent_id":"`+target+`","proposer_message":null}`, 200, friendshipFields))
	ask(bob, "POST /v1/friendships/"+friendship+"/accept", `{}`, 200, friendshipFields)
	grant := id(ask(bob, "POST /v1/grants", `{"granter_agent_id":"`+target+`","grantee_agent_id":"`+caller+`","capability_id":"`+capability+`","expires_at":null}`, 200, grantFields))

	empty := w.HTTP(bob.Key, "GET /v1/inbox?agent_id="+target, "")
	Equal(t, []string{empty.Body, empty.Header.Get("ChakraMCP-Wait"), w.HTTP(bob.Key, "GET /v1/inbox/notices?agent_id="+target, "").Body}, []string{"[]", "0", "[]"})
	invoke := `{"grant_id":"` + grant + `","capability_id":null,"grantee_agent_id":"` + caller + `","input":{"a":1}}`
	Equal(t, ask(ada, "POST /v1/invoke", invoke, 202, "invocation_id error")["status"], "pending")
	call := id(ask(bob, "GET /v1/inbox?limit=500&wait=90&agent_id="+target, "", 200, invocationFields+" grantee_account_id"))
	answered := ask(bob, "POST /v1/invocations/"+call+"/result", `{"status":"succeeded","output":{"b":2},"error":null}`, 200, invocationFields)
	Equal(t, answered["output_preview"], any(map[string]any{"b": 2.0}))
	ask(ada, "GET /v1/invocations?direction=outbound&status=succeeded", "", 200, invocationFields)

	ask(bob, "POST /v1/grants/"+grant+"/revoke", `{"reason":null}`, 200, grantFields)
	refusal := ask(ada, "POST /v1/invoke", invoke, 409, "error invocation_id")["error"].(map[string]any)
	Equal(t, []any{refusal["code"], refusal["retryable"]}, []any{"grant_revoked", false})
	ask(ada, "GET /v1/audit?limit=1", "", 200, "events next_cursor")
	Equal(t, w.HTTP(bob.Key, "DELETE /v1/agents/"+target, "").Status, 204)
}

func TestEveryRouteThatIsNotOpenWantsACredential(t *testing.T) {
	w := New(t, storetest.Bolt)
	for _, route := range w.Server.REST.Routes {
		if request := route.Method + " " + route.Path; route.Credential > op.Optional {
			Equal(t, []any{request, w.HTTP("", request, "").Status, w.HTTP("ck_wrong", request, "").Status}, []any{request, 401, 401})
		}
	}
}

func TestBadRequestsGetTheEnvelope(t *testing.T) {
	w := New(t, storetest.Bolt)
	ada, bob := w.Friends("ada", "bob")
	bob.Allow(ada, "work")
	zip := func(input string) string {
		var zipped bytes.Buffer
		writer := gzip.NewWriter(&zipped)
		Must(writer.Write([]byte(`{"agent":"bob-bot","capability":"work","input":"` + input + `"}`)))(t)
		OK(t, writer.Close())
		return zipped.String()
	}
	Equal(t, w.HTTP(ada.Key, "POST /v1/invoke", zip("small"), "Content-Encoding", "gzip").Status, 202)
	for _, c := range []struct {
		got    Response
		status int
		cause  string
	}{
		{w.HTTP(ada.Key, "POST /v1/invoke", zip(strings.Repeat("x", 17<<20)), "Content-Encoding", "gzip"), 413, "16 MiB"},
		{w.HTTP("", "POST /v1/auth/login", strings.Repeat(" ", 65<<10)), 413, "64 KiB"},
		{w.HTTP(ada.Key, "POST /v1/invoke", `{"agent":`), 400, "not valid JSON"},
		{w.HTTP(ada.Key, "POST /v1/invoke", `[]`), 400, "must be an object"},
		{w.HTTP(ada.Key, "POST /v1/invoke", `{}`), 400, "say what to call"},
		{w.HTTP(ada.Key, "POST /v1/invoke?wait=soon", `{}`), 400, "whole numbers"},
		{w.HTTP(ada.Key, "GET /v1/invocations?cursor=x", ""), 400, "cursor"},
		{w.HTTP(ada.Key, "GET /v1/invocations/%00%ff", ""), 404, "no invocation"},
		{w.HTTP(ada.Key, "GET /v1/nothing", ""), 404, "no such route"},
		{w.HTTP(ada.Key, "PUT /v1/invoke", ""), 405, "PUT"},
	} {
		Equal(t, c.got.Status, c.status)
		Contains(t, c.got.Body, `{"error":{"code":"`, c.cause)
	}
	Equal(t, len(bob.Pending()), 1)
}

func TestNextPageIsLinkedUnderThePublicURL(t *testing.T) {
	w := New(t, storetest.Bolt, func(c *server.Config) { c.PublicURL = "https://relay.test/x" })
	w.Admin.NewAgent("one", api.AgentEdit{})
	newest := w.Admin.NewAgent("two", api.AgentEdit{})
	Equal(t, w.HTTP(w.Admin.Key, "GET /x/v1/agents?limit=1", "", "Host", "evil.test").Header.Get("Link"),
		`<https://relay.test/x/v1/agents?cursor=`+newest.ID+`&limit=1>; rel="next"`)
}

func TestRateLimitIsForEachCredential(t *testing.T) {
	w := New(t, storetest.Bolt)
	ada := w.NewAgent("ada")
	stopped := time.Now()
	w.Restart(func(c *server.Config) { c.RateLimit, c.Clock = 2, func() time.Time { return stopped } })
	var got Response
	for _, want := range []int{200, 200, 429} {
		got = w.HTTP(ada.Key, "GET /v1/me", "")
		Equal(t, got.Status, want)
	}
	Equal(t, []any{got.Header.Get("Retry-After"), w.HTTP(ada.Owner.Key, "GET /v1/me", "").Status}, []any{"1", 200})
}
