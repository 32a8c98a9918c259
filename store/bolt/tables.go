package bolt

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/store"
)

// A table is a bucket of JSON records. Each of its indexes is a bucket of the keys
// "value NUL key", with no values.

func tableBucket(kind *store.Kind) string { return "table/" + kind.Name }

func indexBucket(kind *store.Kind, ix *store.KindIndex) string {
	return "index/" + kind.Name + "/" + ix.Name
}

func isTable(bucket string) bool { return strings.Contains(bucket, "/") }

func indexKey(value, key string) []byte { return []byte(value + "\x00" + key) }

func (t *tx) ensureTable(kind *store.Kind) {
	t.ensureBucket(tableBucket(kind))
	for _, ix := range kind.Indexes {
		if t.ensureBucket(indexBucket(kind, ix)) {
			for _, record := range t.LoadRecords(store.Query{Kind: kind}) {
				t.index(kind, ix, record)
			}
		}
	}
}

func (t *tx) Record(kind *store.Kind, key string) (any, bool) { return t.cache.Record(t, kind, key) }

func (t *tx) Records(q store.Query) []any { return t.cache.Records(t, q) }

func (t *tx) LoadRecord(kind *store.Kind, key string) (any, bool) {
	data := t.bucket(tableBucket(kind)).Get([]byte(key))
	if data == nil {
		return nil, false
	}
	record, err := kind.Decode(data)
	t.fail(err)
	return record, err == nil
}

func (t *tx) LoadRecords(q store.Query) (records []any) {
	load := t.LoadRecord
	if q.Index != nil {
		load = t.Record // so that a cache holds one copy for both ways of finding it
	}
	for _, key := range t.Keys(q) {
		if record, found := load(q.Kind, key); found {
			records = append(records, record)
		}
	}
	return records
}

func (t *tx) Keys(q store.Query) (keys []string) {
	bucket, prefix := tableBucket(q.Kind), []byte(nil)
	if q.Index != nil {
		bucket = indexBucket(q.Kind, q.Index)
		if !q.Below {
			prefix = indexKey(q.Value, "")
		}
	}
	for key := range t.scan(bucket, prefix, []byte(q.After), q.Desc) {
		if q.Below {
			var value []byte
			value, key, _ = bytes.Cut(key, []byte{0})
			if string(value) >= q.Value {
				break
			}
		}
		keys = append(keys, string(key))
		if len(keys) == q.Limit {
			break
		}
	}
	return keys
}

func (t *tx) Present(kind *store.Kind, ix *store.KindIndex, values []string) []string {
	c := t.bucket(indexBucket(kind, ix)).Cursor()
	return intersect(values, func(from string) string {
		key, _ := c.Seek([]byte(from))
		value, _, _ := bytes.Cut(key, []byte{0})
		return string(value)
	})
}

func (t *tx) PutRecord(kind *store.Kind, record any) {
	data, err := wire.Marshal(record)
	t.fail(err)
	key := kind.Key(record)
	t.unindex(kind, key)
	for _, ix := range kind.Indexes {
		t.index(kind, ix, record)
	}
	t.put(tableBucket(kind), []byte(key), data)
}

func (t *tx) DeleteRecord(kind *store.Kind, key string) {
	t.unindex(kind, key)
	t.delete(tableBucket(kind), []byte(key))
}

func (t *tx) index(kind *store.Kind, ix *store.KindIndex, record any) {
	value := ix.Value(record)
	if value == "" {
		return
	}
	if ix.Unique {
		for other := range t.scan(indexBucket(kind, ix), indexKey(value, ""), nil, false) {
			t.fail(fmt.Errorf("%s %s already has this %s", kind.Name, other, ix.Name))
		}
	}
	t.put(indexBucket(kind, ix), indexKey(value, kind.Key(record)), nil)
}

// unindex prepares for a record to change.
func (t *tx) unindex(kind *store.Kind, key string) {
	if kind.Authority {
		t.cache = nil
	}
	if len(kind.Indexes) == 0 {
		return
	}
	if old, found := t.LoadRecord(kind, key); found {
		for _, ix := range kind.Indexes {
			t.delete(indexBucket(kind, ix), indexKey(ix.Value(old), key))
		}
	}
}
