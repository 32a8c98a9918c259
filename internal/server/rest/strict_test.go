package rest_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

// The fields that these requests need, to which a test adds its own.
const (
	aGrant    = `{"granter_agent_id":"ada-bot","grantee_agent_id":"bob/bob-bot","capability_id":"book",%s}`
	aShare    = `{"agent":"ada-bot","capabilities":["book"],%s}`
	aContract = `{"proposer_agent_id":"ada-bot","target_agent_id":"bob/bob-bot","purpose":"meet","scopes":["calendar:rw"],%s}`
	aCall     = `{"grantee_agent_id":"ada-bot","agent":"bob/bob-bot","capability":"work",%s}`
	anyFields = `{%s}`
)

// pairUp returns ada, who offers book, may call her friend bob's work, and like him has a manifest.
func pairUp(w *World) (ada, bob *Agent) {
	ada, bob = w.Friends("ada", "bob")
	ada.Offer("book", api.CapabilityEdit{})
	bob.Allow(ada, "work")
	for _, agent := range []*Agent{ada, bob} {
		answers(w, agent.Owner.Key, "PUT /v1/agents/"+agent.ID+"/manifest", "scopes: [calendar:rw]", http.StatusOK)
	}
	return ada, bob
}

func answers(w *World, key, request, body string, status int, parts ...string) string {
	w.T.Helper()
	resp := w.HTTP(key, request, body)
	if resp.Status != status {
		w.T.Errorf("%s %s: got %d, want %d: %s", request, body, resp.Status, status, resp.Body)
	}
	Contains(w.T, resp.Body, parts...)
	return resp.Body
}

