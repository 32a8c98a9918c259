package store

import (
	"time"
)

// SortableTime formats a time for an index.
func SortableTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000Z") }

func (t Table[T]) byTime(name string, at func(T) time.Time) Index[T] {
	return t.index(name, func(record T) string { return SortableTime(at(record)) })
}

// Passed reports whether an optional time is set and has come.
func Passed(t, now time.Time) bool { return !t.IsZero() && !now.Before(t) }

// Clock tells the time. Tests move it.
type Clock func() time.Time

// Now returns the time as every engine can store it.
func (c Clock) Now() time.Time { return c().UTC().Truncate(time.Microsecond) }
