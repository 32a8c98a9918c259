package relay

import (
	"context"
	"slices"
	"time"

	"github.com/parley-relay/parley/internal/domain/txn"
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
			lapsing, err := r.reg.Read(ctx, txn.Nobody, hasLapsingLease)
			if err != nil {
				return err
			}
			begun = true
			if lapsing {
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

func hasLapsingLease(v *txn.Viewer) (bool, error) {
	soon := v.Now.Add(renewGrace)
	due := v.Due(soon, sweepBatch)
	return len(due) == sweepBatch || slices.ContainsFunc(due, func(inv store.Invocation) bool {
		return !inv.Push && store.Passed(inv.Until, soon)
	}), nil
}

func (r *Relay) sweep(ctx context.Context) (more bool, err error) {
	due, err := r.reg.Read(ctx, txn.Nobody, func(v *txn.Viewer) ([]store.Invocation, error) {
		return v.Due(v.Now, sweepBatch), nil
	})
	if err != nil {
		return false, err
	}
	return len(due) == sweepBatch, r.eachAtOnce(ctx, due, advance)
}

func advance(e *txn.Editor, inv *store.Invocation) {
	switch {
	case !store.Passed(inv.Until, e.Now):
	case inv.Phase == store.Retrying:
		moveRetry.apply(e, inv, "", store.Payload{})
		requeue(e, inv)
	default:
		lapseLease(e, inv)
	}
}