func TestARestrictionThatIsNotUnderstoodIsRefused(t *testing.T) {
	w := New(t, storetest.Bolt)
	ada, _ := pairUp(w)
	for _, c := range []struct{ request, body, fields, says string }{
		{"POST /v1/grants", aGrant, `"max_call":1`, "did you mean max_calls?"},
		{"POST /v1/grants", aGrant, `"MaxCalls":1`, "did you mean max_calls?"},
		{"POST /v1/grants", aGrant, `"expires":"2040-01-01T00:00:00Z"`, "did you mean expires_at?"},
		{"POST /v1/grants", aGrant, `"consent":{"required":true}`, "did you mean require_approval?"},
		{"POST /v1/grants", aGrant, `"terms":{"max_calls":1}`, "max_calls, per, max_concurrent"},
		{"POST /v1/grants", aGrant, `"upstream_auth":{"bearr":"x"}`, "/upstream_auth/bearr is not a known field; did you mean bearer?"},
		{"POST /v1/grants", aGrant, `"max_calls":-0`, "at least 1"},
		{"POST /v1/grants", aGrant, `"max_calls":"1"`, "/max_calls must be a whole number"},
		{"POST /v1/grants", aGrant, `"expires_at":""`, "/expires_at must be a time"},
		{"POST /v1/grants?max_calls=1", aGrant, `"purpose":"x"`, "no query parameter"},
		{"POST /v1/shares", aShare, `"max_call":1`, "did you mean max_calls?"},
		{"POST /v1/shares", aShare, `"expires":"2040-01-01T00:00:00Z"`, "did you mean expires_at?"},
		{"POST /v1/access-requests/1/accept", anyFields, `"max_call":1`, "did you mean max_calls?"},
		{"POST /v1/contracts/1/end", anyFields, `"after":"30d"`, "this request has none"},
		{"POST /v1/agents/ada-bot/capabilities", anyFields, `"name":"pay","require_approval":true`, "did you mean consent.required?"},
		{"PATCH /v1/agents/ada-bot/capabilities/book", anyFields, `"consent":{"require":true}`, "/consent/require is not a known field; did you mean required?"},
		{"PATCH /v1/agents/ada-bot/capabilities/book", anyFields, `"consent":{"required":true,"approvers":["ada"]}`, "cannot name approvers"},
		{"PATCH /v1/agents/ada-bot", anyFields, `"visiblity":"private"`, "did you mean visibility?"},
		{"POST /v1/api-keys", anyFields, `"name":"k","agent_id":"ada-bot"`, "POST /v1/agents/{id}/keys"},
		{"POST /v1/api-keys", anyFields, `"name":"k","account_id":""`, "empty account_id"},
		{"POST /v1/api-keys", anyFields, `"name":"k","expires_in":60`, "did you mean expires_in_days?"},
		{"POST /v1/agents/ada-bot/keys", anyFields, `"account_id":"bob"`, "not in the account"},
		{"POST /v1/agents/ada-bot/keys", anyFields, `"agent_scope":"selected"`, "agent_scope can only be"},
		{"POST /v1/agents/ada-bot/subagents", anyFields, `"task_type":["x"]`, "did you mean task_types?"},
		{"POST /oauth/device-approve", anyFields, `"user_code":"X","agent_scope":"own"`, "/agent_scope is not a known field"},
		{"POST /v1/contracts", aContract, `"max_meeting_minutes":30`, "did you mean constraints.max_meeting_minutes?"},
		{"POST /v1/contracts", aContract, `"constraints":{"Hours":{}}`, "did you mean hours?"},
		{"POST /v1/contracts", aContract, `"constraints":{"hours":null}`, "no value for hours"},
		{"POST /v1/contracts", aContract, `"constraints":{"channels":[]}`, "no value for channels"},
		{"POST /v1/invoke", aCall, `"comitment":{"tier":"T2"}`, "did you mean commitment?"},
		{"POST /v1/invoke", aCall, `"commitment":{"tier":"T2","amount_usd":5}`, "did you mean terms.amount_usd?"},
		{"POST /v1/invoke", aCall, `"commitment":{"tier":"T2","terms":{"amount":5}}`, "/commitment/terms/amount is not a known field; did you mean amount_usd?"},
		{"POST /v1/invoke", aCall, `"commitment":{"tier":"T2","scope":"commit_finacial:rw"}`, "did you mean commit_financial:rw?"},
		{"POST /v1/invoke", aCall, `"commitment":{"tier":"T2","categories":["mony"]}`, "did you mean money?"},
		{"POST /v1/invocations/1/result", anyFields, `"status":"succeeded","Commitment":{}`, "did you mean commitment?"},
	} {
		answers(w, ada.Owner.Key, c.request, fmt.Sprintf(c.body, c.fields), http.StatusBadRequest, c.says)
	}
	Equal(t, len(Must(ada.Owner.Grants(t.Context(), api.Filter{Direction: api.Outbound}))(t).Items), 0)

	message := `{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":{"messageId":"m","role":"ROLE_USER","parts":[{"text":"hi"}],
		"metadata":{"parley":{"capability":"work","comitment":{"tier":"T4"}}}}}}`
	Contains(t, w.HTTP(ada.Key, "POST /agents/bob/bob-bot/a2a/jsonrpc", message).Body, "did you mean commitment?")
}

func TestAListRefusesAFilterThatItDoesNotApply(t *testing.T) {
	w := New(t, storetest.Bolt)
	ada, _ := pairUp(w)
	for path, says := range map[string]string{
		"/v1/grants?stats=active":                 "did you mean status?",
		"/v1/grants?status=active&status=revoked": "repeated",
		"/v1/grants?status=active;limit=1":        "cannot be read",
		"/v1/invocations?agent=ada-bot":           "did you mean agent_id?",
		"/v1/agents?status=active":                "it takes limit, cursor",
		"/v1/approvals?agent_id=ada-bot":          "it takes status, limit, cursor",
		"/v1/inbox?agent_id=ada-bot&lease=30":     "did you mean lease_secs?",
		"/v1/discovery/agents?tag=x":              "did you mean tags?",
	} {
		answers(w, ada.Owner.Key, "GET "+path, "", http.StatusBadRequest, says)
	}
	answers(w, "", "GET /healthz?probe=1", "", http.StatusOK)
}

