package bolt

import (
	"bytes"
	"slices"

	"go.etcd.io/bbolt"
)

// upgradeFormat1 converts a file to format 2, in the transaction that opens it.
func (t *tx) upgradeFormat1() {
	t.nestTables()
	t.moveAuditToLog()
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

func (t *tx) moveAuditToLog() {
	const auditBucket = "audit"
	var last []byte
	for id, entry := range t.scan(auditBucket, nil, nil, false) {
		t.put(logBucket, id, entry)
		last = id
	}
	t.put(metaBucket, sealedKey, last)
	t.dropBucket(auditBucket)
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
