package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/parley-relay/parley/store"
	"github.com/parley-relay/parley/store/internal/engine"
)

// asker runs one query and hands its rows to read.
type asker func(sql string, args []any, read func(pgx.Rows) error) error

// reader is a [store.Reader] over any way of asking.
type reader struct {
	ask   asker
	cache func() *engine.Cache
	err   *error // the first failure, shared by a whole batch
}

func (r *reader) run(fn func(store.Reader) error) error {
	err := fn(r)
	if r.Failed() {
		return *r.err
	}
	return err
}

func (r *reader) Failed() bool { return *r.err != nil }

func (r *reader) fail(err error) {
	if !r.Failed() {
		*r.err = err
	}
}

// within asks in a transaction.
func within(ctx context.Context, tx pgx.Tx) asker {
	return func(sql string, args []any, read func(pgx.Rows) error) error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		rows, err := tx.Query(ctx, sql, args...)
		if err == nil {
			err = read(rows)
		}
		return classify(err)
	}
}

func all[T any](r *reader, scan pgx.RowToFunc[T], sql string, args ...any) (results []T) {
	if !r.Failed() {
		r.fail(r.ask(sql, args, func(rows pgx.Rows) (err error) {
			results, err = pgx.CollectRows(rows, scan)
			return err
		}))
	}
	return results
}

func one[T any](r *reader, scan pgx.RowToFunc[T], sql string, args ...any) (result T, found bool) {
	if results := all(r, scan, sql, args...); len(results) > 0 {
		return results[0], true
	}
	return result, false
}
