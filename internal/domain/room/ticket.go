package room

import (
	"context"
	"time"

	"github.com/parley-relay/parley/api"
)

// lookEvery is how often a waiting request looks for slow clients in its way.
const lookEvery = 200 * time.Millisecond

// Ticket is one request's part of the room. Nil is the ticket of the relay's own work,
// which the methods that the domain calls leave unbounded.
//
// A request never waits for a pool that it already holds part of, except as a body that
// said what it would need. That rules out deadlock.
type Ticket struct {
	room  *Room
	party func() Party

	inHand        int // bytes
	modest, large hold
	lobby         hold
	closed        bool

	began time.Time // zero once the request has waited for anything
	stint *stint    // nil unless it is at work on something large
}

// NewTicket returns the ticket of a request. It asks for the party only if it takes room.
func (r *Room) NewTicket(link *Link, party func() Party) *Ticket {
	return &Ticket{room: r, party: party, modest: hold{link: link}, large: hold{link: link}, began: time.Now()}
}

type ticketKey struct{}

// With returns a context that carries a ticket.
func With(ctx context.Context, t *Ticket) context.Context {
	return context.WithValue(ctx, ticketKey{}, t)
}

// From returns the ticket in a context, or nil.
func From(ctx context.Context) *Ticket {
	t, _ := ctx.Value(ticketKey{}).(*Ticket)
	return t
}

// Spare returns how many more bytes the request may load with the room that it has.
func (t *Ticket) Spare() int {
	t.room.mu.Lock()
	defer t.room.mu.Unlock()
	return max(t.covered()-t.inHand, 0)
}

func (t *Ticket) covered() int { return max(Free, t.modest.size, t.large.size) }

// Use notes that the request has loaded so many of its spare bytes.
func (t *Ticket) Use(size int) {
	t.room.mu.Lock()
	defer t.room.mu.Unlock()
	t.inHand += size
}

// Receive waits until the request may hold size bytes of a body that has at most upTo.
func (t *Ticket) Receive(ctx context.Context, size, upTo int) error {
	party := t.party()
	t.room.mu.Lock()
	defer t.room.mu.Unlock()
	t.pause()
	err := t.await(ctx, party, size, upTo)
	if err == nil {
		t.inHand = size
	}
	return err
}

// Reserve waits until the request has so many bytes spare, and may work on them.
// Never call it in a transaction.
func (t *Ticket) Reserve(ctx context.Context, size int) error {
	if t == nil || size <= t.Spare() {
		return nil
	}
	if err := t.reserve(ctx, size); err != nil {
		return err
	}
	return t.Work(ctx)
}

func (t *Ticket) reserve(ctx context.Context, size int) error {
	party := t.party()
	t.room.mu.Lock()
	defer t.room.mu.Unlock()
	total := t.inHand + size
	if _, h := t.place(total); h.size > 0 {
		t.force(party, total)
		return nil
	}
	return t.await(ctx, party, total, total)
}

// TryReserve is [Ticket.Reserve] for a request that has nothing in hand. It does not
// wait, and reports whether there was room.
func (t *Ticket) TryReserve(size int) bool {
	if t == nil || size <= Free || size <= t.Spare() {
		return true
	}
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return t.reserve(ctx, size) == nil
}

// Cover counts an answer that is already in memory, whether or not it fits.
func (t *Ticket) Cover(size int) {
	if size <= Free {
		return
	}
	party := t.party()
	t.room.mu.Lock()
	defer t.room.mu.Unlock()
	if size > t.covered() {
		t.force(party, size)
	}
}

// Holds reports whether the request has any room.
func (t *Ticket) Holds() bool {
	t.room.mu.Lock()
	defer t.room.mu.Unlock()
	return t.covered() > Free
}

// Release gives back the request's room. Call it when what was read is no longer needed,
// and before any wait for another request, which may need the room.
func (t *Ticket) Release() {
	if t == nil {
		return
	}
	t.room.mu.Lock()
	defer t.room.mu.Unlock()
	t.release()
}

// Close releases the ticket for good, though a goroutine of its request may still use it.
func (t *Ticket) Close() {
	t.room.mu.Lock()
	defer t.room.mu.Unlock()
	t.closed = true
	t.release()
}

// The methods below run under the room's lock.

func (t *Ticket) release() {
	t.pause()
	t.inHand = 0
	t.room.lobby.free(&t.lobby)
	t.room.modest.free(&t.modest)
	t.room.large.free(&t.large)
}

// place returns where a request of a size belongs.
func (t *Ticket) place(size int) (*pool, *hold) {
	if size <= Modest && t.large.size == 0 {
		return t.room.modest, &t.modest
	}
	return t.room.large, &t.large
}

// enter is place for a request that is about to take room there.
func (t *Ticket) enter(party Party, size int) (*pool, *hold) {
	p, h := t.place(size)
	if h.size == 0 {
		p.enrol(h, party)
		h.since = t.room.clock()
	}
	return p, h
}

// settle follows each gain of room.
func (t *Ticket) settle() {
	if t.closed {
		t.release()
	} else if t.large.size > 0 {
		t.room.modest.free(&t.modest)
		t.room.lobby.free(&t.lobby)
	}
}

func (t *Ticket) force(party Party, size int) {
	p, h := t.enter(party, size)
	p.resize(h, size)
	p.shed(t.room.clock())
	t.settle()
}

// stepAside moves a request's modest hold to the lobby, so that no modest request waits
// behind one that waits for the large pool. It reports whether there was room.
func (t *Ticket) stepAside(party Party) bool {
	lobby, size := t.room.lobby, t.lobby.size+t.modest.size
	if t.lobby.size == 0 {
		lobby.enrol(&t.lobby, party)
	}
	d := &demand{hold: &t.lobby, upTo: size}
	if !d.fits(map[*limit]bool{}) {
		lobby.grant() // forgets a user who holds nothing
		return false
	}
	lobby.resize(&t.lobby, size)
	t.room.modest.free(&t.modest)
	return true
}

// await lets go of the lock while it waits.
func (t *Ticket) await(ctx context.Context, party Party, size, upTo int) error {
	p, h := t.enter(party, upTo)
	isNew := h.size == 0
	d := &demand{hold: h, size: size, upTo: upTo, since: t.room.clock(), granted: make(chan struct{})}
	p.queue = append(p.queue, d)
	p.grant()
	for !d.isGranted() {
		if ctx.Err() != nil {
			p.withdraw(d)
			return ctx.Err()
		}
		if p == t.room.large && t.modest.size > 0 && !t.stepAside(party) {
			p.withdraw(d)
			return api.Errorf(api.Unavailable, "too many large requests are waiting for room").
				WithHint("send fewer at once, or send them uncompressed with a Content-Length").RetryIn(5 * time.Second)
		}
		t.pause()
		p.cutSlow(d, t.room.clock())
		t.room.mu.Unlock()
		select {
		case <-d.granted:
		case <-ctx.Done():
		case <-time.After(lookEvery):
		}
		t.room.mu.Lock()
	}
	if isNew {
		h.since = t.room.clock()
	}
	t.settle()
	return nil
}
