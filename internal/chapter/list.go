package chapter

import (
	"slices"

	"github.com/parley-relay/parley/store"
)

// maxListed bounds the lists that show only the newest.
const maxListed = 200

var newest = store.Range{Desc: true, Limit: maxListed}

// each shows every record.
func each[T, U any](records []T, show func(T) U) []U {
	shown := make([]U, len(records))
	for i, record := range records {
		shown[i] = show(record)
	}
	return shown
}

// only filters records in place.
func only[T any](records []T, keep func(T) bool) []T {
	return slices.DeleteFunc(records, func(record T) bool { return !keep(record) })
}

// firstFew appends to a copy of a list for the digest, unless that is full.
func firstFew(list []string, item string) []string {
	if len(list) >= namedInDigest {
		return list
	}
	return append(slices.Clone(list), item)
}

// lastFew appends to a copy, since a stored slice is shared, and keeps the last n.
func lastFew(list []string, item string, n int) []string {
	return append(slices.Clone(list[max(len(list)-n+1, 0):]), item)
}
