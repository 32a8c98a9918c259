package audit_test

import (
	"bytes"
	"context"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/proof/audit"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
	"github.com/parley-relay/parley/store/archive"
)

var noted = store.NewAction("test.note")

func newIDs(n int) (ids []string) {
	for range n {
		ids = append(ids, store.NewID())
	}
	return ids
}

func appendEntries(ctx context.Context, db store.Store, account string, ids []string) error {
	return db.Update(ctx, store.Upkeep, func(tx store.Tx) error {
		for _, id := range ids {
			tx.AppendAudit(store.AuditEntry{
				ID: id, At: time.Unix(1e9, 1000), Action: noted, Account: account, Summary: "é → <\"\u2028>", Metadata: map[string]string{"b": "\x00", "a": "1"},
			})
		}
		return nil
	})
}

func problems(w *World) (all []string) {
	for check := (api.AuditCheck{Size: 1}); check.To < check.Size; all = append(all, check.Problems...) {
		check = Must(w.Admin.CheckAudit(w.T.Context(), api.AuditCheckRequest{From: check.To}))(w.T)
	}
	return all
}

func TestEntriesOutOfOrderAreEachSealedOnce(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		start := sealed(w)
		ids := newIDs(900)
		rand.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
		var nodes sync.WaitGroup
		for i, node := range []*Node{w.Node, w.SecondNode()} {
			nodes.Go(func() {
				log := audit.New(node.Server.Registry)
				for batch := range slices.Chunk(ids[i*450:][:450], 30) {
					if err := appendEntries(t.Context(), node.DB, w.Admin.Account.AccountID, batch); err != nil || log.Seal(t.Context()) != nil {
						t.Error("appending or sealing failed", err)
					}
				}
			})
		}
		nodes.Wait()

		end := sealed(w)
		Equal(t, end.Size, start.Size+900)
		OK(t, checkGrowth(w, start, end))
		Equal(t, problems(w), nil)

		// The same entries, in tlog's own plain storage, give the same root.
		_, entries, err := export(w, w.Admin, 400)
		OK(t, err)
		slices.SortFunc(entries, func(a, b api.Inclusion) int { return int(a.Index - b.Index) })
		var plain []tlog.Hash
		reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
			for _, index := range indexes {
				hashes = append(hashes, plain[index])
			}
			return hashes, nil
		})
		for i, in := range entries {
			plain = append(plain, Must(tlog.StoredHashes(int64(i), Must(signed.Canonical(in.Entry))(t), reader))(t)...)
		}
		root := Must(tlog.TreeHash(int64(len(entries)), reader))(t)
		Equal(t, root[:], end.Root)
	})
}

func TestTreeGrowsPastASecondLevelOfTiles(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	start := sealed(w)
	OK(t, appendEntries(t.Context(), w.DB, "", newIDs(1<<(2*store.TileHeight))))
	w.NewOwner("ada")
	OK(t, checkGrowth(w, start, sealed(w)))
	Equal(t, problems(w), nil)
	_, _, err := export(w, w.Admin, 0)
	OK(t, err)
}

// Stored trees hold the hashes of this encoding, so it can never change.
func TestLeafEncodingIsFixed(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		const id = "00000000-0000-7000-8000-000000000001"
		account := w.Admin.Account.AccountID
		OK(t, appendEntries(t.Context(), w.DB, account, []string{id}))
		_, entries, err := export(w, w.Admin, 0)
		OK(t, err)
		Equal(t, string(entries[len(entries)-1].Entry), `{"account_id":"`+account+`","action":"test.note","created_at":"2001-09-09T01:46:40.000001Z",`+
			`"id":"`+id+`","metadata":{"a":"1","b":"\u0000"},"summary":"é → <\"`+"\u2028"+`>"}`)
	})
}

type countingStore struct {
	store.Store
	updates int
}

func (s *countingStore) Update(ctx context.Context, scope store.Scope, fn func(store.Tx) error) error {
	s.updates++
	return s.Store.Update(ctx, scope, fn)
}

// logOn returns a log with the relay's keys, over a store that no sealer is running on.
func logOn(w *World, db store.Store) *audit.Log {
	config := w.Server.Registry.Config
	config.DB = db
	return audit.New(registry.New(config))
}

func TestIdleLogWritesNothing(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		before := sealed(w)
		db := &countingStore{Store: w.DB}
		w.Clock.Advance(time.Hour)
		OK(t, logOn(w, db).Seal(t.Context()))
		Equal(t, []any{db.updates, sealed(w)}, []any{0, before})
	})
}

func TestTreeSurvivesBackupAndMigration(t *testing.T) {
	t.Parallel()
	w, ctx := New(t, storetest.Bolt), t.Context()
	late := newIDs(5)
	OK(t, appendEntries(ctx, w.DB, "", newIDs(300)))
	before, keys := sealed(w), keysOf(w)
	w.Stop()
	source := w.Place.Open(t)
	OK(t, appendEntries(ctx, source, "", late))

	migrated, restored := storetest.NewPlace(t, storetest.Postgres).Open(t), storetest.NewPlace(t, storetest.Bolt).Open(t)
	Must(archive.Copy(ctx, migrated, source))(t)
	var backup bytes.Buffer
	OK(t, archive.Write(ctx, migrated, &backup))
	Must(archive.Restore(ctx, restored, &backup, func() error { return nil }))(t)

	var roots [][]byte
	for _, db := range []store.Store{source, migrated, restored} {
		log := logOn(w, db)
		Equal(t, Must(keys.Checkpoint(Must(log.Checkpoint(ctx))(t)))(t), before)
		OK(t, log.Seal(ctx))
		after := Must(keys.Checkpoint(Must(log.Checkpoint(ctx))(t)))(t)
		Equal(t, after.Size, before.Size+5)
		OK(t, audit.CheckGrowth(before, after, func(req api.ConsistencyRequest) (api.Consistency, error) { return log.Consistency(ctx, req) }))
		roots = append(roots, after.Root)
	}
	Equal(t, roots[1:], roots[:2])
}

