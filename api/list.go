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
