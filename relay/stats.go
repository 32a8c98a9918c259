package relay

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

const statsBatch = 500

var statsBuckets = map[api.Period]struct {
	count int
	width time.Duration
}{
	api.PerHour: {30, 2 * time.Minute}, api.PerDay: {24, time.Hour}, api.PerWeek: {28, 6 * time.Hour}, api.PerMonth: {30, 24 * time.Hour},
}

// Stats counts the calls that the actor's agents made or received lately.
//
// It reads history, so that calls pay nothing for it, and jumps over the rest of a bucket
// that passes [api.MaxTally], so that its own cost has a bound.
func (r *Relay) Stats(ctx context.Context, actor txn.Actor, q api.StatsQuery) (api.Stats, error) {
	period := cmp.Or(q.Period, api.PerDay)
	if err := txn.CheckChoice("period", period, api.PerHour, api.PerDay, api.PerWeek, api.PerMonth); err != nil {
		return api.Stats{}, err
	}
	width, buckets := statsBuckets[period].width, make([]tally, statsBuckets[period].count)
	latest := r.reg.Clock.Now().Truncate(width)
	for i := range buckets {
		buckets[i].Start = latest.Add(time.Duration(i+1-len(buckets)) * width)
	}
	total := tally{Start: buckets[0].Start}

	history := store.HistoryQuery{Statuses: api.Statuses, Limit: statsBatch}
	for range len(buckets) * (api.MaxTally/statsBatch + 2) {
		calls, err := r.reg.Read(ctx, actor, func(v *txn.Viewer) (_ []store.Invocation, err error) {
			history.Callers, history.Targets, err = v.Sides(api.Filter{Direction: q.Direction, Agent: q.Agent})
			if err != nil {
				return nil, err
			}
			return v.History(history), nil
		})
		if err != nil {
			return api.Stats{}, err
		}
		calls = slices.DeleteFunc(calls, func(inv store.Invocation) bool { return inv.CreatedAt.Before(total.Start) })
		for _, inv := range calls {
			bucket := &buckets[min(int(inv.CreatedAt.Sub(total.Start)/width), len(buckets)-1)]
			if bucket.Calls == api.MaxTally {
				bucket.Partial, total.Partial = true, true
				history.Before = idEarlierBy(inv.ID, inv.CreatedAt.Sub(bucket.Start))
				continue
			}
			bucket.add(inv)
			total.add(inv)
			history.Before = inv.ID
		}
		if len(calls) < statsBatch {
			break
		}
	}
	stats := api.Stats{Period: period, BucketSecs: int(width.Seconds()), Total: total.result()}
	for _, bucket := range buckets {
		stats.Buckets = append(stats.Buckets, bucket.result())
	}
	return stats, nil
}

// idEarlierBy returns the lowest id that can have been made so long before id. An id
// begins with 48 bits of milliseconds.
func idEarlierBy(id string, d time.Duration) string {
	from, earlier := uuid.MustParse(id), uuid.Nil
	ms := int64(binary.BigEndian.Uint64(from[:]) >> 16)
	binary.BigEndian.PutUint64(earlier[:], uint64(ms-d.Milliseconds())<<16)
	return earlier.String()
}

type tally struct {
	api.Tally
	latencies []int64
}

func (t *tally) add(inv store.Invocation) {
	t.Calls++
	switch {
	case inv.Status() == api.Succeeded:
		t.Succeeded++
		t.latencies = append(t.latencies, inv.EndedAt.Sub(inv.CreatedAt).Milliseconds())
	case inv.Ended():
		t.Failed++
	default:
		t.Open++
	}
}

func (t *tally) result() api.Tally {
	if n := len(t.latencies); n > 0 {
		slices.Sort(t.latencies)
		t.MedianMS, t.P95MS = new(t.latencies[(n-1)/2]), new(t.latencies[(n*95+99)/100-1])
	}
	return t.Tally
}