func TestWhatChakraMCPSendsIsAccepted(t *testing.T) {
	w := New(t, storetest.Bolt)
	ada, _ := pairUp(w)
	key, book := ada.Owner.Key, "PATCH /v1/agents/ada-bot/capabilities/book"
	answers(w, key, book, `{"consent":{"required":true,"approvers":[],"max_validity":"1d","wait":"24h"}}`, http.StatusOK, `"required":true`)
	answers(w, key, book, `{"consent":{"wait":"1h"}}`, http.StatusOK, `"required":true`)
	answers(w, key, book, `{"consent":null}`, http.StatusOK, `"required":true`)
	answers(w, key, book, `{"consent":{"required":false}}`, http.StatusOK, `"required":false`)
	answers(w, key, "POST /v1/grants", fmt.Sprintf(aGrant, `"expires_at":null,"purpose":null`), http.StatusOK)
	answers(w, key, "POST /v1/api-keys", `{"name":"k","account_id":null,"expires_in_days":null,"agent_scope":"all"}`, http.StatusOK)
	answers(w, key, "POST /v1/invoke", fmt.Sprintf(aCall, `"consent_terms":{"valid_for":"once"},"call_id":null`), http.StatusAccepted)

	w.NewAgent("cat").Offer("sing", api.CapabilityEdit{})
	answers(w, ada.Key, "GET /v1/discovery/agents?include_dormant=true", "", http.StatusOK, "cat-bot")
	Lacks(t, answers(w, ada.Key, "GET /v1/discovery/agents?callable=true", "", http.StatusOK, "bob-bot"), "cat-bot")
}

func TestAPairingIsNeverWiderThanItsApproval(t *testing.T) {
	w := New(t, storetest.Bolt)
	ada := w.NewAgent("ada")
	approve := func(scope string, choice api.SignInChoice) error {
		pairing := Must(client.New(w.URL, "").Pair(t.Context(), api.PairingRequest{ClientID: api.CLIClientID, Scope: scope}))(t)
		return Err(ada.Owner.ApprovePairing(t.Context(), api.PairingDecision{UserCode: pairing.UserCode, SignInChoice: choice}))
	}
	Refused(t, approve(api.OwnerScope, api.SignInChoice{Agent: ada.ID, Manage: true}), api.InvalidRequest, "cannot be confined")
	Refused(t, approve("", api.SignInChoice{Agent: ada.ID, Visibility: api.Private}), api.InvalidRequest, "only for a new agent")
	Refused(t, approve("", api.SignInChoice{Agent: ada.ID, Account: "acme"}), api.InvalidRequest, "not in the account")
	OK(t, approve("", api.SignInChoice{Agent: ada.ID, Account: "ada"}))
}

