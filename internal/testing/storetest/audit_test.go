package storetest_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/store"
)

// There are enough entries for bbolt to fold its journal, and to start another.
func TestAuditPagesByAccountAndAction(t *testing.T) {
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		db := storetest.NewPlace(t, engine).Open(t)
		ada, bob, eve := store.NewID(), store.NewID(), store.NewID()
		var all []store.AuditEntry
		for range 36 {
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
			{store.AuditQuery{Accounts: []string{bob}, Actions: both, Before: all[2900].ID, Limit: 1200}, all[2901:4101]},
			{store.AuditQuery{Accounts: []string{bob}, Actions: both[1:], Limit: 50}, rare},
			{store.AuditQuery{Accounts: []string{eve}, Actions: both, Before: rare[1].ID, Limit: 50}, rare[2:]},
		} {
			equal(t, view(t, db, func(r store.Reader) []store.AuditEntry { return r.Audit(c.q) }), c.want)
		}
	})
}

// Entries come and are sealed in any order, among payloads, as on several nodes or with a clock that was set back.
func TestUnsealedEntriesMatchAModel(t *testing.T) {
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		db, rng := storetest.NewPlace(t, engine).Open(t), rand.New(rand.NewPCG(3, 4))
		var waiting []string
		for step := range 200 {
			id := idAt(step + rng.IntN(8))
			waiting = slices.Sorted(slices.Values(append(waiting, id)))
			var sealed []string
			if rng.IntN(4) == 0 {
				waiting = slices.DeleteFunc(waiting, func(id string) bool {
					chosen := rng.IntN(3) > 0
					if chosen {
						sealed = append(sealed, id)
					}
					return chosen
				})
			}
			update(t, db, store.Sealing, func(tx store.Tx) {
				tx.PutPayload(idAt(step), []byte("1"))
				tx.AppendAudit(store.AuditEntry{ID: id, At: noon, Action: "a.b"})
				tx.MarkSealed(sealed...)
			})
			view(t, db, func(r store.Reader) bool {
				equal(t, append([]string{}, r.Unsealed(0)...), append([]string{}, waiting...))
				equal(t, append([]string{}, r.Unsealed(2)...), append([]string{}, waiting[:min(2, len(waiting))]...))
				equal(t, len(r.Payloads(id)), 0)
				return true
			})
		}
	})
}
