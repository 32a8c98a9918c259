package relay

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

const (
	sweepEvery = 250 * time.Millisecond
	sweepBatch = 256
	renewGrace = 6 * time.Second // longer than a client's longest pause between retries
)

// sweeper returns the job that acts on deadlines, lapsed leases and retry times.
// Every node runs it; the first to reach a call leaves the others nothing to do.
func (r *Relay) sweeper() func(context.Context) error {
	var failedAt time.Time
	begun := false
	return func(ctx context.Context) (err error) {
		// While the relay or its store was down nobody could renew a lease, so let them try first.
		if !begun {
			lapsing, err := registry.Read(ctx, r.reg, registry.Nobody, hasLapsingLease)
			if err != nil {
				return err
			}
			if begun = true; lapsing {
				failedAt = time.Now()
			}
		}
		if time.Since(failedAt) < renewGrace {
			return nil
		}
		for more := true; more && err == nil; {
			more, err = r.sweep(ctx)
		}
		if err != nil {
			failedAt = time.Now()
		}
		return err
	}
}

func hasLapsingLease(v *registry.Viewer) (bool, error) {
	soon := v.Now.Add(renewGrace)
	due := v.Due(soon, sweepBatch)
	return len(due) == sweepBatch || slices.ContainsFunc(due, func(inv store.Invocation) bool {
		return !inv.Push && store.Passed(inv.LeaseUntil, soon)
	}), nil
}

func (r *Relay) sweep(ctx context.Context) (more bool, err error) {
	due, err := registry.Read(ctx, r.reg, registry.Nobody, func(v *registry.Viewer) ([]store.Invocation, error) {
		return v.Due(v.Now, sweepBatch), nil
	})
	if err != nil {
		return false, err
	}
	return len(due) == sweepBatch, r.eachAtOnce(ctx, due, advance)
}

// eachAtOnce applies fn to the current state of each call, so that they share commits.
func (r *Relay) eachAtOnce(ctx context.Context, invs []store.Invocation, fn func(*registry.Editor, *store.Invocation)) error {
	var updates errgroup.Group
	for _, seen := range invs {
		updates.Go(func() error { return r.update(ctx, seen, fn) })
	}
	return updates.Wait()
}

// update applies fn to the current state of a call, as the relay itself.
func (r *Relay) update(ctx context.Context, seen store.Invocation, fn func(*registry.Editor, *store.Invocation)) error {
	return registry.Do(ctx, r.reg, registry.Nobody, store.Inbox(seen.Target), func(e *registry.Editor) error {
		if inv, found := e.Invocation(seen.ID); found {
			expire(e, &inv)
			fn(e, &inv)
		}
		return nil
	})
}

func advance(e *registry.Editor, inv *store.Invocation) {
	switch {
	case store.Passed(inv.LeaseUntil, e.Now):
		lose(e, inv, failure(api.OutcomeUnknown, "the call was delivered and then nothing was heard, so it may or may not have run"), time.Time{})
	case store.Passed(inv.Detail.RetryAt, e.Now):
		requeue(e, inv, time.Time{})
	}
}

// AbandonOpenCalls ends every open call of a store that was restored from a backup.
// Any of them may have run since the backup was made, so none may be delivered.
func AbandonOpenCalls(ctx context.Context, db store.Store) (ended int, err error) {
	reg := registry.New(registry.Config{DB: db, Clock: time.Now})
	for {
		open, err := registry.Write(ctx, reg, registry.Nobody, store.Authority, func(e *registry.Editor) ([]store.Invocation, error) {
			open := e.Due(e.Now.AddDate(100, 0, 0), sweepBatch)
			for _, inv := range open {
				if inv.Detail.HasWebhooks { // they are sealed, and there is no master key here
					saveWebhooks(e, &inv, nil)
				}
				finish(e, &inv, failure(api.OutcomeUnknown, "the relay was restored from a backup, so the call may or may not have run"))
			}
			return open, nil
		})
		if ended += len(open); len(open) == 0 {
			return ended, err
		}
	}
}
