package room

import (
	"cmp"
	"maps"
	"runtime"
	"slices"
	"time"
)

// sizes are a pool's limits, in bytes.
type sizes struct{ whole, user, allGuests, guest int }

// pool hands out room to users in turn.
type pool struct {
	sizes         sizes
	whole, guests limit
	users         map[string]*limit // those who hold or wait
	holds         map[*hold]bool
	queue         []*demand
	turns         int           // the latest turn that was given out
	cores         chan struct{} // has an item for each turn at work that is taken or resting
}

func newPool(s sizes) *pool {
	return &pool{
		sizes: s, whole: limit{size: s.whole}, guests: limit{size: s.allGuests},
		users: map[string]*limit{}, holds: map[*hold]bool{},
		cores: make(chan struct{}, max(runtime.GOMAXPROCS(0)/2, 1)),
	}
}

// limit is what one user, all guests or everyone may hold, and do hold.
type limit struct {
	size, held int
	turn       int // of a user: the lowest goes first
}

// hold is what one request has of one pool.
type hold struct {
	size   int
	since  time.Time
	link   *Link
	limits []*limit // those that it counts against, its user's first
}

// demand is a request's wish to hold size bytes, on its way to holding upTo.
type demand struct {
	hold       *hold
	size, upTo int
	since      time.Time
	granted    chan struct{}
	blockedBy  *limit // nil if it only waits behind others
}

// enrol ties a hold to its party's limits.
func (p *pool) enrol(h *hold, party Party) {
	user := p.users[party.ID]
	if user == nil {
		p.turns++
		user = &limit{size: p.sizes.user, turn: p.turns}
		p.users[party.ID] = user
	}
	h.limits = []*limit{user, &p.whole}
	if party.Guest {
		user.size = p.sizes.guest
		h.limits = []*limit{user, &p.guests, &p.whole}
	}
}

// resize changes a hold, whatever its limits say.
func (p *pool) resize(h *hold, size int) {
	for _, l := range h.limits {
		l.held += size - h.size
	}
	h.size = size
	if size > 0 {
		p.holds[h] = true
	} else {
		delete(p.holds, h)
	}
}

// lacks returns how much others must give back before a demand fits a limit.
//
// It goes by all that the request will need, and not by the part that it asks for now. So
// some half-read body can always be finished, and they never all wait for each other.
// A request that is larger than the limit fits once it has that to itself.
func (d *demand) lacks(l *limit) int {
	others := l.held - d.hold.size
	return min(others, others+d.upTo-l.size)
}

// grant serves every demand that fits. One that does not fit a limit closes it to the new
// requests behind it, or a run of smaller ones could keep it waiting for ever.
func (p *pool) grant() {
	slices.SortStableFunc(p.queue, func(a, b *demand) int {
		begunFirst := cmp.Compare(b.hold.size, a.hold.size)
		return cmp.Or(begunFirst, cmp.Compare(a.hold.limits[0].turn, b.hold.limits[0].turn))
	})
	closed, waiting := map[*limit]bool{}, map[*limit]bool{}
	p.queue = slices.DeleteFunc(p.queue, func(d *demand) bool {
		user := d.hold.limits[0]
		if !d.fits(closed) {
			waiting[user] = true
			return false
		}
		if d.hold.size == 0 {
			p.turns++
			user.turn = p.turns
		}
		p.resize(d.hold, d.size)
		close(d.granted)
		return true
	})
	maps.DeleteFunc(p.users, func(_ string, user *limit) bool { return user.held == 0 && !waiting[user] })
}

func (d *demand) fits(closed map[*limit]bool) bool {
	d.blockedBy = nil
	for _, l := range d.hold.limits {
		if closed[l] && d.hold.size == 0 {
			return false
		}
		if d.lacks(l) > 0 {
			d.blockedBy, closed[l] = l, true
			return false
		}
	}
	return true
}

func (d *demand) isGranted() bool {
	select {
	case <-d.granted:
		return true
	default:
		return false
	}
}

// withdraw takes a demand out of the queue.
func (p *pool) withdraw(d *demand) {
	p.queue = slices.DeleteFunc(p.queue, func(other *demand) bool { return other == d })
	p.grant()
}

// free gives back all of a hold.
func (p *pool) free(h *hold) {
	if h.size > 0 {
		p.resize(h, 0)
		p.grant()
	}
}

const (
	// longHold is how long a user's slow client may keep that same user's other requests waiting.
	longHold = 5 * time.Minute

	// longWait is how long a client of any speed may keep another user waiting.
	longWait = 10 * time.Second
)

// cutSlow cuts off as many slow clients as stand in a demand's way, the largest first.
func (p *pool) cutSlow(d *demand, now time.Time) {
	if d.blockedBy == nil {
		return
	}
	lacking := d.lacks(d.blockedBy)
	for _, h := range slices.SortedFunc(maps.Keys(p.holds), func(a, b *hold) int { return cmp.Compare(b.size, a.size) }) {
		spared := h.limits[0] == d.hold.limits[0] && now.Sub(h.since) < longHold
		overdue := min(now.Sub(h.since), now.Sub(d.since)) >= longWait
		if lacking > 0 && !spared && slices.Contains(h.limits, d.blockedBy) && h.link.cutIfSlow(now, overdue) {
			lacking -= h.size
		}
	}
}

// shed cuts off every slow client, if so much has been taken without waiting that the pool is far past its size.
func (p *pool) shed(now time.Time) {
	if p.whole.held <= 2*p.whole.size {
		return
	}
	for h := range p.holds {
		h.link.cutIfSlow(now, false)
	}
}
