package schema

import (
	"slices"
	"sync"
)

// maxCacheWeight bounds the memory of compiled schemas, in bytes.
const maxCacheWeight = 64 << 20

// compiled is the outcome of compiling a schema, good or bad.
type compiled struct {
	root   *node // nil if there is an err
	err    error
	weight int

	// These are for constraints.
	doubt           error
	fieldBesideText string // a restricted field, if free text is not one of the input's fields
}

type cacheKey struct{ schema, constraints string }

var cache = struct {
	sync.RWMutex
	entries map[cacheKey]*compiled
	weight  int
}{entries: map[cacheKey]*compiled{}}

func compiledSchema(text []byte) *compiled {
	return cached(text, nil, func() *compiled { return compile(slices.Clone(text), false) })
}

// cached returns what build made of these texts, and calls it if that is not known.
func cached(schema, constraints []byte, build func() *compiled) *compiled {
	cache.RLock()
	found := cache.entries[cacheKey{string(schema), string(constraints)}]
	cache.RUnlock()
	if found != nil {
		return found
	}
	found = build()
	found.weight += len(schema) + len(constraints) + 1024
	key := cacheKey{string(schema), string(constraints)}

	cache.Lock()
	defer cache.Unlock()
	if earlier := cache.entries[key]; earlier != nil {
		return earlier
	}
	for victim, entry := range cache.entries { // in random order
		if cache.weight+found.weight <= maxCacheWeight {
			break
		}
		cache.weight -= entry.weight
		delete(cache.entries, victim)
	}
	cache.entries[key] = found
	cache.weight += found.weight
	return found
}
