package storetest_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/store"
)

func TestInvocationKeepsEveryField(t *testing.T) {
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		place := storetest.NewPlace(t, engine)
		db, id := place.Open(t), store.NewID
		full := store.Invocation{
			ID: id(), Target: id(), Caller: id(), CapabilityID: id(), GrantID: id(), Phase: store.Asking,
			Push: true, Deliveries: 2, LeaseID: id(), LeaseSecs: 30, Until: noon.Add(1 * time.Second),
			CreatedAt: noon, ClaimedAt: noon.Add(2 * time.Second), EndedAt: noon.Add(3 * time.Second), Deadline: noon.Add(time.Hour),
			Input:  store.Payload{ID: id(), Size: 1, SHA256: []byte{1}},
			Output: store.Payload{ID: id(), Size: 2, SHA256: []byte{2}, MessageSize: 4},
			Salt:   []byte{3}, Detail: store.Detail{ErrorMessage: "a\x00b", CallerDeadline: noon, Hops: 3},
		}
		bare := store.Invocation{ID: id(), Target: id(), Caller: id(), CapabilityID: id(), Phase: store.Refused, CreatedAt: noon}
		for _, want := range []store.Invocation{full, bare} {
			update(t, db, store.Inbox(want.Target), func(tx store.Tx) { tx.AddInvocation(want) })
			equal(t, view(t, db, func(r store.Reader) store.Invocation { inv, _ := r.Invocation(want.ID); return inv }), want)
		}
		equal(t, db.Close(), nil) // so that no cache answers
		db = place.Open(t)
		for _, want := range []store.Invocation{full, bare} {
			equal(t, view(t, db, func(r store.Reader) store.Invocation { inv, _ := r.Invocation(want.ID); return inv }), want)
		}
		for _, absent := range []string{id(), "", "junk\x00"} {
			equal(t, view(t, db, func(r store.Reader) bool { _, found := r.Invocation(absent); return found }), false)
		}
	})
}

func TestPayloadsKeepTheirBytes(t *testing.T) {
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		db := storetest.NewPlace(t, engine).Open(t)
		for _, size := range []int{1, 63 << 10, 63<<10 + 1, 3 << 20} {
			id, body := store.NewID(), make([]byte, size)
			_, _ = rand.NewChaCha8([32]byte{}).Read(body)
			update(t, db, store.Upkeep, func(tx store.Tx) { tx.PutPayload(id, body) })
			equal(t, view(t, db, func(r store.Reader) bool { return bytes.Equal(r.Payloads(id)[id], body) }), true)
			update(t, db, store.Upkeep, func(tx store.Tx) { tx.DeletePayload(id) })
			equal(t, view(t, db, func(r store.Reader) int { return len(r.Payloads(id, "")) }), 0)
		}
	})
}

// Every query of invocations must agree with a plain filter over all of them, through
// failed updates and restarts.
func TestInvocationQueriesMatchAModel(t *testing.T) {
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		place := storetest.NewPlace(t, engine)
		db := place.Open(t)
		rng := rand.New(rand.NewPCG(1, 2))
		everyone := make([]string, 7)
		for i := range everyone {
			everyone[i] = store.NewID()
		}
		agents := []string{everyone[1], everyone[2], everyone[5]} // the rest have no calls
		some := func() []string {
			return slices.DeleteFunc(slices.Clone(everyone), func(string) bool { return rng.IntN(2) == 0 })
		}
		var model []store.Invocation
		where := func(limit int, keep func(store.Invocation) bool) []string {
			kept := ids(slices.DeleteFunc(slices.Clone(model), func(inv store.Invocation) bool { return !keep(inv) }))
			return kept[:min(limit, len(kept))]
		}
		for step := range 400 {
			update(t, db, store.Authority, func(tx store.Tx) { model = mutate(tx, rng, model, agents, step) })
			if step%5 == 0 {
				undo := errors.New("undo")
				equal(t, errors.Is(db.Update(t.Context(), store.Authority, func(tx store.Tx) error {
					mutate(tx, rng, slices.Clone(model), agents, step)
					return undo
				}), undo), true)
			}
			if step%100 == 50 {
				equal(t, db.Close(), nil)
				db = place.Open(t)
			}

			target, caller := agents[rng.IntN(3)], agents[rng.IntN(3)]
			now := noon.Add(time.Duration(rng.IntN(400)) * time.Second)
			q := store.HistoryQuery{Targets: some(), Callers: some(), Statuses: api.Statuses[rng.IntN(6):], Limit: 7}
			if len(model) > 0 && step%2 == 0 {
				q.Before = model[rng.IntN(len(model))].ID
			}
			history := where(1e6, func(inv store.Invocation) bool {
				return (slices.Contains(q.Targets, inv.Target) || slices.Contains(q.Callers, inv.Caller)) &&
					slices.Contains(q.Statuses, inv.Status()) && (q.Before == "" || inv.ID < q.Before)
			})
			slices.Reverse(history)
			view(t, db, func(r store.Reader) bool {
				for _, want := range model[max(0, len(model)-3):] {
					got, _ := r.Invocation(want.ID)
					equal(t, got, want)
				}
				equal(t, ids(r.History(q)), history[:min(7, len(history))])
				equal(t, ids(r.Ready(target, 3)), where(3, func(inv store.Invocation) bool { return inv.Target == target && inv.Phase == store.Pending }))
				equal(t, ids(r.Open(target)), where(1e6, func(inv store.Invocation) bool { return inv.Target == target && !inv.Ended() }))
				equal(t, ids(r.Due(now, 5)), where(5, func(inv store.Invocation) bool { return store.Passed(inv.DueAt(), now) }))
				equal(t, ids(r.InvocationsAfter(q.Before, 4)), where(4, func(inv store.Invocation) bool { return inv.ID > q.Before }))
				equal(t, r.Backlog(target, caller), len(where(1e6, func(inv store.Invocation) bool {
					return inv.Target == target && inv.Caller == caller && !inv.Ended()
				})))
				equal(t, slices.Contains(r.PushTargets(), target),
					len(where(1, func(inv store.Invocation) bool { return inv.Target == target && inv.Push && inv.Phase == store.Pending })) == 1)
				return true
			})
			if t.Failed() {
				t.Fatalf("at step %d", step)
			}
		}
	})
}

