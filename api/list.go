package api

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

// Paged is a [List] of any type. It travels as an array of its items, with its cursor in a Link header.
type Paged interface {
	Parts() (items any, next *string)
}

// Parts returns pointers to the list's two fields.
func (l *List[T]) Parts() (items any, next *string) { return &l.Items, &l.Next }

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

// StatusFilter is the part of [Filter] that approvals are listed by.
type StatusFilter struct {
	Status string `query:"status"`
	Page
}
