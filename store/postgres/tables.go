package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/store"
	"github.com/parley-relay/parley/store/internal/engine"
)

// A declared table has the columns id and record, and an indexed column for each of
// its indexes. Text sorts by bytes, as it does in every engine.

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

// ensureTables adds the tables and indexes that are declared and missing. It alters
// nothing else, so a node can start while others are serving.
func ensureTables(ctx context.Context, db pgx.Tx) error {
	r := &reader{ask: within(ctx, db), err: new(error)}
	existing := map[string]bool{}
	for _, column := range all(r, pgx.RowTo[string],
		"SELECT table_name || '/' || column_name FROM information_schema.columns WHERE table_schema = current_schema()") {
		existing[column] = true
	}
	t := &tx{batch: &batch{pipeline: new(pgx.Batch)}}
	var ddl []string
	for _, kind := range store.Kinds() {
		table := quote(kind.Name)
		isNew := !existing[store.Pair(kind.Name, "id")]
		if isNew {
			ddl = append(ddl, fmt.Sprintf(`CREATE TABLE %s (id text COLLATE "C" PRIMARY KEY, record json NOT NULL)`, table))
		}
		before := len(ddl)
		for _, ix := range kind.Indexes {
			if !existing[store.Pair(kind.Name, ix.Name)] {
				ddl = append(ddl, addIndex(table, ix))
			}
		}
		if !isNew && len(ddl) > before {
			for _, record := range r.LoadRecords(store.Query{Kind: kind}) {
				t.upsert(kind, record)
			}
		}
	}
	if r.Failed() || len(ddl) == 0 {
		return *r.err
	}
	if _, err := db.Exec(ctx, strings.Join(ddl, ";")); err != nil {
		return err
	}
	return db.SendBatch(ctx, t.batch.pipeline).Close()
}

func addIndex(table string, ix *store.KindIndex) string {
	column := quote(ix.Name)
	if ix.Unique {
		return fmt.Sprintf(`ALTER TABLE %s ADD %s text COLLATE "C" UNIQUE`, table, column)
	}
	return fmt.Sprintf(`ALTER TABLE %[1]s ADD %[2]s text COLLATE "C"; CREATE INDEX ON %[1]s (%[2]s, id) WHERE %[2]s IS NOT NULL`, table, column)
}

func (r *reader) Record(kind *store.Kind, key string) (any, bool) {
	if !kind.Authority {
		return r.LoadRecord(kind, key)
	}
	return r.cache().Record(r, kind, key)
}

func (r *reader) Records(q store.Query) []any {
	if !q.Kind.Authority {
		return r.LoadRecords(q)
	}
	return r.cache().Records(r, q)
}

func (r *reader) LoadRecord(kind *store.Kind, key string) (any, bool) {
	return one(r, recordOf(kind), "SELECT record FROM "+quote(kind.Name)+" WHERE id = $1", key)
}

func (r *reader) LoadRecords(q store.Query) []any {
	from, args := selection(q)
	return all(r, recordOf(q.Kind), "SELECT record"+from, args...)
}

func (r *reader) Keys(q store.Query) []string {
	from, args := selection(q)
	return all(r, pgx.RowTo[string], "SELECT id"+from, args...)
}

func (r *reader) Present(kind *store.Kind, ix *store.KindIndex, values []string) []string {
	// The limit keeps the planner from reading every row of each value.
	return all(r, pgx.RowTo[string], fmt.Sprintf(`
		SELECT wanted FROM unnest($1::text[]) wanted, LATERAL (SELECT FROM %s WHERE %s = wanted LIMIT 1) found`, quote(kind.Name), quote(ix.Name)), values)
}

// selection returns the rest of a SELECT of the query's rows.
func selection(q store.Query) (from string, args []any) {
	args = []any{zeronull.Int8(q.Limit)}
	direction, past := "", ">"
	if q.Desc {
		direction, past = " DESC", "<"
	}
	where, order := "true", "id"+direction
	if q.Index != nil {
		column := quote(q.Index.Name)
		args = append(args, q.Value)
		where, order = column+" BETWEEN $2 AND $2", column+direction+", "+order
		if q.Below {
			where = column + " < $2"
		}
	}
	if q.After != "" {
		args = append(args, q.After)
		where += fmt.Sprintf(" AND id %s $%d", past, len(args))
	}
	return " FROM " + quote(q.Kind.Name) + " WHERE " + where + " ORDER BY " + order + " LIMIT $1", args
}

func recordOf(kind *store.Kind) pgx.RowToFunc[any] {
	return func(row pgx.CollectableRow) (any, error) { return kind.Decode(row.RawValues()[0]) }
}

func (t *tx) PutRecord(kind *store.Kind, record any) {
	t.changing(kind)
	t.upsert(kind, record)
}

func (t *tx) upsert(kind *store.Kind, record any) {
	args := []any{kind.Key(record), wire.MustMarshal(record)}
	columns, values := "record", "$2"
	for _, ix := range kind.Indexes {
		args = append(args, zeronull.Text(ix.Value(record)))
		columns += ", " + quote(ix.Name)
		values += fmt.Sprintf(", $%d", len(args))
	}
	t.exec(fmt.Sprintf("INSERT INTO %[1]s (id, %[2]s) VALUES ($1, %[3]s) ON CONFLICT (id) DO UPDATE SET (%[2]s) = ROW(%[3]s)",
		quote(kind.Name), columns, values), args...)
}

func (t *tx) DeleteRecord(kind *store.Kind, key string) {
	t.changing(kind)
	t.exec("DELETE FROM "+quote(kind.Name)+" WHERE id = $1", key)
}

func (t *tx) changing(kind *store.Kind) {
	if kind.Authority {
		t.batch.cache, t.batch.changedAuthority = new(engine.Cache), true
	}
}
