package postgres

import (
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/parley-relay/parley/internal/format/wire"
)

// These adapt a record's fields to columns in both directions, with NULL for a zero
// value, so that one list of fields serves for reading and for writing.

type idColumn string

func (c *idColumn) UUIDValue() (pgtype.UUID, error) {
	id, err := uuid.Parse(string(*c))
	return pgtype.UUID{Bytes: id, Valid: err == nil}, nil // what is not an id matches nothing
}

func (c *idColumn) ScanUUID(v pgtype.UUID) error {
	if v.Valid {
		*c = idColumn(uuid.UUID(v.Bytes).String())
	}
	return nil
}

func id(s *string) *idColumn { return (*idColumn)(s) }

type timeColumn time.Time

func (c *timeColumn) TimestamptzValue() (pgtype.Timestamptz, error) {
	return pgtype.Timestamptz{Time: time.Time(*c), Valid: !time.Time(*c).IsZero()}, nil
}

func (c *timeColumn) ScanTimestamptz(v pgtype.Timestamptz) error {
	if v.Valid {
		*c = timeColumn(v.Time.UTC())
	}
	return nil
}

func at(t *time.Time) *timeColumn { return (*timeColumn)(t) }

// jsonColumn is only for reading; [jsonOrNull] writes.
type jsonColumn struct{ into any }

func (c *jsonColumn) ScanBytes(data []byte) error {
	if data == nil {
		return nil
	}
	return wire.Unmarshal(data, c.into)
}

func jsonOrNull(v any, empty bool) []byte {
	if empty {
		return nil
	}
	return wire.MustMarshal(v)
}

// placeholders returns "$1, $2, …", one for each of the columns.
func placeholders(columns string) string {
	marks := strings.Split(columns, ",")
	for i := range marks {
		marks[i] = fmt.Sprintf("$%d", i+1)
	}
	return strings.Join(marks, ", ")
}

// The bounds of a walk with no cursor.
func afterOrLowest(cursor string) *idColumn   { return orID(cursor, uuid.Nil) }
func beforeOrHighest(cursor string) *idColumn { return orID(cursor, uuid.Max) }

func orID(cursor string, bound uuid.UUID) *idColumn {
	if cursor == "" {
		cursor = bound.String()
	}
	return id(&cursor)
}

// newestOf is a subquery for the highest $4 ids below $3 in each list of a table, where
// a list is the rows with one of the owners and one of the facets in $2.
func newestOf(table, ownerColumn, owners, facetColumn string) string {
	return fmt.Sprintf(`
		SELECT found.id FROM unnest(%[3]s::uuid[]) owner, unnest($2::text[]) facet, LATERAL (
			SELECT id FROM %[1]s
			WHERE %[2]s = owner AND %[4]s BETWEEN facet AND facet AND id < $3
			ORDER BY %[4]s DESC, id DESC LIMIT $4) found`, table, ownerColumn, owners, facetColumn)
}

// newestRows selects the rows with the highest $4 ids of either subquery.
func newestRows(selectFrom, first, second string) string {
	return selectFrom + " WHERE id = ANY (ARRAY(" + first + " UNION " + second + " ORDER BY id DESC LIMIT $4)) ORDER BY id DESC"
}
