package durability

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
)

// step is an operation on one grant's calls, and answer what the relay said to it.
type (
	step   struct{ verb, id string }
	answer struct {
		id     string
		status api.Status
		code   api.Code
	}
	// ledger is the relay as it would be with one node and one request at a time.
	ledger struct {
		revoked bool
		calls   map[string]api.Status
	}
)

var withdrawn = map[api.Status]api.Status{api.Pending: api.Rejected, api.InProgress: api.Failed}

func (l ledger) apply(s step, got answer) (legal bool, next ledger) {
	next = ledger{l.revoked, maps.Clone(l.calls)}
	status := l.calls[s.id]
	switch {
	case s.verb == "get":
		return got.status == status, next
	case s.verb == "revoke":
		for id, status := range l.calls {
			if !status.Final() {
				next.calls[id] = withdrawn[status]
			}
		}
		next.revoked = true
		return (got.code == api.Conflict) == l.revoked, next
	case s.verb == "invoke" && l.revoked:
		return got.code == api.GrantRevoked, next
	case s.verb == "invoke":
		next.calls[got.id] = api.Pending
		return got.code == "", next
	case s.verb == "claim" && got.id == "":
		return got.code == "" && !slices.Contains(slices.Collect(maps.Values(l.calls)), api.Pending), next
	case s.verb == "claim":
		next.calls[got.id] = api.InProgress
		return l.calls[got.id] == api.Pending, next
	case status.Final():
		return got.code == api.AlreadySettled, next
	case s.verb == "cancel":
		next.calls[s.id] = withdrawn[status]
		return got.status == withdrawn[status], next
	case status == api.Pending:
		return got.code == api.NotClaimed, next
	}
	next.calls[s.id] = api.Succeeded
	return got.code == "", next
}

var model = porcupine.Model{
	Init: func() any { return ledger{calls: map[string]api.Status{}} },
	Step: func(state, input, output any) (bool, any) { return state.(ledger).apply(input.(step), output.(answer)) },
	Equal: func(a, b any) bool {
		return a.(ledger).revoked == b.(ledger).revoked && maps.Equal(a.(ledger).calls, b.(ledger).calls)
	},
}

func perform(t *testing.T, c *client.Client, grant api.Grant, s step) answer {
	ctx := t.Context()
	var inv api.Invocation
	var err error
	switch s.verb {
	case "invoke":
		var ack api.InvokeAnswer
		ack, err = c.Invoke(ctx, api.InvokeRequest{GrantID: grant.ID}, 0)
		inv.ID = ack.InvocationID
	case "claim":
		var claimed []api.Invocation
		claimed, err = c.Claim(ctx, api.ClaimRequest{Agent: grant.Granter.ID, Limit: 1})
		if len(claimed) > 0 {
			inv = claimed[0]
		}
	case "result":
		err = c.Respond(ctx, s.id, api.Result{Status: api.Succeeded})
	case "cancel":
		inv, err = c.CancelInvocation(ctx, s.id)
	case "get":
		inv, err = c.Invocation(ctx, s.id, 0)
	case "revoke":
		_, err = c.RevokeGrant(ctx, grant.ID, "")
	}
	if err != nil && api.CodeOf(err) == "" {
		t.Error(err)
	}
	return answer{inv.ID, inv.Status, api.CodeOf(err)}
}

// record has six clients race on one grant, and revokes it part of the way through.
func record(t *testing.T, r *rig, round int) (history []porcupine.Operation) {
	_, grant := r.newTarget(fmt.Sprint("round-", round), api.AgentEdit{})
	var mu sync.Mutex
	var known []string
	var clients sync.WaitGroup
	began := time.Now()
	for i := range 6 {
		clients.Go(func() {
			rng := rand.New(rand.NewPCG(*seed, uint64(round*6+i)))
			for n := range 20 {
				s := step{verb: []string{"invoke", "invoke", "claim", "claim", "result", "result", "cancel", "get"}[rng.IntN(8)]}
				mu.Lock()
				if len(known) == 0 {
					s.verb = "invoke"
				} else {
					s.id = known[max(0, len(known)-1-rng.IntN(4))]
				}
				mu.Unlock()
				if i < 2 && n == 14 {
					s.verb = "revoke"
				}
				call := time.Since(began)
				got := perform(t, r.via(i), grant, s)
				op := porcupine.Operation{ClientId: i, Input: s, Call: int64(call), Output: got, Return: int64(time.Since(began))}
				mu.Lock()
				history = append(history, op)
				if got.id != "" && (s.verb == "invoke" || s.verb == "claim") {
					known = append(known, got.id)
				}
				mu.Unlock()
			}
		})
	}
	clients.Wait()
	return history
}

func TestHistoriesAreLinearizable(t *testing.T) {
	onEachEngine(t, func(t *testing.T, r *rig) {
		for round := range 15 {
			if history := record(t, r, round); !porcupine.CheckOperations(model, history) {
				t.Fatalf("round %d has no serial order: %+v", round, history)
			}
		}
	})
}

func TestModelRefusesACallThatSurvivesARevoke(t *testing.T) {
	if porcupine.CheckOperations(model, []porcupine.Operation{
		{Input: step{verb: "invoke"}, Output: answer{id: "a"}, Call: 0, Return: 3},
		{Input: step{verb: "revoke"}, Output: answer{}, Call: 1, Return: 2},
		{Input: step{verb: "claim"}, Output: answer{id: "a"}, Call: 4, Return: 5},
	}) {
		t.Error("the model accepted it")
	}
}
