package storetest_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
	"github.com/parley-relay/parley/store/storetest"
)

func TestInvocationKeepsEveryField(t *testing.T) {
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		db := storetest.NewPlace(t, engine).Open(t)
		id := store.NewID
		full := store.Invocation{
			ID: id(), Target: id(), Caller: id(), CapabilityID: id(), GrantID: id(), Status: api.InProgress,
			Push: true, Deliveries: 2, LeaseID: id(), LeaseSecs: 30, LeaseUntil: noon.Add(1 * time.Second),
			CreatedAt: noon, ClaimedAt: noon.Add(2 * time.Second), EndedAt: noon.Add(3 * time.Second), Deadline: noon.Add(time.Hour),
			Input:  store.Payload{ID: id(), Size: 1, SHA256: []byte{1}},
			Output: store.Payload{ID: id(), Size: 2, SHA256: []byte{2}},
			Salt:   []byte{3}, Detail: store.Detail{ErrorMessage: "a\x00b", RetryAt: noon, Hops: 3},
		}
		bare := store.Invocation{ID: id(), Target: id(), Caller: id(), CapabilityID: id(), Status: api.Rejected, CreatedAt: noon}
		for _, want := range []store.Invocation{full, bare} {
			update(t, db, store.Inbox(want.Target), func(tx store.Tx) { tx.AddInvocation(want) })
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

// Every query of invocations must agree with a plain filter over all of them.
func TestInvocationQueriesMatchAModel(t *testing.T) {
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		db := storetest.NewPlace(t, engine).Open(t)
		rng := rand.New(rand.NewPCG(1, 2))
		agents := []string{store.NewID(), store.NewID(), store.NewID()}
		var model []store.Invocation
		where := func(limit int, keep func(store.Invocation) bool) []string {
			kept := ids(slices.DeleteFunc(slices.Clone(model), func(inv store.Invocation) bool { return !keep(inv) }))
			return kept[:min(limit, len(kept))]
		}
		for step := range 400 {
			update(t, db, store.Authority, func(tx store.Tx) { model = mutate(tx, rng, model, agents, step) })

			target, caller := agents[rng.IntN(3)], agents[rng.IntN(3)]
			now := noon.Add(time.Duration(rng.IntN(400)) * time.Second)
			q := store.HistoryQuery{Targets: []string{target}, Callers: []string{caller}, Statuses: api.Statuses[rng.IntN(6):], Limit: 7}
			if len(model) > 0 && step%2 == 0 {
				q.Before = model[rng.IntN(len(model))].ID
			}
			history := where(1e6, func(inv store.Invocation) bool {
				return (inv.Target == target || inv.Caller == caller) && slices.Contains(q.Statuses, inv.Status) && (q.Before == "" || inv.ID < q.Before)
			})
			slices.Reverse(history)
			view(t, db, func(r store.Reader) bool {
				equal(t, ids(r.History(q)), history[:min(7, len(history))])
				equal(t, ids(r.Ready(target, 3)), where(3, func(inv store.Invocation) bool { return inv.Target == target && inv.Ready() }))
				equal(t, ids(r.Open(target)), where(1e6, func(inv store.Invocation) bool { return inv.Target == target && !inv.Status.Final() }))
				equal(t, ids(r.Due(now, 5)), where(5, func(inv store.Invocation) bool { return store.Passed(inv.DueAt(), now) }))
				equal(t, ids(r.InvocationsAfter(q.Before, 4)), where(4, func(inv store.Invocation) bool { return inv.ID > q.Before }))
				equal(t, r.Backlog(target, caller), len(where(1e6, func(inv store.Invocation) bool {
					return inv.Target == target && inv.Caller == caller && !inv.Status.Final()
				})))
				equal(t, slices.Contains(r.PushTargets(), target),
					len(where(1, func(inv store.Invocation) bool { return inv.Target == target && inv.Push && inv.Ready() })) == 1)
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
			ID: store.NewID(), Target: agents[rng.IntN(3)], Caller: agents[rng.IntN(3)], CapabilityID: agents[0],
			Status: status, Push: rng.IntN(4) == 0, CreatedAt: noon, Deadline: noon.Add(time.Duration(step) * time.Second),
		}
		tx.AddInvocation(inv)
		return append(model, inv)
	}
	i := rng.IntN(len(model))
	inv := &model[i]
	switch {
	case !inv.Status.Final():
		inv.Status, inv.Detail.RetryAt = status, time.Time{}
		if rng.IntN(3) == 0 {
			inv.Detail.RetryAt = inv.Deadline
		}
	case rng.IntN(4) == 0:
		tx.DeleteInvocation(*inv)
		return slices.Delete(model, i, i+1)
	}
	tx.SaveInvocation(*inv)
	return model
}

func ids(invs []store.Invocation) []string {
	ids := []string{}
	for _, inv := range invs {
		ids = append(ids, inv.ID)
	}
	return ids
}

// There are enough entries for bbolt to fold its journal, and to start another.
func TestAuditPagesByAccountAndAction(t *testing.T) {
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		db := storetest.NewPlace(t, engine).Open(t)
		ada, bob, eve := store.NewID(), store.NewID(), store.NewID()
		var all []store.AuditEntry
		for range 20 {
			batch := make([]store.AuditEntry, 1000)
			for i := range batch {
				batch[i] = store.AuditEntry{ID: store.NewID(), At: noon, Action: "a.common", Account: ada, PeerAccount: bob}
			}
			batch[500] = store.AuditEntry{
				ID: batch[500].ID, At: noon, Action: "a.rare", Account: eve, PeerAccount: bob, ActorUser: ada, ActorAgent: bob,
				ResourceID: eve, TargetID: ada, Summary: "é", Digest: []byte{1}, Metadata: map[string]string{"k": "\x00"},
			}
			update(t, db, store.Upkeep, func(tx store.Tx) {
				for _, entry := range batch {
					tx.AppendAudit(entry)
				}
			})
			all = append(all, batch...)
		}
		equal(t, view(t, db, func(r store.Reader) []store.AuditEntry { return r.AuditAfter(all[498].ID, 3) }), all[499:502])

		slices.Reverse(all)
		rare := slices.DeleteFunc(slices.Clone(all), func(e store.AuditEntry) bool { return e.Account != eve })
		both := []store.Action{"a.common", "a.rare"}
		for _, c := range []struct {
			q    store.AuditQuery
			want []store.AuditEntry
		}{
			{store.AuditQuery{Accounts: []string{ada, bob}, Actions: both, Limit: 600}, all[:600]},
			{store.AuditQuery{Accounts: []string{bob}, Actions: both, Before: all[3900].ID, Limit: 200}, all[3901:4101]},
			{store.AuditQuery{Accounts: []string{bob}, Actions: both[1:], Limit: 50}, rare},
			{store.AuditQuery{Accounts: []string{eve}, Actions: both, Before: rare[1].ID, Limit: 50}, rare[2:]},
		} {
			equal(t, view(t, db, func(r store.Reader) []store.AuditEntry { return r.Audit(c.q) }), c.want)
		}
	})
}
