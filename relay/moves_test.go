package relay_test

import (
	"errors"
	"flag"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/internal/testing/testenv"
	"github.com/parley-relay/parley/relay"
	"github.com/parley-relay/parley/store"
)

var update = flag.Bool("update", false, "rewrite the table of moves in the manual")

func TestTheManualHasTheTableOfMoves(t *testing.T) {
	path := filepath.Join(testenv.Root(), "docs", "phases.md")
	intro, table, _ := strings.Cut(string(Must(os.ReadFile(path))(t)), "<!-- moves -->\n\n")
	if *update {
		OK(t, os.WriteFile(path, []byte(intro+"<!-- moves -->\n\n"+relay.Manual()), 0o600))
	} else if table != relay.Manual() {
		t.Error("docs/phases.md is stale; run go test ./relay -run Manual -update")
	}
}

// TestEveryStepIsAMoveOfTheTable does all that any party can, at random, to calls of every kind.
func TestEveryStepIsAMoveOfTheTable(t *testing.T) {
	t.Parallel()
	w, ctx := New(t, storetest.Bolt), t.Context()
	gateway := NewGateway(t, Card03, func(c *RPC) {
		c.Header().Set("Retry-After", "3600")
		c.WriteHeader(http.StatusTooManyRequests)
	})
	ada, busy := w.PushPair(gateway.URL, api.CapabilityEdit{})
	bob := w.NewAgent("carl")
	ada.Befriend(bob)
	bob.Offer("human", api.CapabilityEdit{Semantics: api.HumanInLoop})
	bob.Offer("ungranted", api.CapabilityEdit{})
	bob.Allow(ada, "human")
	bob.Allow(ada, "plain")
	bob.AllowOn(ada, "held", api.Terms{RequireApproval: true})
	setManifest(w, ada, `{"scopes":["calendar:rw"],"escalation":["medical"]}`)
	committing := bob.Request("held", `1`)
	committing.Commitment = &api.Commitment{Tier: api.Tentative, Scope: "calendar", Categories: []string{"medical"}}
	requests := []api.InvokeRequest{
		bob.Request("plain", `1`), bob.Request("human", `1`), bob.Request("held", `1`), bob.Request("ungranted", `1`), busy.Request("work", `1`), committing,
	}
	respond := func(status api.Status) func(string) error {
		return func(id string) error { return bob.Respond(ctx, id, api.Result{Status: status, Output: JSON(`1`)}) }
	}
	claim := func(string) error { return Err(bob.Claim(ctx, api.ClaimRequest{})) }
	steps := []func(id string) error{
		claim, claim, claim, respond(api.Succeeded), respond(api.Failed), respond(api.NeedsInput),
		func(id string) error { return Err(bob.Heartbeat(ctx, id, api.LeaseRequest{})) },
		func(id string) error { return Err(bob.Release(ctx, id, "")) },
		func(id string) error { return Err(ada.Reply(ctx, id, api.Reply{Input: JSON(`1`)})) },
		func(id string) error { return Err(ada.Owner.Approve(ctx, ada.Get(id).ApprovalID)) },
		func(id string) error { return Err(bob.Owner.Approve(ctx, ada.Get(id).ApprovalID)) },
		func(id string) error { return Err(bob.Owner.Deny(ctx, ada.Get(id).ApprovalID, "")) },
		func(id string) error { return Err(ada.CancelInvocation(ctx, id)) },
		func(id string) error {
			w.Clock.Advance(8 * 24 * time.Hour)
			return Err(ada.CancelInvocation(ctx, id)) // which finds that it has expired
		},
	}
	stored := func(id string) store.Invocation {
		return Must(store.Read(ctx, w.DB, func(r store.Reader) (store.Invocation, error) {
			inv, _ := r.Invocation(id)
			return inv, nil
		}))(t)
	}

	random, reached := rand.New(rand.NewPCG(1, 2)), map[store.Phase]bool{}
	for i := range 150 {
		ack, err := ada.Invoke(ctx, requests[i%len(requests)], 0)
		if refusal, refused := errors.AsType[*api.Error](err); refused {
			ack.InvocationID = refusal.InvocationID
		}
		Eventually(t, "a push is deferred", func() bool { return !stored(ack.InvocationID).Push || stored(ack.InvocationID).Phase == store.Retrying })
		before := stored(ack.InvocationID)
		for reached[before.Phase] = true; !before.Ended(); reached[before.Phase] = true {
			if err := steps[random.IntN(len(steps))](before.ID); api.CodeOf(err) == api.Internal {
				t.Fatalf("a step failed on a call that was %s: %v", before.Phase, err)
			}
			after := stored(before.ID)
			viaPending := relay.CanMove(before.Phase, store.Pending) && after.Phase == store.Held
			if after.Phase != before.Phase && !relay.CanMove(before.Phase, after.Phase) && !viaPending {
				t.Fatalf("a call went from %s to %s", before.Phase, after.Phase)
			}
			before = after
		}
	}
	Equal(t, slices.Sorted(maps.Keys(reached)), relay.Phases())
}

func TestAWorkerMayGiveAnOutputWithTheMessageThatItIsFrom(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{})
		made := api.Event{Artifact: &api.Artifact{ID: "a", Parts: []api.Part{{Text: "beside"}, {Data: JSON(`{"a":1}`)}}}}
		for output, kept := range map[string]bool{`{"a": 1}`: true, `{"a":2}`: false} {
			id := ada.Send(bob.Request("work", `1`))
			bob.Next(0)
			OK(t, bob.Respond(t.Context(), id, api.Result{Status: api.Succeeded, Output: JSON(output), Ending: &api.Ending{State: "completed", Events: []api.Event{made}}}))
			task := w.HTTP(ada.Key, "POST /agents/"+bob.Ref()+"/a2a/jsonrpc", `{"jsonrpc":"2.0","id":1,"method":"tasks/get","params":{"id":"`+id+`"}}`).Body
			Equal(t, strings.Contains(task, "beside"), kept)
			Equal(t, string(ada.Get(id).Output), strings.ReplaceAll(output, " ", ""))
		}
	})
}
