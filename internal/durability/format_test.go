package durability

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	. "github.com/parley-relay/parley/internal/relaytest"
	"github.com/parley-relay/parley/internal/testenv"
	"github.com/parley-relay/parley/store"
	"github.com/parley-relay/parley/store/archive"
	"github.com/parley-relay/parley/store/storetest"
)

// testdata/format1 holds one relay's data three times: its bbolt file, a dump of its PostgreSQL
// database, and a backup. testdata/format2 has the bbolt file as it is laid out now, after one
// more call. They stand for users' data, so never regenerate them.
const format1MasterKey = "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="

var frozenStores = map[storetest.Engine]map[string]func(t *testing.T, location string){
	storetest.Postgres: {"format 1": func(t *testing.T, url string) {
		testenv.SQL(t, url, string(unzipped(t, frozen(t, "format1/postgres.sql.gz"))))
	}},
	storetest.Bolt: {
		"format 1": func(t *testing.T, path string) { thaw(t, "format1/parley.db.gz", path) },
		"format 2": func(t *testing.T, path string) { thaw(t, "format2/parley.db.gz", path) },
		"format 1, folded": func(t *testing.T, path string) {
			thaw(t, "format1/parley.db.gz", path)
			db := Must(bbolt.Open(path, 0o600, nil))(t)
			OK(t, errors.Join(db.Update(foldFormat1), db.Close()))
		},
	},
}

func thaw(t *testing.T, name, path string) {
	OK(t, os.WriteFile(path, unzipped(t, frozen(t, name)), 0o600))
}

// foldFormat1 does what a relay did once its journal was long: each posting became a key of history.
func foldFormat1(tx *bbolt.Tx) (err error) {
	for c := tx.Bucket([]byte("journal")).Cursor(); err == nil; err = c.Delete() {
		key, postings := c.First()
		if key == nil {
			break
		}
		for posting := range slices.Chunk(postings, 36) {
			if err := tx.Bucket([]byte("history")).Put(posting, nil); err != nil {
				return err
			}
		}
	}
	return err
}

func TestEveryFormatOpensWhole(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs the real binary, which the race detector does not see into")
	}
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		for name, fill := range frozenStores[engine] {
			t.Run(name, func(t *testing.T) {
				place := storetest.NewPlace(t, engine)
				fill(t, place.Location)
				checkNothingIsLost(t, place)
				checkItStillServes(t, place)
			})
		}
		t.Run("backup", func(t *testing.T) {
			place := storetest.NewPlace(t, engine)
			db := Must(place.TryOpen(t))(t)
			Must(archive.Restore(t.Context(), db, bytes.NewReader(frozen(t, "format1/backup.gz")), func() error { return nil }))(t)
			OK(t, db.Close())
			checkNothingIsLost(t, place)
			checkItStillServes(t, place)
		})
	})
}

func frozen(t *testing.T, name string) []byte {
	return Must(os.ReadFile(filepath.Join("testdata", name)))(t)
}

func unzipped(t *testing.T, zipped []byte) []byte {
	return Must(io.ReadAll(Must(gzip.NewReader(bytes.NewReader(zipped)))(t)))(t)
}

// backupItems returns a backup's lines between its header and its counts, as plain JSON values.
func backupItems(t *testing.T, backup []byte) (items []any) {
	for line := range bytes.Lines(unzipped(t, backup)) {
		var item any
		OK(t, json.Unmarshal(line, &item))
		items = append(items, item)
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
	for _, then := range backupItems(t, frozen(t, "format1/backup.gz")) {
		if !slices.ContainsFunc(now, func(item any) bool { return keeps(item, then) }) {
			t.Errorf("lost or changed: %v", then)
		}
	}
}

// checkIndexes looks for each call and each entry in the lists that should have it.
func checkIndexes(t *testing.T, r store.Reader) {
	for _, inv := range r.InvocationsAfter("", 1000) {
		Equal(t, slices.ContainsFunc(r.History(store.HistoryQuery{Callers: []string{inv.Caller}, Statuses: []api.Status{inv.Status}, Limit: 1000}),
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

// checkItStillServes uses what a backup does not show: the indexes, the password hash and the sealed keys.
func checkItStillServes(t *testing.T, place storetest.Place) {
	storage := []string{"--data", filepath.Dir(place.Location)}
	if place.Engine == storetest.Postgres {
		storage = []string{"--database-url", place.Location}
	}
	cmd := exec.Command(testenv.Parley(t), append([]string{"serve", "--listen", "127.0.0.1:0"}, storage...)...)
	cmd.Env = []string{"PARLEY_MASTER_KEY=" + format1MasterKey}
	relay := Must(testenv.Serve(cmd, t.Output()))(t)
	defer func() { _ = relay.Stop(os.Kill) }()

	ctx := t.Context()
	ada := client.New(relay.URL, Must(client.New(relay.URL, "").LogIn(ctx, api.LoginRequest{Email: "ada@example.com", Password: "correct horse"}))(t).Token)
	req := api.InvokeRequest{From: "caller", Agent: "ada/laptop", Capability: "shout", Input: JSON(`"hello"`), IdempotencyKey: "first"}
	Equal(t, string(Must(ada.Call(ctx, req))(t)), `"HELLO"`)
	req.IdempotencyKey = "new"
	fresh := Must(ada.Invoke(ctx, req, 0))(t)
	claimed := Must(ada.Claim(ctx, api.ClaimRequest{Agent: "laptop"}))(t)
	Equal(t, slices.ContainsFunc(claimed, func(call api.Invocation) bool { return call.ID == fresh.InvocationID }), true)
	req.Capability, req.IdempotencyKey = "revoked", ""
	Refused(t, Err(ada.Invoke(ctx, req, 0)), api.GrantRevoked)
}