func mutate(tx store.Tx, rng *rand.Rand, model []store.Invocation, agents []string, step int) []store.Invocation {
	status := api.Statuses[max(0, rng.IntN(9)-3)]
	if len(model) == 0 || rng.IntN(3) == 0 {
		inv := store.Invocation{
			ID: idAt(step), Target: agents[rng.IntN(3)], Caller: agents[rng.IntN(3)], CapabilityID: agents[0],
			Phase: store.Phase(status), Push: rng.IntN(4) == 0, CreatedAt: noon, Deadline: noon.Add(time.Duration(step) * time.Second),
		}
		tx.AddInvocation(inv)
		return append(model, inv)
	}
	i := rng.IntN(len(model))
	inv := &model[i]
	switch {
	case !inv.Ended():
		inv.Phase, inv.Until = store.Phase(status), time.Time{}
		if rng.IntN(3) == 0 && status == api.Pending {
			inv.Phase, inv.Until = store.Retrying, inv.Deadline
		}
	case rng.IntN(4) == 0:
		tx.DeleteInvocation(*inv)
		return slices.Delete(model, i, i+1)
	}
	tx.SaveInvocation(*inv)
	return model
}

// idAt returns the id of something made so many twentieths of a second after noon.
func idAt(step int) string {
	id := uuid.Must(uuid.NewV7())
	copy(id[:], binary.BigEndian.AppendUint64(nil, uint64(noon.UnixMilli()+50*int64(step)))[2:])
	return id.String()
}

func ids(invs []store.Invocation) []string {
	ids := []string{}
	for _, inv := range invs {
		ids = append(ids, inv.ID)
	}
	return ids
}

// The checker reads before each save, so only an unchecked store sends an insert and its update together.
func TestInvocationCanEndInTheUpdateThatAddsIt(t *testing.T) {
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		db, err := storetest.NewPlace(t, engine).TryOpen(t)
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close() //nolint:errcheck // nothing in it is kept
		agent := store.NewID()
		inv := store.Invocation{ID: store.NewID(), Target: agent, Caller: agent, CapabilityID: agent, Phase: store.Pending, CreatedAt: noon, Deadline: noon}
		update(t, db, store.Inbox(agent), func(tx store.Tx) {
			tx.AddInvocation(inv)
			tx.PutPayload(inv.ID, []byte("1"))
			inv.Phase = store.Rejected
			tx.SaveInvocation(inv)
			tx.DeletePayload(inv.ID)
		})
		equal(t, view(t, db, func(r store.Reader) []any {
			stored, _ := r.Invocation(inv.ID)
			return []any{stored.Status(), r.Backlog(agent, agent), len(r.Payloads(inv.ID))}
		}), []any{api.Rejected, 0, 0})
	})
}

func TestAReadStopsWhenItsContextEnds(t *testing.T) {
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		db, id := storetest.NewPlace(t, engine).Open(t), store.NewID
		inv := store.Invocation{ID: id(), Target: id(), Caller: id(), CapabilityID: id(), Phase: store.Refused, CreatedAt: noon}
		update(t, db, store.Inbox(inv.Target), func(tx store.Tx) { tx.AddInvocation(inv) })
		ctx, cancel := context.WithCancel(t.Context())
		err := db.View(ctx, func(r store.Reader) error {
			equal(t, len(r.InvocationsAfter("", 10)), 1)
			cancel()
			equal(t, len(r.InvocationsAfter("", 10)), 0)
			return nil
		})
		equal(t, errors.Is(err, context.Canceled), true)
	})
}
