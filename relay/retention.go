package relay

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

const (
	retainEvery  = time.Second
	retainBatch  = 100       // small, so that calls keep flowing between batches
	revisitEvery = time.Hour // how often the walk goes back for calls that it passed too early
)

// retention deletes one thing from each call that ended more than keep ago.
//
// It walks calls by age, up to those that began less than keep ago. One that began
// earlier may still be open, or have ended late. The saved mark stays behind the first
// such call, and the walk returns there now and then.
type retention struct {
	mark   string
	keep   time.Duration
	delete func(*txn.Editor, *store.Invocation)
	done   func(store.Invocation) bool // it has nothing left to delete

	cursor   string
	began    time.Time // when the walk last left the mark
	leftOpen bool      // since then, it has passed a call that it must come back for
}

// retainer returns the job that deletes what the operator has chosen not to keep.
// The audit trail always stays.
func (r *Relay) retainer() func(context.Context) error {
	invocations := &retention{mark: "retain invocations", keep: r.config.RetainInvocations, delete: deleteInvocation,
		done: func(store.Invocation) bool { return false }}
	payloads := &retention{mark: "retain payloads", keep: r.config.RetainPayloads, delete: expirePayloads,
		done: func(inv store.Invocation) bool { return inv.Detail.PayloadsExpired }}
	return func(ctx context.Context) error { return errors.Join(invocations.walk(ctx, r), payloads.walk(ctx, r)) }
}

func (w *retention) walk(ctx context.Context, r *Relay) error {
	for first := true; w.keep > 0; first = false {
		now := r.reg.Clock.Now()
		cutoff := now.Add(-w.keep)
		old, err := store.Read(ctx, r.reg.DB, func(reader store.Reader) ([]store.Invocation, error) {
			if first && now.Sub(w.began) > min(revisitEvery, w.keep) {
				w.cursor, w.began, w.leftOpen = store.Marks.Ref(reader, w.mark).Value, now, false
			}
			return reader.InvocationsAfter(w.cursor, retainBatch), nil
		})
		if young := slices.IndexFunc(old, func(inv store.Invocation) bool { return inv.CreatedAt.After(cutoff) }); young >= 0 {
			old = old[:young]
		}
		if len(old) == 0 {
			return err
		}
		if err := w.step(ctx, r, old, cutoff); err != nil {
			w.began = time.Time{}
			return err
		}
	}
	return nil
}

func (w *retention) step(ctx context.Context, r *Relay, old []store.Invocation, cutoff time.Time) error {
	var due []store.Invocation
	var doneUpTo string
	for _, inv := range old {
		if !store.Passed(inv.EndedAt, cutoff) {
			w.leftOpen = true
		} else if !w.done(inv) {
			due = append(due, inv)
		}
		w.cursor = inv.ID
		if !w.leftOpen {
			doneUpTo = inv.ID
		}
	}
	if err := r.eachAtOnce(ctx, due, w.delete); err != nil || doneUpTo == "" {
		return err
	}
	return r.reg.DB.Update(ctx, store.Upkeep, func(tx store.Tx) error {
		store.Marks.Put(tx, store.Mark{Name: w.mark, Value: doneUpTo})
		return nil
	})
}

func expirePayloads(e *txn.Editor, inv *store.Invocation) {
	if ids := inv.PayloadIDs(); len(ids) > 0 {
		forgetWebhooks(e, inv)
		for _, id := range ids {
			e.Tx.DeletePayload(id)
		}
		forgetApprovals(e, inv, false)
		inv.Detail.Checkpoint = ""
		inv.Input.ID, inv.Output.ID, inv.Detail.Cause, inv.Detail.PayloadsExpired = "", "", "", true
		e.Tx.SaveInvocation(*inv)
	}
}

func deleteInvocation(e *txn.Editor, inv *store.Invocation) {
	forgetWebhooks(e, inv)
	for _, id := range inv.PayloadIDs() {
		e.Tx.DeletePayload(id)
	}
	if key := inv.Detail.IdempotencyKey; key != "" {
		store.IdempotencyKeys.Delete(e.Tx, key)
	}
	forgetApprovals(e, inv, true)
	e.Tx.DeleteInvocation(*inv)
}
