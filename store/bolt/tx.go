package bolt

import (
	"bytes"
	"context"
	"iter"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/parley-relay/parley/store"
	"github.com/parley-relay/parley/store/internal/engine"
)

// tx is a [store.Tx] over one bbolt transaction, which a whole batch shares.
type tx struct {
	store    *Store
	ctx      context.Context // of a view; nil in an update, which is always finished
	btx      *bbolt.Tx       // in a view, nil until it is needed
	buckets  []namedBucket
	open     *openIndex
	recent   *recentCalls                 // nil if it may be newer than btx
	written  map[string]*store.Invocation // what recent is to be told
	cache    *engine.Cache                // nil once this transaction has changed authority
	err      error                        // the first failure
	writes   int
	postings []byte // for the journal
	topics   []store.Topic
	probed   bool
}

func (t *tx) Notify(topic store.Topic) { t.topics = append(t.topics, topic) }

func (t *tx) Failed() bool { return t.err != nil }

func (t *tx) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

// abandoned fails a view whose context has ended, so that a long read stops with its request.
func (t *tx) abandoned() bool {
	if t.ctx == nil || t.ctx.Err() == nil {
		return false
	}
	t.fail(t.ctx.Err())
	return true
}

type namedBucket struct {
	name string
	*bbolt.Bucket
}

// begin fixes the instant that a view reads.
func (t *tx) begin() {
	if t.btx == nil {
		t.recent = nil
		t.btx, t.open, t.err = t.store.beginRead()
		if t.err != nil {
			panic(t.err) // there is no bucket to return, so this ends the view
		}
	}
}

func (t *tx) bucket(name string) *bbolt.Bucket {
	for _, opened := range t.buckets {
		if opened.name == name {
			return opened.Bucket
		}
	}
	b := t.parentOf(name).Bucket([]byte(name))
	switch name {
	case logBucket, journalBucket:
		b.FillPercent = 1 // these grow almost only at the end
	case invocationsBucket, historyBucket, openBucket:
		b.FillPercent = 0.9
	}
	t.buckets = append(t.buckets, namedBucket{name, b})
	return b
}

func (t *tx) parentOf(name string) *bbolt.Bucket {
	if isTable(name) {
		return t.bucket(tablesBucket)
	}
	t.begin()
	return t.btx.Cursor().Bucket()
}

// ensureBucket reports whether it had to create the bucket.
func (t *tx) ensureBucket(name string) bool {
	if t.parentOf(name).Bucket([]byte(name)) != nil {
		return false
	}
	t.writes++
	_, err := t.parentOf(name).CreateBucket([]byte(name))
	t.fail(err)
	return true
}

func (t *tx) dropBucket(name string) {
	t.writes++
	t.fail(t.parentOf(name).DeleteBucket([]byte(name)))
	t.buckets = nil
}

func (t *tx) emptyBucket(name string) {
	t.dropBucket(name)
	t.ensureBucket(name)
}

func (t *tx) put(bucket string, key, value []byte) {
	t.writes++
	t.fail(t.bucket(bucket).Put(key, value))
}

func (t *tx) delete(bucket string, key []byte) {
	t.writes++
	t.fail(t.bucket(bucket).Delete(key))
}

// scan yields the keys under prefix, without it, and their values. If after is not
// empty, it starts past that key. The bucket must not change meanwhile.
func (t *tx) scan(bucket string, prefix, after []byte, desc bool) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		c := t.bucket(bucket).Cursor()
		start, step := concat(prefix, after), c.Next
		var key, value []byte
		if desc {
			if len(after) == 0 {
				start = append(start, highest...)
			}
			step = backFrom(c, start)
			key, value = step()
		} else {
			key, value = c.Seek(start)
		}
		if !desc && len(after) > 0 && bytes.Equal(key, start) {
			key, value = c.Next()
		}
		for key != nil && bytes.HasPrefix(key, prefix) && !t.abandoned() && yield(key[len(prefix):], value) {
			key, value = step()
		}
	}
}

// keys is scan for the keys alone, lowest first.
func (t *tx) keys(bucket string, after []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for key := range t.scan(bucket, nil, after, false) {
			if !yield(key) {
				return
			}
		}
	}
}

// intersect returns those of the sorted values that are in another sorted set. seek returns that
// set's lowest value from some value on, or "". Each side skips ahead, so the smaller bounds the seeks.
func intersect(values []string, seek func(from string) string) (common []string) {
	for len(values) > 0 {
		next := seek(values[0])
		if next == "" {
			break
		}
		at, found := slices.BinarySearch(values, next)
		if found {
			common, at = append(common, next), at+1
		}
		values = values[max(at, 1):]
	}
	return common
}

// firstIDs returns the ids that end the keys; all of them if limit is 0.
func firstIDs(keys iter.Seq[[]byte], limit int) (ids [][]byte) {
	for key := range keys {
		ids = append(ids, key[len(key)-idSize:])
		if len(ids) == limit {
			break
		}
	}
	return ids
}

// backFrom returns a function that steps through the keys below start. Prev alone will
// not do: it also returns nil on a page that this transaction has emptied.
func backFrom(c *bbolt.Cursor, start []byte) func() (key, value []byte) {
	lowest, _ := c.First()
	c.Seek(start)
	return func() (key, value []byte) {
		for lowest != nil && bytes.Compare(lowest, start) < 0 {
			key, value = c.Prev()
			if key != nil {
				start = key
				break
			}
		}
		return key, value
	}
}

// highest sorts after every id and all text.
var highest = bytes.Repeat([]byte{0xff}, idSize+1)

func concat(parts ...[]byte) []byte { return bytes.Join(parts, nil) }
