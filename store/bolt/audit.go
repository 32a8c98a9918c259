package bolt

import "github.com/parley-relay/parley/store"

func (t *tx) AppendAudit(entry store.AuditEntry) {
	id := idBytes(entry.ID)
	t.put(auditBucket, id, encode(t, auditFields, &entry))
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

func (t *tx) auditEntries(ids [][]byte) []store.AuditEntry {
	entries := make([]store.AuditEntry, len(ids))
	for i, id := range ids {
		entries[i].ID = idString(id)
		decode(t, auditFields, t.bucket(auditBucket).Get(id), &entries[i])
	}
	return entries
}
