// Package room owns the bound on the bytes that a node's requests have in memory: their
// bodies on the way in, and their answers on the way out.
//
// Each request carries a [Ticket] in its context. It takes room as its body arrives and
// before it loads payloads, and waits its user's turn if there is none. A slow client
// keeps its room only until someone else needs it. Those who keep the processors busy
// with large requests also take turns at that; see [Ticket.Work].
package room

import (
	"sync"
	"time"

	"github.com/parley-relay/parley/api"
)

const (
	// Free is how much a request may have in hand without taking room.
	Free = 64 << 10

	// Modest is the most that a request takes from the pool for modest ones, where the
	// largest cannot get in its way.
	Modest = 2 << 20

	// largest fits the largest payload and what goes around it.
	largest = api.MaxPayload + 1<<20
)

// Room is one node's memory for requests. A byte in it is copied a few times on its way.
type Room struct {
	clock func() time.Time

	mu            sync.Mutex // guards the fields below, and every ticket's holdings
	modest, large *pool
	lobby         *pool // for what requests have in hand while they wait to move from modest to large

	paidOff      map[string]time.Time // when each party's debt of work ends
	lastServed   string               // the latest user who was not busy
	lastServedAt time.Time
}

// New returns an empty Room.
func New(clock func() time.Time) *Room {
	return &Room{
		clock:  clock,
		modest: newPool(sizes{whole: 24 << 20, user: 8 << 20, allGuests: 12 << 20, guest: 3 << 20}),
		large:  newPool(sizes{whole: 3 * largest, user: 2 * largest, allGuests: 2 * largest, guest: largest}),
		lobby:  newPool(sizes{whole: 48 << 20, user: 32 << 20, allGuests: 16 << 20, guest: 4 << 20}),

		paidOff: map[string]time.Time{},
	}
}

// Usage returns the bytes that are taken, and the number of requests that wait for more.
func (r *Room) Usage() (held, waiting int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.modest.whole.held + r.large.whole.held + r.lobby.whole.held, len(r.modest.queue) + len(r.large.queue)
}

// Party is whose share a request draws on.
type Party struct {
	ID string
	// Guest marks those of whom one person can make any number. They have a limit in common.
	Guest bool
}
