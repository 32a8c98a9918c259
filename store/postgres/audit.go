package postgres

import (
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/parley-relay/parley/store"
)

const (
	auditColumns = "id, at, action, actor_user, actor_agent, account, peer_account, resource_id, target_id, summary, digest, metadata"
	selectAudit  = "SELECT " + auditColumns + " FROM audit"
)

// auditFields matches auditColumns, up to metadata.
func auditFields(e *store.AuditEntry) []any {
	return []any{
		id(&e.ID), at(&e.At), (*string)(&e.Action), id(&e.ActorUser), id(&e.ActorAgent),
		id(&e.Account), id(&e.PeerAccount), id(&e.ResourceID), id(&e.TargetID), &e.Summary, &e.Digest,
	}
}

func scanAudit(row pgx.CollectableRow) (e store.AuditEntry, err error) {
	err = row.Scan(append(auditFields(&e), &jsonColumn{&e.Metadata})...)
	return e, err
}

var (
	insertAudit = "WITH queued AS (INSERT INTO audit_unsealed " + fromArrays("uuid") + ") INSERT INTO audit (" + auditColumns + ") " +
		fromArrays("uuid timestamptz text uuid uuid uuid uuid uuid uuid text bytea json")
	selectTrail = newestRows(selectAudit,
		newestOf("audit", "account", "$1", "action"), newestOf("audit", "peer_account", "$1", "action"))
)

func (t *tx) AppendAudit(e store.AuditEntry) {
	t.add(&t.batch.entries, append(auditFields(&e), jsonOrNull(e.Metadata, len(e.Metadata) == 0))...)
}

func (r *reader) Audit(q store.AuditQuery) []store.AuditEntry {
	return all(r, scanAudit, selectTrail, q.Accounts, q.Actions, beforeOrHighest(q.Before), q.Limit)
}

func (r *reader) AuditAfter(after string, limit int) []store.AuditEntry {
	return all(r, scanAudit, selectAudit+" WHERE id > $1 ORDER BY id LIMIT $2", afterOrLowest(after), limit)
}

func (r *reader) AuditEntries(ids ...string) map[string]store.AuditEntry {
	entries := make(map[string]store.AuditEntry, len(ids))
	for _, e := range all(r, scanAudit, selectAudit+" WHERE id = ANY ($1)", idArray(ids)) {
		entries[e.ID] = e
	}
	return entries
}

func (r *reader) Unsealed(limit int) []string {
	return all(r, func(row pgx.CollectableRow) (entryID string, err error) {
		err = row.Scan(id(&entryID))
		return entryID, err
	}, "SELECT id FROM audit_unsealed ORDER BY id LIMIT $1", zeronull.Int8(limit))
}

func (t *tx) MarkSealed(ids ...string) {
	if len(ids) > 0 {
		t.exec("DELETE FROM audit_unsealed WHERE id = ANY ($1)", idArray(ids))
	}
}

func idArray(ids []string) []*idColumn {
	array := make([]*idColumn, len(ids))
	for i := range ids {
		array[i] = id(&ids[i])
	}
	return array
}
