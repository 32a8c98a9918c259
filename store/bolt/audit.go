package bolt

import (
	"bytes"
	"iter"
	"slices"

	"github.com/parley-relay/parley/store"
)

// Entries are nearly always written and sealed in the order of their ids, so a mark stands
// for most of the queue: all above it are unsealed. The exceptions below it have a bucket.
var sealedKey = []byte("sealed")

func (t *tx) sealedUpTo() []byte { return t.bucket(metaBucket).Get(sealedKey) }

func (t *tx) AppendAudit(entry store.AuditEntry) {
	id, c := idBytes(entry.ID), newWriter()
	auditFields(&c, &entry)
	t.fail(c.err)
	t.put(logBucket, id, c.buf)
	if bytes.Compare(id, t.sealedUpTo()) <= 0 {
		t.put(unsealedBucket, id, nil)
	}
	for _, account := range [...]string{entry.Account, entry.PeerAccount} {
		if account != "" {
			t.post(historyList(account, string(entry.Action)), id)
		}
	}
}

// entriesAfter yields the ids of the entries past one, which the log keeps among the payloads.
func (t *tx) entriesAfter(id []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for key := range t.keys(logBucket, id) {
			if len(key) == idSize && !yield(key) {
				return
			}
		}
	}
}

func (t *tx) Audit(q store.AuditQuery) []store.AuditEntry {
	facets := make([]string, len(q.Actions))
	for i, action := range q.Actions {
		facets[i] = string(action)
	}
	page := newest{before: idBytes(q.Before), limit: q.Limit}
	t.collectHistory(&page, sortedIDs(q.Accounts), facets)
	return t.auditEntries(page.ids)
}

func (t *tx) AuditAfter(id string, limit int) []store.AuditEntry {
	return t.auditEntries(firstIDs(t.entriesAfter(idBytes(id)), limit))
}

func (t *tx) AuditEntries(ids ...string) map[string]store.AuditEntry {
	entries, log := make(map[string]store.AuditEntry, len(ids)), t.bucket(logBucket).Cursor()
	for _, id := range ids {
		if key, data := log.Seek(idBytes(id)); key != nil && bytes.Equal(key, idBytes(id)) {
			entries[id] = t.auditEntry(id, data)
		}
	}
	return entries
}

func (t *tx) Unsealed(limit int) []string {
	waiting := append(firstIDs(t.keys(unsealedBucket, nil), limit), firstIDs(t.entriesAfter(t.sealedUpTo()), limit)...)
	var ids []string
	for _, id := range firstIDs(slices.Values(waiting), limit) {
		ids = append(ids, idString(id))
	}
	return ids
}

func (t *tx) MarkSealed(ids ...string) {
	from := t.sealedUpTo()
	sealed, upTo := make(map[string]bool, len(ids)), from
	for _, text := range ids {
		id := idBytes(text)
		sealed[string(id)] = true
		if bytes.Compare(id, from) <= 0 {
			t.delete(unsealedBucket, id)
		} else if bytes.Compare(id, upTo) > 0 {
			upTo = id
		}
	}
	if bytes.Equal(upTo, from) {
		return
	}
	for id := range t.entriesAfter(from) {
		if bytes.Compare(id, upTo) >= 0 {
			break
		}
		if !sealed[string(id)] {
			t.put(unsealedBucket, id, nil)
		}
	}
	t.put(metaBucket, sealedKey, upTo)
}

func (t *tx) auditEntries(ids [][]byte) []store.AuditEntry {
	entries := make([]store.AuditEntry, len(ids))
	for i, id := range ids {
		entries[i] = t.auditEntry(idString(id), t.bucket(logBucket).Get(id))
	}
	return entries
}

func (t *tx) auditEntry(id string, data []byte) store.AuditEntry {
	entry, c := store.AuditEntry{ID: id}, codec{buf: data, reading: true}
	auditFields(&c, &entry)
	t.fail(c.err)
	return entry
}
