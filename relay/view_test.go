package relay_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

// everyRoute returns all that the REST API tells an agent's owner about a finished call.
func everyRoute(w *World, reader *Agent, id string) string {
	var all strings.Builder
	for _, path := range []string{"/invocations/" + id, "/invocations/" + id + "/events", "/invocations/" + id + "/receipt", "/invocations", "/approvals?status=lapsed", "/audit"} {
		answer := w.HTTP(reader.Owner.Key, "GET /v1"+path, "")
		Equal(w.T, answer.Status, http.StatusOK)
		all.WriteString(answer.Body)
	}
	page := reader.Owner.SignIn().Open("/calls/" + id)
	Equal(w.T, page.Status, http.StatusOK)
	return all.String() + page.Body
}

func setManifest(w *World, agent *Agent, manifest string) {
	Equal(w.T, w.HTTP(agent.Owner.Key, "PUT /v1/agents/"+agent.ID+"/manifest", manifest).Status, http.StatusOK)
}

func TestEachCallerHasItsOwnContextOnTheServingSide(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{})
		twin := bob.Owner.NewAgent("twin", api.AgentEdit{})
		twin.Befriend(bob)
		bob.Allow(twin, "work")
		served := func(caller *Agent, context string) string {
			req := bob.Request("work", `1`)
			req.ContextID = context
			id := caller.Send(req)
			Equal(t, caller.Get(id).ContextID, context)
			// The owner's key is good for the twin too, and must still get the serving side's id.
			claim := Must(bob.Owner.Claim(t.Context(), api.ClaimRequest{Agent: bob.ID}))(t)[0]
			Equal(t, bob.Get(id).ContextID, claim.ContextID)
			return Must(uuid.Parse(claim.ContextID))(t).String()
		}
		first := served(ada, "../x")
		Equal(t, served(ada, "../x"), first)
		distinct := []string{first, served(twin, "../x"), served(twin, first), served(ada, "other"), served(ada, ""), served(ada, "")}
		Equal(t, len(slices.Compact(slices.Sorted(slices.Values(distinct)))), len(distinct))
	})
}

func TestTargetLearnsNothingOfACallThatWasKeptBack(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{})
		setManifest(w, ada, `{"scopes":["gambling:never"],"escalation":["first_contact"]}`)
		req := bob.Request("work", `"secret input"`)

		denied := ada.Send(req)
		Must(ada.Owner.Deny(t.Context(), ada.Get(denied).ApprovalID, "private reason"))(t)
		Contains(t, everyRoute(w, ada, denied), "private reason", "secret input")
		Lacks(t, everyRoute(w, bob, denied), "private reason", "secret input")

		req.Commitment = &api.Commitment{Tier: api.Information, Scope: "gambling"}
		refusal, _ := errors.AsType[*api.Error](ada.Try(req))
		Contains(t, everyRoute(w, ada, refusal.InvocationID), "gambling")
		Lacks(t, everyRoute(w, bob, refusal.InvocationID), "gambling")

		setManifest(w, ada, `{"scopes":["poker:rw"]}`)
		req.Commitment.Scope = "poker"
		queued := ada.Send(req)
		setManifest(w, ada, `{"scopes":["poker:never"]}`)
		Ended(t, ada.Get(queued), api.Rejected, api.ScopeForbidden, "poker")
		Lacks(t, everyRoute(w, bob, queued), "poker", "secret input")
	})
}

func TestCallerLearnsNothingOfTheTargetsManifest(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{})
		setManifest(w, bob, `{"scopes":["poker:rw"],"escalation":["first_contact"]}`)
		id := ada.Send(bob.Request("work", `1`))
		bob.Next(0)
		OK(t, bob.Respond(t.Context(), id, api.Result{Status: api.Succeeded, Output: JSON(`"draft"`), Commitment: &api.Commitment{Tier: api.Information, Scope: "poker"}}))
		setManifest(w, bob, `{"scopes":["poker:never"]}`)

		Ended(t, bob.Get(id), api.Failed, api.ScopeForbidden, "poker")
		task := w.HTTP(ada.Key, "POST /agents/"+bob.Ref()+"/a2a/jsonrpc", `{"jsonrpc":"2.0","id":1,"method":"tasks/get","params":{"id":"`+id+`"}}`).Body
		Contains(t, task, "denied")
		Lacks(t, task+everyRoute(w, ada, id), "poker", `"draft"`)
	})
}

func TestExpiredOutputIsNeverShownAsNull(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{})
		req := bob.Request("work", `1`)
		req.IdempotencyKey = "k"
		id := ada.Send(req)
		OK(t, bob.Answer(bob.Next(0), `2`))
		w.Clock.Advance(2 * time.Hour)
		Eventually(t, "the payloads expire", func() bool { return ada.Get(id).PayloadsExpired })

		for _, answer := range []Response{
			w.HTTP(ada.Key, "POST /v1/invoke?wait=1", `{"agent":"`+bob.Ref()+`","capability":"work","input":1}`, "Idempotency-Key", "k"),
			w.HTTP(ada.Key, "GET /v1/invocations/"+id, ""),
			w.HTTP(ada.Key, "GET /v1/invocations", ""),
			w.HTTP(ada.Key, "GET /v1/invocations/"+id+"/events", ""),
			w.HTTP(ada.Key, "POST /agents/"+bob.Ref()+"/a2a/jsonrpc", `{"jsonrpc":"2.0","id":1,"method":"tasks/get","params":{"id":"`+id+`"}}`),
		} {
			Contains(t, answer.Body, "expired")
			Lacks(t, answer.Body, `"output":`, `"output_preview":`)
		}
		failure, _ := errors.AsType[*client.CallError](Err(ada.Call(t.Context(), req)))
		Equal(t, failure.Code, api.OutputExpired)
	}, func(c *server.Config) { c.Relay.RetainPayloads = time.Hour })
}