func TestAManifestThatWouldNotBindIsRefused(t *testing.T) {
	w := New(t, storetest.Bolt)
	ada, _ := pairUp(w)
	const set, minutes = "PUT /v1/agents/ada-bot/manifest", "limits:\n  max_meeting_minutes: "
	for file, says := range map[string]string{
		"scopes: [calendar:rw]\nlimits:":          "limits has no value",
		"scopes: [calendar:rw]\nexpires_at:":      "expires_at has no value",
		"escalation: ~":                           "escalation has no value",
		"ramp: [{kept: , percent: 5}]":            "ramp.0.kept has no value",
		`{"limits":null}`:                         "limits has no value",
		"limits:\nmax_meeting_minutes: 60":        "did you mean limits.max_meeting_minutes?",
		"escalation: [first-contact]":             "did you mean first_contact?",
		"escalation: [first contact]":             "as in first_contact",
		"escalation: [legl]":                      "did you mean legal?",
		"scopes: [commit_finacial:never]":         "did you mean commit_financial:never?",
		"scopes: [commit-financial:never]":        "did you mean commit_financial:never?",
		"scopes: [commit_financial:no]":           "did you mean commit_financial:never?",
		"scopes: [email:nevr]":                    "did you mean email:never?",
		"scopes: [calender:rw]":                   "did you mean calendar:rw?",
		minutes + "060":                           "line 2 has the number 060",
		minutes + "090":                           "line 2 has the number 090",
		minutes + "0x3c":                          "line 2 has the number 0x3c",
		minutes + "1_000":                         "line 2 has the number 1_000",
		minutes + "1:00":                          "must be a whole number",
		minutes + "!!int '060'":                   "has the tag",
		minutes + "60\n  max_meeting_minutes: 90": "already defined",
		minutes + "60\n  <<: {max_commit_usd: 5}": "merge key",
		"revoked: yes":                            "must be true or false",
		"limits: {quiet_hours: {tz: UTC}}":        "start and end",
	} {
		answers(w, ada.Owner.Key, set, file, http.StatusBadRequest, says)
	}
	answers(w, ada.Owner.Key, "POST /v1/contracts", strings.Replace(fmt.Sprintf(aContract, `"profiles":[]`), "calendar", "calender", 1),
		http.StatusBadRequest, "did you mean calendar:rw?")

	file := "scopes: [travel:rw, crm:lead]\nescalation: [honey, no]\nlimits:\n  quiet_hours: {tz: UTC, start: 22:00, end: 07:00}\nexpires_at: 2099-03-01"
	answers(w, ada.Owner.Key, set, file, http.StatusOK, `"travel:rw"`, `["honey","no"]`, `"start":"22:00"`, `"2099-03-01T00:00:00Z"`)
}

func TestEveryTimeIsStoredOrRefused(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pairUp(w)
		places := []struct{ request, body, field string }{
			{"POST /v1/grants", aGrant, `"expires_at":%q`},
			{"POST /v1/shares", aShare, `"expires_at":%q`},
			{"POST /v1/contracts", aContract, `"expires_at":%q`},
			{"PUT /v1/agents/ada-bot/manifest", anyFields, `"scopes":["calendar:rw"],"expires_at":%q`},
			{"POST /v1/invoke", aCall, `"commitment":{"tier":"T2","scope":"calendar:rw","terms":{"minutes":90,"start":%q}}`},
			{"POST /v1/invoke", aCall, `"commitment":{"tier":"T2","scope":"calendar:rw","terms":{"due_at":%q}}`},
		}
		for _, place := range places {
			send := func(at string) Response {
				return w.HTTP(ada.Owner.Key, place.request, fmt.Sprintf(place.body, fmt.Sprintf(place.field, at)))
			}
			for _, at := range []string{"9999-12-31T23:59:59-05:00", "0000-01-01T00:00:00+05:00", "0001-01-01T00:00:00Z", "0001-01-01T00:00:00.0000001Z"} {
				if resp := send(at); resp.Status != http.StatusBadRequest || !strings.Contains(resp.Body, "from 1970 to 9999") {
					t.Errorf("%s with %s: %d %s", place.request, at, resp.Status, resp.Body)
				}
			}
			if resp := send("9999-12-31T18:59:59.999999999-05:00"); resp.Status > http.StatusAccepted {
				t.Errorf("%s with the last time: %d %s", place.request, resp.Status, resp.Body)
			}
		}
		answers(w, ada.Owner.Key, "POST /v1/shares", fmt.Sprintf(aShare, `"link_expires_at":"0001-01-01T00:00:00Z"`), http.StatusBadRequest)

		w.Restart()
		bob.Send(ada.Request("book", `{}`))
		for _, path := range []string{"grants", "shares", "contracts", "agents/ada-bot/manifest", "invocations"} {
			answers(w, ada.Owner.Key, "GET /v1/"+path, "", http.StatusOK, "9999-12-31T")
		}
	})
}
