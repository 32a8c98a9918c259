package store

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parley-relay/parley/internal/format/wire"
)

// Kind is a [Table] as an engine sees it. Records are stored as JSON, so a field may be
// added to one freely. An engine builds the index of a new declaration when it opens.
type Kind struct {
	Name         string
	Indexes      []*KindIndex
	Authority    bool // its records are in the Authority scope
	ReadAnywhere bool // an update in any scope may read its records
	Key          func(record any) string
	Scope        func(record any) Scope
	Decode       func(data []byte) (any, error)
}

// KindIndex is an [Index] as an engine sees it. A record whose Value is "" is left out.
type KindIndex struct {
	Name   string
	Unique bool
	Value  func(record any) string
}

// Query selects records of one kind. They come in the order of their keys, or with
// Below, of their index values.
type Query struct {
	Kind  *Kind
	Index *KindIndex // nil for all records
	Value string
	Below bool // match the index values that sort before Value, not Value itself
	Range
}

// Range selects a run of records by key.
type Range struct {
	After string // start past this key
	Desc  bool
	Limit int // 0 for no limit
}

var kinds []*Kind

// Kinds returns every declared kind. Declare tables in this package, so that
// whatever opens or copies a store knows all of them.
func Kinds() []*Kind { return slices.Clone(kinds) }

// Table is a kind of record. Its methods pass copies, but these share their slices
// and pointers with a cache: replace such a field, never write through it.
type Table[T any] struct{ kind *Kind }

// authorityTable declares a table in the Authority scope.
func authorityTable[T any](name string, key func(T) string) Table[T] {
	t := scopedTable(name, key, func(T) Scope { return Authority })
	t.kind.Authority = true
	return t
}

// scopedTable declares a table that is written without stopping calls.
func scopedTable[T any](name string, key func(T) string, scope func(T) Scope) Table[T] {
	kind := &Kind{
		Name:  name,
		Key:   func(record any) string { return key(record.(T)) },
		Scope: func(record any) Scope { return scope(record.(T)) },
		Decode: func(data []byte) (any, error) {
			var record T
			if err := wire.Unmarshal(data, &record); err != nil {
				return nil, fmt.Errorf("decode a record of %s: %w", name, err)
			}
			return record, nil
		},
	}
	kinds = append(kinds, kind)
	return Table[T]{kind}
}

// readAnywhere marks a table whose records other scopes may read, though they are not cached.
func (t Table[T]) readAnywhere() Table[T] {
	t.kind.ReadAnywhere = true
	return t
}

// Get returns the record with the key.
func (t Table[T]) Get(r Reader, key string) (record T, found bool) {
	if !storable(key) {
		return record, false
	}
	stored, _ := r.Record(t.kind, key)
	record, found = stored.(T)
	return record, found
}

// Ref follows a reference from another record, whose target is never removed.
func (t Table[T]) Ref(r Reader, key string) T {
	record, _ := t.Get(r, key)
	return record
}

// Scan returns a run of the table.
func (t Table[T]) Scan(r Reader, run Range) []T {
	return query[T](r, Query{Kind: t.kind, Range: run})
}

// Put saves a record. A clash in a unique index fails the transaction, so look first.
func (t Table[T]) Put(tx Tx, record T) { tx.PutRecord(t.kind, record) }

// Delete removes a record, if it exists.
func (t Table[T]) Delete(tx Tx, key string) { tx.DeleteRecord(t.kind, key) }

// Index finds records by a value derived from them.
type Index[T any] struct {
	kind  *Kind
	index *KindIndex
	// suffix ends each value that is looked up, and so narrows an index of pairs to one second part.
	suffix string
}

func (t Table[T]) index(name string, value func(T) string) Index[T] {
	index := &KindIndex{Name: name, Value: func(record any) string { return value(record.(T)) }}
	t.kind.Indexes = append(t.kind.Indexes, index)
	return Index[T]{kind: t.kind, index: index}
}

func (t Table[T]) unique(name string, value func(T) string) Index[T] {
	ix := t.index(name, value)
	ix.index.Unique = true
	return ix
}

func (ix Index[T]) query(value string, run Range) Query {
	return Query{Kind: ix.kind, Index: ix.index, Value: value + ix.suffix, Range: run}
}

// One returns the first record with the value.
func (ix Index[T]) One(r Reader, value string) (record T, found bool) {
	if storable(value) {
		if stored := r.Records(ix.query(value, Range{Limit: 1})); len(stored) > 0 {
			return stored[0].(T), true
		}
	}
	return record, false
}

// All returns the records with the value.
func (ix Index[T]) All(r Reader, value string) []T { return ix.Scan(r, value, Range{}) }

// Scan returns a run of the records with the value.
func (ix Index[T]) Scan(r Reader, value string, run Range) []T {
	if !storable(value) {
		return nil
	}
	return query[T](r, ix.query(value, run))
}

// Keys returns the keys of the records with an id as their value, without reading the records.
func (ix Index[T]) Keys(r Reader, id string) []string { return r.Keys(ix.query(id, Range{})) }

// Present returns those of the ids that some record has as its value. For many ids, it
// is far quicker than asking after each. Like Keys, it takes ids from records, never a user's text.
func (ix Index[T]) Present(r Reader, ids []string) []string {
	values := make([]string, len(ids))
	for i, id := range ids {
		values[i] = id + ix.suffix
	}
	slices.Sort(values)
	present := r.Present(ix.kind, ix.index, values)
	for i, value := range present {
		present[i] = strings.TrimSuffix(value, ix.suffix)
	}
	return present
}

// Below returns records whose values sort before value, lowest first.
func (ix Index[T]) Below(r Reader, value string, limit int) []T {
	return query[T](r, Query{Kind: ix.kind, Index: ix.index, Value: value, Below: true, Limit: limit})
}

// Side finds the records in which an agent has one role, such as that of granter.
type Side[T any] struct {
	Index[T]
	byStatus Index[T]
}

// side declares two indexes, so that a list of one status need not read the others.
func (t Table[T]) side(name string, agent, status func(T) string) Side[T] {
	return Side[T]{t.index(name, agent), t.index(name+"_status", func(record T) string { return Pair(agent(record), status(record)) })}
}

// Having returns the index of the records that were last written with a status, or with "", of all.
func (s Side[T]) Having(status string) Index[T] {
	if status == "" {
		return s.Index
	}
	s.byStatus.suffix = Pair("", status)
	return s.byStatus
}

func query[T any](r Reader, q Query) []T {
	if q.After != "" && !storable(q.After) {
		return nil
	}
	stored := r.Records(q)
	records := make([]T, len(stored))
	for i, record := range stored {
		records[i] = record.(T)
	}
	return records
}

// storable keeps a user's text from failing a lookup: no engine holds any other key.
func storable(s string) bool {
	return s != "" && len(s) <= 1024 && utf8.ValidString(s) && !strings.ContainsRune(s, 0)
}

// Pair joins two parts into one key or index value.
func Pair(a, b string) string { return a + "/" + b }

// when returns an index value only for the records that belong in the index.
func when(indexed bool, value string) string {
	if indexed {
		return value
	}
	return ""
}
