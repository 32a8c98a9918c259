package metrics

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

// unknownDoor is that of a call that another node accepted, or this one before it restarted.
const unknownDoor = "unknown"

// Update times an update and, once it has committed, counts the calls that it began and ended.
func (m *Meter) Update(ctx context.Context, scope store.Scope, fn func(store.Tx) error) error {
	door, _ := ctx.Value(doorKey{}).(string)
	queued := time.Now()
	var last *watchedTx
	err := m.Store.Update(ctx, scope, func(tx store.Tx) error {
		last = &watchedTx{Tx: tx, meter: m, door: cmp.Or(door, unknownDoor), began: m.clock.Now()}
		return fn(last)
	})
	if errors.Is(err, store.ErrUnavailable) {
		m.outages.Inc()
	}
	if err != nil || last == nil {
		return err
	}
	kind, _, _ := strings.Cut(string(scope), "/")
	m.commits.WithLabelValues(kind).Observe(time.Since(queued).Seconds())
	if last.accepted > 0 {
		m.accepted.WithLabelValues(last.door).Add(float64(last.accepted))
	}
	for _, inv := range last.ended {
		m.countEnd(inv)
	}
	return nil
}

func (m *Meter) countEnd(inv store.Invocation) {
	door, _ := m.doors.Peek(inv.ID)
	m.doors.Remove(inv.ID)
	outcome := "refused"
	if inv.Phase != store.Refused {
		outcome = string(inv.Status())
		m.calls.WithLabelValues(string(delivery(inv))).Observe(inv.EndedAt.Sub(inv.CreatedAt).Seconds())
	}
	if inv.Push && !inv.ClaimedAt.IsZero() {
		m.pushes.Observe(inv.EndedAt.Sub(inv.ClaimedAt).Seconds())
	}
	m.ended.WithLabelValues(cmp.Or(door, unknownDoor), outcome, string(inv.Detail.ErrorCode)).Inc()
}

func delivery(inv store.Invocation) api.Mode {
	if inv.Push {
		return api.Push
	}
	return api.Pull
}

// watchedTx is one run of an update's function.
type watchedTx struct {
	store.Tx
	meter *Meter
	door  string
	began time.Time

	accepted int
	ended    map[string]store.Invocation
}

func (t *watchedTx) AddInvocation(inv store.Invocation) {
	t.Tx.AddInvocation(inv)
	t.meter.doors.Add(inv.ID, t.door) // before the commit, after which the call can end at once
	if inv.Phase != store.Refused {
		t.accepted++
	}
	if inv.Ended() {
		t.noteEnd(inv)
	}
}

func (t *watchedTx) SaveInvocation(inv store.Invocation) {
	t.Tx.SaveInvocation(inv)
	// A call that ended earlier is saved again for a late result, and by retention.
	if inv.Ended() && !inv.EndedAt.Before(t.began) {
		t.noteEnd(inv)
	}
}

func (t *watchedTx) noteEnd(inv store.Invocation) {
	if t.ended == nil {
		t.ended = map[string]store.Invocation{}
	}
	t.ended[inv.ID] = inv
}
