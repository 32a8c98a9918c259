package postgres

import (
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"github.com/parley-relay/parley/store/internal/engine"
)

const nextEpoch = "UPDATE store_meta SET epoch = gen_random_uuid()"

// readEpoch queues the read of the epoch.
func readEpoch(pipeline *pgx.Batch, epoch *string) {
	pipeline.Queue("SELECT epoch::text FROM store_meta").QueryRow(func(row pgx.Row) error { return row.Scan(epoch) })
}

// epochs lets a node cache authority without ever acting on stale records. Every change
// of authority replaces the epoch in its own commit, and every transaction reads the
// epoch before it uses the cache: one small read in place of a dozen.
type epochs struct{ cached atomic.Pointer[epochCache] }

type epochCache struct {
	epoch string
	cache engine.Cache
}

func (e *epochs) cacheFor(epoch string) *engine.Cache {
	held := e.cached.Load()
	if held == nil || held.epoch != epoch {
		held = &epochCache{epoch: epoch}
		e.cached.Store(held)
	}
	return &held.cache
}
