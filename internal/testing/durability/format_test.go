package durability

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/internal/testing/testenv"
	"github.com/parley-relay/parley/store"
	"github.com/parley-relay/parley/store/archive"
	"github.com/parley-relay/parley/store/upgrade"
)

// testdata/a3978b0 holds one relay as that commit wrote it, three times over: its bbolt file,
// a dump of the PostgreSQL database that it was migrated to, and a backup. Beside them is what
// that commit answered for each call. They stand for users' data, so never regenerate them.
const release = "a3978b0"

// releasedTables is every table that the release had.
const releasedTables = `
	access_requests accounts acquaintances agents approvals audit_head audit_milestones audit_stragglers
	audit_tiles capabilities card_checks chapter_call_responses chapter_calls chapter_events
	chapter_heard_broadcasts chapter_intents chapter_introductions chapter_invites chapter_matches chapter_members
	chapter_nonces chapter_peers chapter_states chapter_subscriptions chapter_trust_events connections contracts
	credentials friendships grant_secrets grants idempotency_keys identities invites manifests marks members
	nonces notices origins password_resets post_contents post_outcomes posts recalls recent_refusals relistings
	reputation shares sightings sign_ins signing_keys subagents tallies task_webhooks track_records usages users
	webhooks`

func TestReleasedDataOpensWhole(t *testing.T) {
	eachCopy(t, func(t *testing.T, place storetest.Place) {
		checkNothingIsLost(t, place)
		thawed := serveFrozen(t, place)
		thawed.checkAnswers(t)
		thawed.finishOpenCalls(t)
		thawed.checkNewWork(t)
	})
}

func TestReleasedDataHasARowInEveryTable(t *testing.T) {
	_, counts, err := archive.Verify(bytes.NewReader(frozen(t, "backup.gz")))
	OK(t, err)
	for table := range strings.FieldsSeq(releasedTables) {
		if counts[table] == 0 {
			t.Errorf("there is no row in %s", table)
		}
	}
}

// eachCopy runs a test on each engine's own files, and on the backup loaded into each engine.
func eachCopy(t *testing.T, test func(*testing.T, storetest.Place)) {
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		t.Run("stored", func(t *testing.T) {
			place := storetest.NewPlace(t, engine)
			if engine == storetest.Postgres {
				testenv.SQL(t, place.Location, string(unzipped(t, frozen(t, "postgres.sql.gz"))))
			} else {
				OK(t, os.WriteFile(place.Location, unzipped(t, frozen(t, "parley.db.gz")), 0o600))
			}
			test(t, place)
		})
		t.Run("backup", func(t *testing.T) {
			place := storetest.NewPlace(t, engine)
			db := Must(place.TryOpen(t))(t)
			keepOpenCalls := func() error { return nil }
			Must(archive.Restore(t.Context(), db, bytes.NewReader(frozen(t, "backup.gz")), keepOpenCalls))(t)
			OK(t, db.Close())
			test(t, place)
		})
	})
}

func frozen(t *testing.T, name string) []byte {
	return Must(os.ReadFile(filepath.Join("testdata", release, name)))(t)
}

func unzipped(t *testing.T, zipped []byte) []byte {
	return Must(io.ReadAll(Must(gzip.NewReader(bytes.NewReader(zipped)))(t)))(t)
}

// plain decodes JSON into maps and slices. Numbers keep their digits.
func plain(t *testing.T, data []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	OK(t, decoder.Decode(&value))
	return value
}

// backupItems returns a backup's lines between its header and its counts.
func backupItems(t *testing.T, backup []byte) (items []any) {
	for line := range bytes.Lines(unzipped(t, backup)) {
		items = append(items, plain(t, line))
	}
	return items[1 : len(items)-1]
}

func checkNothingIsLost(t *testing.T, place storetest.Place) {
	db := Must(place.TryOpen(t))(t)
	var backup bytes.Buffer
	OK(t, archive.Write(t.Context(), db, &backup))
	OK(t, db.View(t.Context(), func(r store.Reader) error {
		checkIndexes(t, r)
		return nil
	}))
	OK(t, db.Close())
	now := backupItems(t, backup.Bytes())
	for _, then := range backupItems(t, frozen(t, "backup.gz")) {
		if !slices.ContainsFunc(now, func(item any) bool { return keeps(item, then) }) {
			t.Errorf("lost or changed: %v", then)
		}
	}
}

// checkIndexes looks for each call and each entry in the lists that should have it.
func checkIndexes(t *testing.T, r store.Reader) {
	for _, inv := range r.InvocationsAfter("", 1000) {
		Equal(t, slices.ContainsFunc(r.History(store.HistoryQuery{Callers: []string{inv.Caller}, Statuses: []api.Status{inv.Status()}, Limit: 1000}),
			func(listed store.Invocation) bool { return listed.ID == inv.ID }), true)
	}
	for _, entry := range r.AuditAfter("", 1000) {
		Equal(t, slices.ContainsFunc(r.Audit(store.AuditQuery{Accounts: []string{entry.Account}, Actions: []store.Action{entry.Action}, Limit: 1000}),
			func(listed store.AuditEntry) bool { return listed.ID == entry.ID }), entry.Account != "")
	}
}

// keeps reports whether now says all that then did. It may have gained fields.
func keeps(now, then any) bool {
	switch then := then.(type) {
	case map[string]any:
		fields, _ := now.(map[string]any)
		for name, value := range then {
			if !keeps(fields[name], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := now.([]any)
		return slices.EqualFunc(items, then, keeps)
	}
	return now == then
}

// failingStore stops taking updates after so many, as a crash would.
type failingStore struct {
	store.Store
	left atomic.Int32
}

func (s *failingStore) Update(ctx context.Context, scope store.Scope, fn func(store.Tx) error) error {
	if s.left.Add(-1) < 0 {
		return store.ErrUnavailable
	}
	return s.Store.Update(ctx, scope, fn)
}

func TestAnInterruptedUpgradeLosesNothing(t *testing.T) {
	eachCopy(t, func(t *testing.T, place storetest.Place) {
		for _, updates := range []int32{0, 7, 20} {
			db := &failingStore{Store: Must(place.TryOpen(t))(t)}
			db.left.Store(updates)
			Equal(t, errors.Is(upgrade.Run(t.Context(), db), store.ErrUnavailable), true)
			OK(t, db.Close())
		}
		thawed := serveFrozen(t, place)
		thawed.checkAnswers(t)
		thawed.finishOpenCalls(t)
	})
}
