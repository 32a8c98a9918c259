package archive

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"

	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/store"
)

// loading marks a store that holds only part of its data.
var loading = store.Mark{Name: "loading", Value: "unfinished"}

// CheckWhole refuses a store whose restore or migration was interrupted.
func CheckWhole(ctx context.Context, db store.Store) error {
	return db.View(ctx, func(r store.Reader) error {
		if _, found := store.Marks.Get(r, loading.Name); found {
			return errors.New("a restore or migration into this store did not finish; run it again, into a new folder or database")
		}
		return nil
	})
}

// Restore loads a backup into an empty store. It calls finish before the store counts as whole.
func Restore(ctx context.Context, into store.Store, backup io.Reader, finish func() error) (Counts, error) {
	return load(ctx, into, read(backup, new(Header)), finish)
}

// Copy loads all of one store into an empty one.
func Copy(ctx context.Context, into, from store.Store) (Counts, error) {
	return load(ctx, into, walk(ctx, from), func() error { return nil })
}

// load then reads everything back, and compares its counts and its hash with what went in.
func load(ctx context.Context, db store.Store, items iter.Seq2[item, error], finish func() error) (Counts, error) {
	if err := db.Update(ctx, store.Authority, beginLoading); err != nil {
		return nil, err
	}
	var batch []item
	size := 0
	flush := func() error {
		defer func() { batch, size = nil, 0 }()
		return db.Update(ctx, store.Authority, func(tx store.Tx) error { return insert(tx, batch) })
	}
	given, givenHash, err := tally(items, func(it item, encoded int) error {
		batch, size = append(batch, it), size+encoded
		if len(batch) < pageSize && size < pageBytes {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	if err != nil {
		return nil, err
	}
	stored, storedHash, err := tally(walk(ctx, db), func(item, int) error { return nil })
	if err == nil && (!maps.Equal(given, stored) || !bytes.Equal(givenHash, storedHash)) {
		err = fmt.Errorf("the copy differs from its source, which has %v; it has %v", given, stored)
	}
	if err == nil {
		err = finish()
	}
	if err != nil {
		return nil, err
	}
	return stored, db.Update(ctx, store.Upkeep, func(tx store.Tx) error {
		store.Marks.Delete(tx, loading.Name)
		return nil
	})
}

func beginLoading(tx store.Tx) error {
	if slices.ContainsFunc(store.Kinds(), func(kind *store.Kind) bool {
		return len(tx.Records(store.Query{Kind: kind, Limit: 1})) > 0
	}) {
		return errors.New("the target already holds data; use a new folder or database")
	}
	store.Marks.Put(tx, loading)
	return nil
}

// tally counts and hashes items. The hash ignores their order, and the spelling of a
// record, since both can differ in a backup from an earlier build.
func tally(items iter.Seq2[item, error], visit func(it item, encoded int) error) (Counts, []byte, error) {
	counts, hash := Counts{}, make([]byte, sha256.Size)
	for it, err := range items {
		if err == nil && it.Record != nil {
			var record any
			_, record, err = it.decode()
			if err == nil {
				it.Record = wire.MustMarshal(record)
			}
		}
		if err != nil {
			return nil, nil, err
		}
		encoded := wire.MustMarshal(it)
		for i, b := range sha256.Sum256(encoded) {
			hash[i] ^= b
		}
		counts.add(it)
		if err := visit(it, len(encoded)); err != nil {
			return nil, nil, err
		}
	}
	return counts, hash, nil
}

func (it item) decode() (*store.Kind, any, error) {
	for _, kind := range store.Kinds() {
		if kind.Name == it.Table {
			record, err := kind.Decode(it.Record)
			return kind, record, err
		}
	}
	return nil, nil, fmt.Errorf("the backup has a table, %.40q, that this build does not know; use the newer parley that made it", it.Table)
}

func insert(tx store.Tx, items []item) error {
	var sealed []string
	for _, it := range items {
		switch {
		case it.Invocation != nil:
			tx.AddInvocation(*it.Invocation)
			for _, p := range it.Payloads {
				tx.PutPayload(p.ID, p.Body)
			}
		case it.Audit != nil:
			tx.AppendAudit(*it.Audit)
			if it.Sealed {
				sealed = append(sealed, it.Audit.ID)
			}
		default:
			kind, record, err := it.decode()
			if err != nil {
				return err
			}
			tx.PutRecord(kind, record)
		}
	}
	tx.MarkSealed(sealed...)
	return nil
}
