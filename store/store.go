// Package store owns Parley's records and the contract that a storage engine keeps.
//
// Engines find, lock and save; they never decide. Most kinds of record are a
// [Table], declared once for every engine. Only invocations, their payloads and
// the audit log, which every call writes, have code of their own in each.
package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
)

// Format is the version of the records that this build reads and writes, as a backup and
// PostgreSQL hold them. A bbolt file numbers its own layout.
const Format = 2

// ErrUnavailable wraps a failure of the disk or the database. A transaction that
// ends with it must not be acknowledged, though it may have been committed.
var ErrUnavailable = errors.New("the store is unavailable")

// CheckFormat refuses data that was written by a later build.
func CheckFormat(found, newest int) error {
	if found < 1 {
		return errors.New("the data does not say what its format is, so it is damaged or is not Parley's")
	}
	if found > newest {
		return fmt.Errorf("the data has format %d and this build reads up to format %d; run the newer parley that wrote it", found, newest)
	}
	return nil
}

// Store is a storage engine.
type Store interface {
	// View reads committed data. It sees every Update that returned before it
	// began, on any node, and may see later ones. It stops reading when ctx ends.
	View(ctx context.Context, fn func(Reader) error) error

	// Snapshot is a View of one instant.
	Snapshot(ctx context.Context, fn func(Reader) error) error

	// Update runs fn atomically, and returns nil only once its changes are durable.
	// fn may run more than once and shares its commit with others, so it must be
	// quick and have no effect outside tx. If it refuses, it should do so before
	// it writes: undoing a write costs its neighbours a rerun.
	Update(ctx context.Context, scope Scope, fn func(Tx) error) error

	// Watch signals after a commit, on any node, that called Notify with the topic.
	// The signal is a hint and can be lost, so a waiter also rechecks now and then.
	Watch(topic Topic) (wake <-chan struct{}, stop func())

	// Ping reports whether the store can take writes.
	Ping(ctx context.Context) error

	// Close finishes the queued updates and releases the store.
	Close() error
}

// Scope names what an Update has to itself, across all nodes. Every record belongs
// to one scope. An Update may read its own scope and Authority, and write its own.
type Scope string

// Authority holds who may do what: users, keys, agents, friendships and grants.
// An Update in this scope runs alone and may touch anything. That is why a revoke
// cannot race a call, and why engines may cache these records.
const Authority Scope = "authority"

// Inbox is the scope of the calls made to one agent.
func Inbox(agentID string) Scope { return Scope("inbox/" + agentID) }

// Topic names something that can be waited for.
type Topic string

// Reader reads within a transaction.
//
// Its methods return no errors. If the engine fails, they find nothing from then on,
// and the transaction ends with that failure whatever its function returns.
type Reader interface {
	// These serve [Table] and [Index], which give them types.
	Record(kind *Kind, key string) (any, bool)
	Records(q Query) []any
	Keys(q Query) []string
	// Present returns a new slice, in any order, of those of the sorted values that the index has.
	Present(kind *Kind, index *KindIndex, values []string) []string

	Invocation(id string) (Invocation, bool)
	// History returns invocations, newest first.
	History(q HistoryQuery) []Invocation
	// Ready returns the invocations that can be delivered to target, oldest first.
	Ready(target string, limit int) []Invocation
	// Open returns every unfinished invocation of target.
	Open(target string) []Invocation
	// Backlog counts the unfinished invocations from caller to target.
	Backlog(target, caller string) int
	// Due returns the invocations whose DueAt is not after now, most overdue first.
	Due(now time.Time, limit int) []Invocation
	// PushTargets returns the push agents that have ready invocations.
	PushTargets() []string
	// InvocationsAfter walks all invocations, oldest first, from the start if id is "".
	InvocationsAfter(id string, limit int) []Invocation

	// Payloads returns the stored bodies among ids.
	Payloads(ids ...string) map[string][]byte
	// PayloadsWithin returns the size of those bodies together. It loads them only if that is within limit.
	PayloadsWithin(limit int, ids ...string) (bodies map[string][]byte, size int)

	// Audit returns entries, newest first.
	Audit(q AuditQuery) []AuditEntry
	// AuditAfter walks all entries, oldest first, from the start if id is "".
	AuditAfter(id string, limit int) []AuditEntry
	// AuditEntries returns the entries among ids, by id.
	AuditEntries(ids ...string) map[string]AuditEntry
	// Unsealed returns the lowest ids of the entries that wait to be sealed; all if limit is 0.
	// Entries do not commit in the order of their ids, so a cursor alone could not stand in for this.
	Unsealed(limit int) []string
}

// Tx reads and writes within an Update. It sees its own writes.
type Tx interface {
	Reader

	// PutRecord and DeleteRecord serve [Table].
	PutRecord(kind *Kind, record any)
	DeleteRecord(kind *Kind, key string)

	AddInvocation(inv Invocation)
	SaveInvocation(inv Invocation)
	// DeleteInvocation removes a finished invocation, but not its payloads.
	DeleteInvocation(inv Invocation)

	// PutPayload stores a body, which must not change afterwards, under a new id.
	PutPayload(id string, body []byte)
	DeletePayload(id string)

	// AppendAudit adds an entry, which is unsealed until MarkSealed names it.
	AppendAudit(entry AuditEntry)
	MarkSealed(ids ...string)

	// Notify wakes the topic's watchers once the transaction has committed.
	Notify(topic Topic)
}

// Read is View for a function with a result.
func Read[T any](ctx context.Context, db Store, fn func(Reader) (T, error)) (result T, err error) {
	err = db.View(ctx, func(r Reader) (err error) {
		result, err = fn(r)
		return err
	})
	return orZero(result, err)
}

// Write is Update for a function with a result.
func Write[T any](ctx context.Context, db Store, scope Scope, fn func(Tx) (T, error)) (result T, err error) {
	err = db.Update(ctx, scope, func(tx Tx) (err error) {
		result, err = fn(tx)
		return err
	})
	return orZero(result, err)
}

func orZero[T any](result T, err error) (T, error) {
	if err != nil {
		var zero T
		return zero, err
	}
	return result, nil
}

// NewID returns a UUIDv7. Ids sort by age, so new rows land at the end of their table.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }

// IsID reports whether s has the form of an id.
func IsID(s string) bool {
	id, err := uuid.Parse(s)
	return err == nil && id.String() == s
}
