package postgres

import (
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"github.com/parley-relay/parley/store/internal/engine"
)

const (
	readEpoch = "SELECT epoch::text FROM store_meta"
	nextEpoch = "UPDATE store_meta SET epoch = gen_random_uuid()"
)

// epochs lets a node cache authority without ever acting on stale records. Every change
// of authority replaces the epoch in its own commit, and every transaction reads the
// epoch before it uses the cache: one small read in place of a dozen.
type epochs struct {
	cached atomic.Pointer[epochCache]
	begun  atomic.Uint64 // reads of the epoch

	mu     sync.Mutex // held during a read; guards its outcome, below
	ended  uint64
	latest string
	err    error
}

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

// current returns the cache of an epoch read after the call began. Callers share a read.
func (e *epochs) current(ask asker) (*engine.Cache, error) {
	tooEarly := e.begun.Load()
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ended <= tooEarly {
		e.ended = e.begun.Add(1)
		e.err = ask(readEpoch, nil, func(rows pgx.Rows) (err error) {
			e.latest, err = pgx.CollectOneRow(rows, pgx.RowTo[string])
			return err
		})
	}
	if e.err != nil {
		return nil, e.err
	}
	return e.cacheFor(e.latest), nil
}
