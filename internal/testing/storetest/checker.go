package storetest

import (
	"context"
	"time"

	"github.com/parley-relay/parley/store"
)

// Checked wraps a store, and reports each update that reaches outside its scope or
// rewrites a final status. bbolt has one writer, so it would hide the first mistake
// until two PostgreSQL nodes raced.
func Checked(db store.Store, report func(format string, args ...any)) store.Store {
	return checkedStore{db, report}
}

type checkedStore struct {
	store.Store
	report func(format string, args ...any)
}

func (s checkedStore) Update(ctx context.Context, scope store.Scope, fn func(store.Tx) error) error {
	return s.Store.Update(ctx, scope, func(tx store.Tx) error { return fn(checkedTx{tx, scope, s.report}) })
}

type checkedTx struct {
	store.Tx
	scope  store.Scope
	report func(format string, args ...any)
}

func (t checkedTx) need(scope store.Scope, what string) {
	if t.scope != scope && t.scope != store.Authority {
		t.report("an update in scope %s %s, which needs scope %s", t.scope, what, scope)
	}
}

func (t checkedTx) read(kind *store.Kind, record any) {
	if !kind.Authority && !kind.ReadAnywhere {
		t.need(kind.Scope(record), "read "+kind.Name)
	}
}

func (t checkedTx) Record(kind *store.Kind, key string) (any, bool) {
	record, found := t.Tx.Record(kind, key)
	if found {
		t.read(kind, record)
	}
	return record, found
}

func (t checkedTx) Records(q store.Query) []any {
	records := t.Tx.Records(q)
	for _, record := range records {
		t.read(q.Kind, record)
	}
	return records
}

func (t checkedTx) Keys(q store.Query) []string {
	t.Records(q) // which knows their scopes
	return t.Tx.Keys(q)
}

func (t checkedTx) Present(kind *store.Kind, index *store.KindIndex, values []string) []string {
	if !kind.Authority {
		t.need(store.Authority, "searched all "+kind.Name)
	}
	return t.Tx.Present(kind, index, values)
}

func (t checkedTx) PutRecord(kind *store.Kind, record any) {
	t.need(kind.Scope(record), "wrote "+kind.Name)
	t.Tx.PutRecord(kind, record)
}

func (t checkedTx) DeleteRecord(kind *store.Kind, key string) {
	if record, found := t.Tx.Record(kind, key); found {
		t.need(kind.Scope(record), "deleted from "+kind.Name)
	}
	t.Tx.DeleteRecord(kind, key)
}

func (t checkedTx) Invocation(id string) (store.Invocation, bool) {
	inv, found := t.Tx.Invocation(id)
	if found {
		t.need(store.Inbox(inv.Target), "read an invocation")
	}
	return inv, found
}

func (t checkedTx) Ready(target string, limit int) []store.Invocation {
	t.need(store.Inbox(target), "read an inbox")
	return t.Tx.Ready(target, limit)
}

func (t checkedTx) Open(target string) []store.Invocation {
	t.need(store.Inbox(target), "read open calls")
	return t.Tx.Open(target)
}

func (t checkedTx) Backlog(target, caller string) int {
	t.need(store.Inbox(target), "counted a backlog")
	return t.Tx.Backlog(target, caller)
}

func (t checkedTx) History(q store.HistoryQuery) []store.Invocation {
	t.need(store.Authority, "read history")
	return t.Tx.History(q)
}

func (t checkedTx) Due(now time.Time, limit int) []store.Invocation {
	t.need(store.Authority, "read all due calls")
	return t.Tx.Due(now, limit)
}

func (t checkedTx) PushTargets() []string {
	t.need(store.Authority, "read all push targets")
	return t.Tx.PushTargets()
}

func (t checkedTx) InvocationsAfter(id string, limit int) []store.Invocation {
	t.need(store.Authority, "walked all calls")
	return t.Tx.InvocationsAfter(id, limit)
}

func (t checkedTx) AddInvocation(inv store.Invocation) {
	t.need(store.Inbox(inv.Target), "added an invocation")
	t.Tx.AddInvocation(inv)
}

func (t checkedTx) SaveInvocation(inv store.Invocation) {
	t.need(store.Inbox(inv.Target), "saved an invocation")
	if old, _ := t.Tx.Invocation(inv.ID); old.Ended() && old.Status() != inv.Status() {
		t.report("invocation %s went from %s to %s", inv.ID, old.Status(), inv.Status())
	}
	t.Tx.SaveInvocation(inv)
}

func (t checkedTx) DeleteInvocation(inv store.Invocation) {
	t.need(store.Inbox(inv.Target), "deleted an invocation")
	t.Tx.DeleteInvocation(inv)
}
