package postgres

import (
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// bulk gathers the new rows of a table. One statement for them all costs
// the server far less than one for each.
type bulk struct{ columns [][]any }

func (t *tx) add(b *bulk, row ...any) {
	t.writes++
	if b.columns == nil {
		b.columns = make([][]any, len(row))
	}
	for i, value := range row {
		b.columns[i] = append(b.columns[i], value)
	}
}

// drainInto queues sql, which takes an array for each column, if there are any rows.
func (b *bulk) drainInto(pipeline *pgx.Batch, sql string) {
	if b.columns == nil {
		return
	}
	arrays := make([]any, len(b.columns))
	for i, column := range b.columns {
		arrays[i] = column
	}
	pipeline.Queue(sql, arrays...)
	b.columns = nil
}

// fromArrays returns a query for the rows of a bulk whose columns have the types.
func fromArrays(typeNames string) string {
	types := strings.Fields(typeNames)
	for i := range types {
		types[i] = fmt.Sprintf("$%d::%s[]", i+1, types[i])
	}
	return "SELECT * FROM unnest(" + strings.Join(types, ", ") + ")"
}
