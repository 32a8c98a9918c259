package relay

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

const day = 24 * time.Hour

// usage counts the payload bytes of each account's calls today. Nodes count in memory
// and pool their counts every few seconds, so a quota costs a call no write.
type usage struct {
	mu      sync.Mutex // guards the fields below
	today   time.Time
	saved   map[string]int64 // by all nodes, as last read
	unsaved map[string]int64
}

// loadUsage makes sure that an account's saved count is known.
func (r *Relay) loadUsage(v *registry.Viewer, accountID string) {
	if r.config.Quota == 0 {
		return
	}
	u := &r.usage
	u.mu.Lock()
	if today := v.Now.Truncate(day); today.After(u.today) {
		u.today, u.saved, u.unsaved = today, map[string]int64{}, map[string]int64{}
	}
	_, known := u.saved[accountID]
	u.mu.Unlock()
	if known {
		return
	}
	saved := store.Usages.Ref(v, accountID)
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.saved[accountID] = 0; saved.Day.Equal(u.today) {
		u.saved[accountID] = saved.Bytes
	}
}

// add counts bytes, and returns the account's total.
func (u *usage) add(accountID string, bytes int) int64 {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.unsaved == nil {
		return 0
	}
	u.unsaved[accountID] += int64(bytes)
	return u.saved[accountID] + u.unsaved[accountID]
}

// spend counts an input, and returns a refusal if that passes the quota.
func (r *Relay) spend(accountID string, bytes int) *api.Error {
	if r.config.Quota == 0 || r.usage.add(accountID, bytes) <= r.config.Quota {
		return nil
	}
	now := r.reg.Clock.Now()
	return api.Errorf(api.QuotaExhausted, "the account's calls have reached today's quota of %s of payloads", humanize.IBytes(uint64(r.config.Quota))).
		WithHint("wait for midnight UTC, or ask the relay's operator to raise --quota").RetryIn(now.Truncate(day).Add(day).Sub(now))
}

func (r *Relay) saveUsage(ctx context.Context) error {
	u := &r.usage
	u.mu.Lock()
	today, counts := u.today, maps.Clone(u.unsaved)
	u.mu.Unlock()
	if len(counts) == 0 {
		return nil
	}
	totals := map[string]int64{}
	err := r.reg.DB.Update(ctx, store.Upkeep, func(tx store.Tx) error {
		for accountID, bytes := range counts {
			saved := store.Usages.Ref(tx, accountID)
			if saved.Day.Before(today) {
				saved = store.Usage{AccountID: accountID, Day: today}
			}
			if saved.Bytes += bytes; bytes != 0 {
				store.Usages.Put(tx, saved)
			}
			totals[accountID] = saved.Bytes
		}
		return nil
	})
	u.mu.Lock()
	defer u.mu.Unlock()
	if err == nil && u.today.Equal(today) {
		u.saved = totals // an idle account is read afresh, with what other nodes have added
		for accountID, bytes := range counts {
			if u.unsaved[accountID] -= bytes; u.unsaved[accountID] == 0 {
				delete(u.unsaved, accountID)
			}
		}
	}
	return err
}
