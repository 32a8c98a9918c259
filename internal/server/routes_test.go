package server_test

import (
	"cmp"
	"crypto/ed25519"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/proof/identity"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

// The victim's calls and requests hold secret. Its agent's descriptions hold private, which siblings may read.
const secret, private = "SECRET-TEXT", "PRIVATE-TEXT"

// TestEveryRouteKeepsOthersOut aims every route of every door at one owner's resources.
func TestEveryRouteKeepsOthersOut(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt, func(c *server.Config) { c.Chapter.Slug = "test" })
	v, eve := newVictim(w), w.NewAgent("eve")
	login := Must(eve.LogIn(t.Context(), api.LoginRequest{Email: eve.Owner.Email, Password: Password}))(t)
	stranger := intruder{eve.Owner.Key, Must(w.Server.Registry.OpenConsole(t.Context(), login.Token))(t)}
	sibling := intruder{key: v.owner.NewAgent("sibling", api.AgentEdit{}).Key}
	intruders := []intruder{{}, stranger, {key: eve.Key}, sibling}
	trail := func() []api.AuditEvent {
		events := Must(v.owner.Audit(t.Context(), api.AuditFilter{}))(t).Events
		return events[:min(1, len(events))]
	}
	before, expected := trail(), readExpectations(t)

	// Logging out ends the credentials, so it comes last.
	signsOut := func(route string) int { return strings.Count(route, "/logout") + strings.Count(route, "auth/logout") }
	routes := slices.SortedFunc(maps.Keys(w.Server.Doors), func(a, b string) int { return cmp.Or(signsOut(a)-signsOut(b), strings.Compare(a, b)) })
	for i, route := range routes {
		if signsOut(route) > 0 && signsOut(routes[i-1]) == 0 {
			Equal(t, trail(), before) // so nothing of the victim's has changed
		}
		var statuses []string
		for _, who := range intruders {
			status, body := who.try(w, route, v)
			statuses = append(statuses, fmt.Sprint(status))
			if strings.Contains(body, secret) || (strings.Contains(body, private) && who != sibling) {
				t.Errorf("%s shows the victim's text: %.300s", route, body)
			}
		}
		if got, want := strings.Join(statuses, " "), expected[route]; got != want {
			t.Errorf("%s answers [%s], and testdata/routes.txt expects [%s]", route, got, want)
		}
		delete(expected, route)
	}
	for route := range expected {
		t.Errorf("testdata/routes.txt names %s, which is no route", route)
	}
}

func readExpectations(t *testing.T) map[string]string {
	expected, statuses := map[string]string{}, ""
	for line := range strings.Lines(string(Must(os.ReadFile("testdata/routes.txt"))(t))) {
		line, _, _ = strings.Cut(line, "#")
		if heading, ok := strings.CutPrefix(line, "["); ok {
			statuses, _, _ = strings.Cut(heading, "]")
			continue
		}
		for entry := range slices.Chunk(strings.Fields(line), 2) {
			for method := range strings.SplitSeq(entry[0], ",") {
				expected[method+" "+entry[1]] = statuses
			}
		}
	}
	return expected
}

// victim is an owner who has one of everything.
type victim struct {
	owner  *Owner
	values map[string]string // of path parameters, by name or by the segment before them
	fields map[string]string // enough for most requests to be well formed
	bodies map[string]string // for the others, by their route or the last segment of their path
}

