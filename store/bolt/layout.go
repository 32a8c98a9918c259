package bolt

import (
	"errors"
	"strconv"

	"go.etcd.io/bbolt"

	"github.com/parley-relay/parley/store"
)

// A commit writes each page on the path to each key that it changes, and its sync takes
// longer for every one. So a call touches few buckets, and the file's root is one page.
const (
	metaBucket        = "meta"
	tablesBucket      = "tables"      // a bucket for each declared table and index
	invocationsBucket = "invocations" // id → row
	openBucket        = "open"        // the ids of unfinished calls; see open.go
	unsealedBucket    = "unsealed"    // see audit.go
	historyBucket     = "history"     // see history.go
	journalBucket     = "journal"

	// logBucket has what is written once: audit entries by id, and payloads by id and
	// chunk number. The entries fill the gaps that payloads leave in a page.
	logBucket = "payloads"
)

// format is the version of the file's layout.
const format = 3

var formatKey = []byte("format")

// prepare checks the format and adds what is missing. It writes only then, so a
// relay on a full disk can still start and be read.
func prepare(db *bbolt.DB) error {
	btx, err := db.Begin(true)
	if err != nil {
		return err
	}
	defer btx.Rollback() //nolint:errcheck // it fails only after a commit

	t, found := &tx{btx: btx}, format
	if !t.ensureBucket(metaBucket) {
		found, _ = strconv.Atoi(string(t.bucket(metaBucket).Get(formatKey)))
	}
	if err := store.CheckFormat(found, format); err != nil {
		return err
	}
	if found == 1 {
		return errors.New("the file has format 1, which no release wrote")
	}
	for _, name := range []string{tablesBucket, invocationsBucket, openBucket, unsealedBucket, historyBucket, journalBucket, logBucket} {
		t.ensureBucket(name)
	}
	for _, kind := range store.Kinds() {
		t.ensureTable(kind)
	}
	if t.err != nil || (t.writes == 0 && found == format) {
		return t.err
	}
	t.put(metaBucket, formatKey, []byte(strconv.Itoa(format)))
	if t.err != nil {
		return t.err
	}
	return btx.Commit()
}
