package bolt

import "github.com/parley-relay/parley/store"

// unsealed begins the keys, in the open bucket, of the entries that wait to be sealed.
// Every call rewrites that bucket anyway, so the queue costs a commit at most a page more.
var unsealed = []byte{'u'}

func (t *tx) AppendAudit(entry store.AuditEntry) {
	id := idBytes(entry.ID)
	t.put(auditBucket, id, encode(t, auditFields, &entry))
	t.put(openBucket, concat(unsealed, id), nil)
	for _, account := range [...]string{entry.Account, entry.PeerAccount} {
		if account != "" {
			t.post(historyList(account, string(entry.Action)), id)
		}
	}
}

func (t *tx) Audit(q store.AuditQuery) []store.AuditEntry {
	var lists [][]byte
	for _, account := range q.Accounts {
		for _, action := range q.Actions {
			lists = append(lists, historyList(account, string(action)))
		}
	}
	page := newest{before: idBytes(q.Before), limit: q.Limit}
	t.collectHistory(&page, lists)
	return t.auditEntries(page.ids)
}

func (t *tx) AuditAfter(id string, limit int) []store.AuditEntry {
	return t.auditEntries(t.ids(auditBucket, nil, idBytes(id), limit))
}

func (t *tx) AuditEntries(ids ...string) map[string]store.AuditEntry {
	entries := make(map[string]store.AuditEntry, len(ids))
	for _, id := range ids {
		if data := t.bucket(auditBucket).Get(idBytes(id)); data != nil {
			entry := store.AuditEntry{ID: id}
			decode(t, auditFields, data, &entry)
			entries[id] = entry
		}
	}
	return entries
}

func (t *tx) Unsealed(limit int) []string {
	var ids []string
	for _, id := range t.ids(openBucket, unsealed, nil, limit) {
		ids = append(ids, idString(id))
	}
	return ids
}

func (t *tx) MarkSealed(ids ...string) {
	for _, id := range ids {
		t.delete(openBucket, concat(unsealed, idBytes(id)))
	}
}

func (t *tx) auditEntries(ids [][]byte) []store.AuditEntry {
	entries := make([]store.AuditEntry, len(ids))
	for i, id := range ids {
		entries[i].ID = idString(id)
		decode(t, auditFields, t.bucket(auditBucket).Get(id), &entries[i])
	}
	return entries
}
