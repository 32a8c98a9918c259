package archive

import (
	"context"
	"iter"
	"slices"

	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/store"
)

const (
	pageSize  = 500
	pageBytes = 16 << 20
)

// walk yields everything in one instant of a store, in an order that no engine affects.
func walk(ctx context.Context, db store.Store) iter.Seq2[item, error] {
	return func(yield func(item, error) bool) {
		wanted := true
		err := db.Snapshot(ctx, func(r store.Reader) error {
			for _, part := range []iter.Seq[item]{records(r), invocations(r), auditLog(r)} {
				for it := range part {
					wanted = yield(it, nil)
					if !wanted || ctx.Err() != nil {
						return ctx.Err()
					}
				}
			}
			return nil
		})
		if err != nil && wanted {
			yield(item{}, err)
		}
	}
}

// paged yields a whole list that is read a page at a time.
func paged[T any](page func(after string) []T, key func(T) string) iter.Seq[T] {
	return func(yield func(T) bool) {
		for items := page(""); len(items) > 0; items = page(key(items[len(items)-1])) {
			for _, it := range items {
				if !yield(it) {
					return
				}
			}
		}
	}
}

func records(r store.Reader) iter.Seq[item] {
	return func(yield func(item) bool) {
		for _, kind := range store.Kinds() {
			page := func(after string) []any {
				return r.Records(store.Query{Kind: kind, After: after, Limit: pageSize})
			}
			for record := range paged(page, kind.Key) {
				if mark, _ := record.(store.Mark); mark != loading && !yield(item{Table: kind.Name, Record: wire.MustMarshal(record)}) {
					return
				}
			}
		}
	}
}

func invocations(r store.Reader) iter.Seq[item] {
	return paged(func(after string) (items []item) {
		var ids []string
		size := 0
		for _, inv := range r.InvocationsAfter(after, pageSize) {
			items, ids = append(items, item{Invocation: &inv}), append(ids, inv.PayloadIDs()...)
			size += inv.PayloadBytes()
			if size > pageBytes {
				break
			}
		}
		bodies := r.Payloads(ids...)
		for i, it := range items {
			for _, id := range it.Invocation.PayloadIDs() {
				items[i].Payloads = append(items[i].Payloads, payload{id, bodies[id]})
			}
		}
		return items
	}, func(it item) string { return it.Invocation.ID })
}

func auditLog(r store.Reader) iter.Seq[item] {
	unsealed := r.Unsealed(0)
	return paged(func(after string) (items []item) {
		for _, entry := range r.AuditAfter(after, pageSize) {
			_, waiting := slices.BinarySearch(unsealed, entry.ID)
			items = append(items, item{Audit: &entry, Sealed: !waiting})
		}
		return items
	}, func(it item) string { return it.Audit.ID })
}
