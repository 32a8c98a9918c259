package bolt

import (
	"bytes"
	"slices"

	"go.etcd.io/bbolt"
)

const format1Audit = "audit"

// upgradeFormat1 converts a file to format 2, but for what [moveAuditToLog] then does.
func (t *tx) upgradeFormat1() {
	t.nestTables()
	last, _ := t.bucket(format1Audit).Cursor().Last()
	t.put(metaBucket, sealedKey, last)
	t.splitOpenIndex()
	t.packHistory()
}

func (t *tx) nestTables() {
	var tables [][]byte
	t.fail(t.btx.ForEach(func(name []byte, _ *bbolt.Bucket) error {
		if isTable(string(name)) {
			tables = append(tables, name)
		}
		return nil
	}))
	for _, name := range tables {
		t.fail(t.btx.MoveBucket(name, nil, t.bucket(tablesBucket)))
	}
}

// moveAuditToLog empties format 1's bucket of entries, if that is still there. Each entry
// dirties a page of payloads, which is held in memory, so it takes many commits.
func moveAuditToLog(db *bbolt.DB) (err error) {
	const batch = 500
	for more := true; more && err == nil; {
		err = db.View(func(btx *bbolt.Tx) error {
			more = btx.Bucket([]byte(format1Audit)) != nil
			return nil
		})
		if more && err == nil {
			err = db.Update(func(btx *bbolt.Tx) error {
				t := &tx{btx: btx}
				ids := firstIDs(t.keys(format1Audit, nil, nil), batch)
				for _, id := range ids {
					t.put(logBucket, id, t.bucket(format1Audit).Get(id))
					t.delete(format1Audit, id)
				}
				if len(ids) < batch {
					t.dropBucket(format1Audit)
				}
				return t.err
			})
		}
	}
	return err
}

// splitOpenIndex takes what is still stored from a bucket that had the whole index, and every unsealed id.
func (t *tx) splitOpenIndex() {
	for id := range t.keys(openBucket, []byte("u"), nil) {
		t.put(unsealedBucket, id, nil)
	}
	open := firstIDs(t.keys(openBucket, []byte("d"), nil), 0)
	slices.SortFunc(open, bytes.Compare) // out of order, each put would shift the others
	t.emptyBucket(openBucket)
	for _, id := range open {
		t.put(openBucket, id, nil)
	}
}

// packHistory makes runs of lists that had a key for each id.
func (t *tx) packHistory() {
	for posting := range t.keys(historyBucket, nil, nil) {
		t.postings = append(t.postings, posting...)
	}
	t.emptyBucket(historyBucket)
	t.fold()
}
