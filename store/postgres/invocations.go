package postgres

import (
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

const (
	columnList = `id, target, caller, capability_id, grant_id, %s, push, deliveries,
		lease_id, lease_secs, lease_until, created_at, claimed_at, ended_at, deadline,
		input_id, input_size, input_sha256, output_id, output_size, output_sha256, salt,
		input_message_size, output_message_size, details`

	writtenTypes = `uuid uuid uuid uuid uuid text bool int4 uuid int4 timestamptz timestamptz timestamptz timestamptz timestamptz
		uuid int4 bytea uuid int4 bytea bytea int4 int4 json text bool timestamptz`
)

var (
	// The last three are derived from the call, for the indexes.
	writtenColumns = fmt.Sprintf(columnList, "phase") + ", status, ready, due_at"
	// A row of format 1 has no phase until it is next saved.
	selectInvocations = "SELECT " + fmt.Sprintf(columnList, "COALESCE(phase, status)") + " FROM invocations"
)

// invocationFields matches columnList, up to details.
func invocationFields(inv *store.Invocation) []any {
	return []any{
		id(&inv.ID), id(&inv.Target), id(&inv.Caller), id(&inv.CapabilityID), id(&inv.GrantID),
		(*string)(&inv.Phase), &inv.Push, &inv.Deliveries,
		id(&inv.LeaseID), &inv.LeaseSecs, at(&inv.Until),
		at(&inv.CreatedAt), at(&inv.ClaimedAt), at(&inv.EndedAt), at(&inv.Deadline),
		id(&inv.Input.ID), &inv.Input.Size, &inv.Input.SHA256,
		id(&inv.Output.ID), &inv.Output.Size, &inv.Output.SHA256, &inv.Salt,
		&inv.Input.MessageSize, &inv.Output.MessageSize,
	}
}

func scanInvocation(row pgx.CollectableRow) (inv store.Invocation, err error) {
	err = row.Scan(append(invocationFields(&inv), &jsonColumn{&inv.Detail})...)
	return inv, err
}

func invocationArgs(inv store.Invocation) []any {
	due := inv.DueAt()
	return append(invocationFields(&inv), jsonOrNull(inv.Detail, inv.Detail == store.Detail{}), string(inv.Status()), inv.Phase == store.Pending, at(&due))
}

var (
	insertInvocations = "WITH added AS (INSERT INTO invocations (" + writtenColumns + ") " + fromArrays(writtenTypes) + ` RETURNING target, caller, due_at)
		INSERT INTO backlogs SELECT target, caller, count(*) FROM added WHERE due_at IS NOT NULL GROUP BY target, caller
		ON CONFLICT (target, caller) DO UPDATE SET calls = backlogs.calls + excluded.calls`
	updateInvocation = "UPDATE invocations SET (" + writtenColumns + ") = (" + placeholders(writtenColumns) + ") WHERE id = $1"
	endInvocation    = `WITH counted AS (UPDATE backlogs SET calls = calls - 1 WHERE target = $2 AND caller = $3
		AND (SELECT due_at IS NOT NULL FROM invocations WHERE id = $1)) ` + updateInvocation
	selectHistory = newestRows(selectInvocations,
		newestOf("invocations", "target", "$1", "status"), newestOf("invocations", "caller", "$5", "status"))
)

func (r *reader) Invocation(invocationID string) (store.Invocation, bool) {
	return one(r, scanInvocation, selectInvocations+" WHERE id = $1", id(&invocationID))
}

func (r *reader) History(q store.HistoryQuery) []store.Invocation {
	return all(r, scanInvocation, selectHistory, q.Targets, q.Statuses, beforeOrHighest(q.Before), q.Limit, q.Callers)
}

func (r *reader) Ready(target string, limit int) []store.Invocation {
	return all(r, scanInvocation, selectInvocations+" WHERE ready AND target BETWEEN $1 AND $1 ORDER BY target, id LIMIT $2", id(&target), limit)
}

func (r *reader) Open(target string) []store.Invocation {
	return all(r, scanInvocation,
		"WITH open AS MATERIALIZED ("+selectInvocations+" WHERE target = $1 AND status = ANY ($2)) SELECT * FROM open ORDER BY id",
		id(&target), []api.Status{api.Pending, api.InProgress})
}

func (r *reader) Backlog(target, caller string) int {
	calls, _ := one(r, pgx.RowTo[int], "SELECT calls FROM backlogs WHERE target = $1 AND caller = $2", id(&target), id(&caller))
	return calls
}

func (r *reader) Due(now time.Time, limit int) []store.Invocation {
	return all(r, scanInvocation, selectInvocations+" WHERE due_at <= $1 ORDER BY due_at LIMIT $2", now, limit)
}

func (r *reader) PushTargets() []string {
	// Each step skips the rest of one target's backlog.
	return all(r, pgx.RowTo[string], `
		WITH RECURSIVE step AS (
			(SELECT target FROM invocations WHERE ready AND push ORDER BY target LIMIT 1)
			UNION ALL
			SELECT (SELECT target FROM invocations WHERE ready AND push AND target > step.target ORDER BY target LIMIT 1)
			FROM step WHERE step.target IS NOT NULL)
		SELECT target::text FROM step WHERE target IS NOT NULL`)
}

func (r *reader) InvocationsAfter(after string, limit int) []store.Invocation {
	return all(r, scanInvocation, selectInvocations+" WHERE id > $1 ORDER BY id LIMIT $2", afterOrLowest(after), limit)
}

func (t *tx) AddInvocation(inv store.Invocation) {
	t.add(&t.batch.invocations, invocationArgs(inv)...)
}

func (t *tx) SaveInvocation(inv store.Invocation) {
	if inv.Ended() {
		t.exec(endInvocation, invocationArgs(inv)...)
	} else {
		t.exec(updateInvocation, invocationArgs(inv)...)
	}
}

func (t *tx) DeleteInvocation(inv store.Invocation) {
	t.exec("DELETE FROM invocations WHERE id = $1", id(&inv.ID))
}
