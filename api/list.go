package api

import "time"

// Page selects part of a list. With no Limit a list is whole, unless it is history.
type Page struct {
	Limit  int    `query:"limit"`
	Cursor string `query:"cursor"`
}

// List is one page of a list. Next is the cursor of the following page, or "" on the last.
type List[T any] struct {
	Items []T
	Next  string
}

// Direction filters a list by the side that the reader is on.
type Direction string

// Outbound is what the reader proposed, granted or called; Inbound is what it received.
const (
	AllDirections Direction = "all"
	Outbound      Direction = "outbound"
	Inbound       Direction = "inbound"
)

// Filter selects friendships, grants or invocations.
type Filter struct {
	Direction Direction `query:"direction"`
	Status    string    `query:"status"`
	Agent     string    `query:"agent_id"` // one of the reader's own
	Page
}

// Wait asks the relay to hold its answer until there is news, for up to [MaxWait].
type Wait struct {
	Secs int `query:"wait"`
}

// Duration is how long the relay holds the request.
func (w Wait) Duration() time.Duration { return Seconds(w.Secs, MaxWait) }

// OrNil returns nil for a zero value, for the fields that are null when empty.
func OrNil[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

// OrZero is the inverse of [OrNil].
func OrZero[T any](p *T) T {
	if p == nil {
		var zero T
		return zero
	}
	return *p
}