func TestExportHoldsOnlyOwnEntries(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := w.Friends("ada", "bob")
		eve := w.NewAgent("eve")
		bob.Allow(ada, "work")
		id := ada.Send(bob.Request("work", `{"secret":"swordfish"}`))

		pages, entries, err := export(w, ada.Owner, 2)
		OK(t, err)
		Equal(t, len(entries), len(Must(ada.Owner.Audit(t.Context(), api.AuditFilter{}))(t).Events))
		text := string(wire.MustMarshal(pages))
		Contains(t, text, id)
		Lacks(t, text, eve.ID, eve.Owner.Account.AccountID, "swordfish", bob.Key[:9])

		Refused(t, Err(ada.ExportAudit(t.Context(), api.ExportRequest{})), api.Forbidden)
		Refused(t, Err(eve.Owner.ExportAudit(t.Context(), api.ExportRequest{Account: "ada"})), api.NotFound)
		Refused(t, Err(ada.Owner.ExportAudit(t.Context(), api.ExportRequest{Cursor: "x"})), api.InvalidRequest)
		Refused(t, Err(ada.Owner.CheckAudit(t.Context(), api.AuditCheckRequest{})), api.Forbidden)
		Refused(t, Err(ada.Consistency(t.Context(), api.ConsistencyRequest{From: 1, To: 1 << 62})), api.InvalidRequest)
	})
}

func TestAlteredExportFails(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	ada, _ := w.Friends("ada", "bob")
	pages, _, err := export(w, ada.Owner, 2)
	OK(t, err)
	for name, alter := range map[string]func(*api.AuditExport){
		"edited": func(p *api.AuditExport) {
			p.Entries[0].Entry = bytes.Replace(p.Entries[0].Entry, []byte("20"), []byte("19"), 1)
		},
		"dropped":   func(p *api.AuditExport) { p.Entries = p.Entries[1:] },
		"reordered": func(p *api.AuditExport) { slices.Reverse(p.Entries) },
		"cut short": func(p *api.AuditExport) { p.NextCursor = "" },
	} {
		var page api.AuditExport
		OK(t, json.Unmarshal(pages[0], &page))
		alter(&page)
		checker := audit.ExportChecker{Keys: keysOf(w)}
		if _, _, err := checker.Next(wire.MustMarshal(page)); err == nil {
			t.Errorf("a page verified though %s", name)
		}
	}
	checker := audit.ExportChecker{Keys: keysOf(w)}
	_, _, err = checker.Next(pages[1])
	fails(t, err, "missing")
	_, _, err = checker.Next(pages[0])
	OK(t, err)
	_, _, err = checker.Next(pages[2])
	fails(t, err, "missing")
	Equal(t, checker.Done(), false)
}

func TestAlteredDatabaseIsDetected(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Postgres)
	ids := newIDs(4)
	OK(t, appendEntries(t.Context(), w.DB, w.Admin.Account.AccountID, ids))
	sealed(w)
	conn := Must(pgx.Connect(t.Context(), w.Place.Location))(t)
	defer conn.Close(t.Context()) //nolint:errcheck // the test is over

	Must(conn.Exec(t.Context(), "DELETE FROM audit WHERE id = $1", ids[0]))(t)
	Must(conn.Exec(t.Context(), "UPDATE audit SET summary = 'nothing happened' WHERE id = $1", ids[1]))(t)
	_, _, err := export(w, w.Admin, 0)
	fails(t, err, ids[1], "not the one that was sealed")

	editTile(w, func(tile *store.Tile) {
		a, b := uuid.MustParse(ids[2]), uuid.MustParse(ids[3])
		tile.Entries = bytes.Replace(tile.Entries, slices.Concat(a[:], b[:]), slices.Concat(b[:], a[:]), 1)
	})
	Contains(t, strings.Join(problems(w), "\n"), ids[0]+") was removed", ids[1]+") was changed", ids[2]+") was changed or moved", ids[3])

	editTile(w, func(tile *store.Tile) { tile.Hashes[0]++ })
	Contains(t, problems(w)[0], "do not lead to the checkpoint's root")
	OK(t, appendEntries(t.Context(), w.DB, "", newIDs(1)))
	fails(t, logOn(w, w.DB).Seal(t.Context()), "does not match its last checkpoint")
}

func editTile(w *World, edit func(*store.Tile)) {
	OK(w.T, w.DB.Update(w.T.Context(), store.Sealing, func(tx store.Tx) error {
		tile := store.Tiles.Ref(tx, store.TileKey(0, 0))
		edit(&tile)
		store.Tiles.Put(tx, tile)
		return nil
	}))
}

func TestRewrittenHistoryIsDetected(t *testing.T) {
	t.Parallel()
	w, other := New(t, storetest.Bolt), New(t, storetest.Bolt)
	seen := sealed(w)
	fails(t, checkGrowth(other, seen, sealed(other)), "rewritten")
	other.NewOwner("ada")
	fails(t, checkGrowth(other, seen, sealed(other)), "rewritten")
	fails(t, checkGrowth(w, sealed(other), seen), "shrunk")
}
