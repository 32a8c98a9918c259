package relay

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

const day = 24 * time.Hour

// usage holds today's count for each meter. Nodes count in memory and pool their counts
// every few seconds, so a quota costs a call no write.
type usage struct {
	mu      sync.Mutex // guards the fields below
	today   time.Time
	saved   map[meter]int64 // by all nodes, as last read
	unsaved map[meter]int64
}

// load makes sure that a meter's saved count is known. It needs a view, not an update.
func (u *usage) load(v *txn.Viewer, m meter) {
	u.mu.Lock()
	u.turnTo(v.Now)
	_, known := u.saved[m]
	u.mu.Unlock()
	if known {
		return
	}
	saved := store.Usages.Ref(v, m.key())
	u.mu.Lock()
	defer u.mu.Unlock()
	if saved.Day.Equal(u.today) {
		u.saved[m] = saved.Bytes
	} else {
		u.saved[m] = 0
	}
}

// turnTo starts the counts again on a new day. Its caller holds the lock.
func (u *usage) turnTo(now time.Time) {
	if today := now.Truncate(day); today.After(u.today) {
		u.today, u.saved, u.unsaved = today, map[meter]int64{}, map[meter]int64{}
	}
}

// add counts bytes, and returns the meter's total.
func (u *usage) add(now time.Time, m meter, bytes int) int64 {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.turnTo(now)
	u.unsaved[m] += int64(bytes)
	return u.saved[m] + u.unsaved[m]
}

// save adds this node's counts to the stored ones, and learns what other nodes have added.
func (u *usage) save(ctx context.Context, db store.Store) error {
	u.mu.Lock()
	today, counts := u.today, maps.Clone(u.unsaved)
	u.mu.Unlock()
	if len(counts) == 0 {
		return nil
	}
	totals := map[meter]int64{}
	err := db.Update(ctx, store.Upkeep, func(tx store.Tx) error {
		for m, bytes := range counts {
			saved := store.Usages.Ref(tx, m.key())
			if saved.Day.Before(today) {
				saved = store.Usage{Meter: m.key(), Day: today}
			}
			saved.Bytes += bytes
			if bytes != 0 {
				store.Usages.Put(tx, saved)
			}
			totals[m] = saved.Bytes
		}
		return nil
	})
	u.mu.Lock()
	defer u.mu.Unlock()
	if err != nil || !u.today.Equal(today) {
		return err
	}
	u.saved = totals // an idle meter is read afresh
	for m, bytes := range counts {
		u.unsaved[m] -= bytes
		if u.unsaved[m] == 0 {
			delete(u.unsaved, m)
		}
	}
	return nil
}