func newVictim(w *World) victim {
	t, ctx := w.T, w.T.Context()
	owner, friend := w.NewOwner("victim"), w.NewAgent("friend")
	agent := owner.NewAgent("hidden", api.AgentEdit{Description: new(private), Visibility: new(api.Private)})
	friendship := agent.Befriend(friend)
	agent.Offer("work", api.CapabilityEdit{Description: new(private)})
	agent.Offer("asked", api.CapabilityEdit{})
	grant := agent.Allow(friend, "work")
	agent.AllowOn(friend, "held", api.Terms{RequireApproval: true})
	call, held := friend.Send(agent.Request("work", `"`+secret+`"`)), friend.Send(agent.Request("held", `"`+secret+`"`))
	agent.Next(0)
	request := Must(friend.RequestAccess(ctx, api.AccessAsk{Agent: agent.ID, Capability: "asked", Reason: secret}))(t)
	for _, party := range []*Agent{agent, friend} {
		Must(party.Owner.SetManifestFile(ctx, party.ID, []byte("scopes: [calendar:rw]")))(t)
	}
	own := ed25519.NewKeyFromSeed(auth.Random(ed25519.SeedSize))
	did := signed.DID(signed.Public(own))
	claim := api.IdentityRequest{DID: did, Proof: signed.Sign(own, identity.Possession(agent.ID, did))}
	Must(agent.RegisterIdentity(ctx, agent.ID, claim))(t)
	contract := api.ContractRequest{Proposer: agent.ID, Target: friend.ID, Purpose: secret, Scopes: []string{"calendar:rw"}}
	pairing := Must(client.New(w.URL, "").Pair(ctx, api.PairingRequest{}))(t)
	Must(owner.ApprovePairing(ctx, api.PairingDecision{UserCode: pairing.UserCode, Agent: agent.ID}))(t)
	Must(client.New(w.URL, "").AwaitPairing(ctx, pairing))(t)
	key := Must(owner.AgentKeys(ctx, agent.ID, api.Page{}))(t).Items[0].ID
	user := Must(owner.Me(ctx))(t).User.ID
	return victim{owner, map[string]string{
		":agent": agent.ID, "agents": agent.ID, "identities": did, ":account": "victim", ":slug": agent.Slug, ":capability": "work",
		":org": owner.Account.AccountID, ":user": user, "users": user, "members": user, "api-keys": key, "keys": key,
		"friendships": friendship.ID, "grants": grant.ID, "invocations": call, "calls": call, "rest": "tasks/" + call,
		"approvals": agent.Get(held).ApprovalID, "access-requests": request.ID, "requests": request.ID,
		"shares":      Must(owner.CreateShare(ctx, api.ShareRequest{Agent: agent.ID, Capabilities: []string{"work"}}))(t).ID,
		"contracts":   Must(agent.ProposeContract(ctx, contract))(t).ID,
		"connections": Must(owner.Connections(ctx, api.Page{}))(t).Items[0].ID,
	}, map[string]string{
		"agent": agent.ID, "agent_id": agent.ID, "account_id": owner.Account.AccountID, "account": "victim", "capability": "work", "capability_id": "asked",
		"granter_agent_id": agent.ID, "grantee_agent_id": friend.ID, "proposer_agent_id": agent.ID, "target_agent_id": friend.ID, "from": friend.ID,
		"name": "taken", "slug": "taken", "role": "member", "email": "eve@example.com", "purpose": "taken", "message": "taken", "input": "taken",
	}, map[string]string{
		"invoke":    fmt.Sprintf(`{"grant_id":%q}`, grant.ID),
		"result":    `{"status":"succeeded"}`,
		"manifest":  `{"scopes":["calendar:rw"]}`,
		"contracts": string(wire.MustMarshal(contract)),
		"identity":  string(wire.MustMarshal(claim)),
		"jsonrpc":   fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"GetTask","params":{"id":%q}}`, call),
		"mcp":       `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`,

		"PATCH /v1/agents/:id/identity": `{}`,
	}}
}

// aim fills in a route's parameters. Tokens and codes are made up, since whoever holds a real one may use it.
func (v victim) aim(pattern string) string {
	segments := strings.Split(pattern, "/")
	for i, segment := range segments {
		if strings.HasPrefix(segment, ":") || segment == "*" {
			segments[i] = cmp.Or(v.values[segment], v.values[segments[i-1]], "made-up")
		}
	}
	return strings.ReplaceAll(strings.Join(segments, "/"), `\:`, ":")
}

type intruder struct{ key, cookie string }

var unknownField = regexp.MustCompile(`/(\w+) is not a known field|no query parameter \\"(\w+)`)

// try leaves out each field that the route refuses, until it gets to the route's own answer.
func (who intruder) try(w *World, route string, v victim) (status int, answer string) {
	v.fields = maps.Clone(v.fields)
	for {
		status, answer = who.send(w, route, v)
		match := unknownField.FindStringSubmatch(answer)
		if match == nil || v.fields[match[1]+match[2]] == "" {
			return status, answer
		}
		delete(v.fields, match[1]+match[2])
	}
}

func (who intruder) send(w *World, route string, v victim) (status int, answer string) {
	t := w.T
	method, pattern, _ := strings.Cut(route, " ")
	form := url.Values{}
	for name, value := range v.fields {
		form.Set(name, value)
	}
	if strings.Contains(pattern, "/audit/") || w.Server.Doors[route] == "a2a" { // where these are not text
		form.Del("from")
		form.Del("message")
	}
	address, contentType := w.URL+v.aim(pattern), "application/json"
	body := cmp.Or(v.bodies[route], v.bodies[path.Base(pattern)], string(wire.MustMarshal(v.fields)))
	switch {
	case method != http.MethodPost && method != http.MethodPut && method != http.MethodPatch:
		address, body = address+"?"+form.Encode(), ""
	case w.Server.Doors[route] == "console":
		body, contentType = form.Encode(), "application/x-www-form-urlencoded"
	}
	req := Must(http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body)))(t)
	req.Header.Set("Content-Type", contentType)
	req.Header.Set("A2A-Version", "1.0")
	req.Header.Set("Accept", "application/json, text/event-stream")
	if who.key != "" {
		req.Header.Set("Authorization", "Bearer "+who.key)
	}
	if who.cookie != "" {
		req.AddCookie(&http.Cookie{Name: "parley_session", Value: who.cookie})
	}
	w.Clock.Advance(10 * time.Second) // or the limit on guesses would answer for the route
	resp, err := http.DefaultTransport.RoundTrip(req)
	OK(t, err)
	defer resp.Body.Close()
	if resp.Header.Get("Content-Type") == "text/event-stream" {
		return resp.StatusCode, ""
	}
	return resp.StatusCode, string(Must(io.ReadAll(resp.Body))(t))
}
