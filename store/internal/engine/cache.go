package engine

import (
	"sync"

	"github.com/parley-relay/parley/store"
)

// maxCached bounds a cache, counting each record of each result.
const maxCached = 200_000

// Cache holds decoded Authority records for as long as none of them changes. An
// engine replaces the whole cache on any change. A nil Cache reads through.
type Cache struct {
	mu      sync.RWMutex // guards the fields below
	records map[recordKey]any
	results map[store.Query][]any
	size    int
}

type recordKey struct {
	kind *store.Kind
	key  string
}

// Source is the engine behind a cache.
type Source interface {
	LoadRecord(kind *store.Kind, key string) (any, bool)
	LoadRecords(q store.Query) []any
	// Failed reports whether an empty result may be due to a failure.
	Failed() bool
}

// Record implements [store.Reader].
func (c *Cache) Record(src Source, kind *store.Kind, key string) (any, bool) {
	if c == nil || !kind.Authority {
		return src.LoadRecord(kind, key)
	}
	c.mu.RLock()
	record, cached := c.records[recordKey{kind, key}]
	c.mu.RUnlock()
	if !cached {
		record, _ = src.LoadRecord(kind, key)
		if !src.Failed() {
			c.add(1, func() { c.records[recordKey{kind, key}] = record })
		}
	}
	return record, record != nil
}

// Records implements [store.Reader].
func (c *Cache) Records(src Source, q store.Query) []any {
	if c == nil || !q.Kind.Authority || q.Index == nil {
		return src.LoadRecords(q)
	}
	c.mu.RLock()
	records, cached := c.results[q]
	c.mu.RUnlock()
	if !cached {
		records = src.LoadRecords(q)
		if !src.Failed() {
			c.add(1+len(records), func() { c.results[q] = records })
		}
	}
	return records
}

func (c *Cache) add(size int, put func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.records == nil || c.size+size > maxCached {
		c.records, c.results, c.size = map[recordKey]any{}, map[store.Query][]any{}, 0
	}
	c.size += size
	put()
}
