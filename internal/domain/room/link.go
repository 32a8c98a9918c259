package room

import (
	"sync"
	"time"
)

// A client is slow if it has kept the relay waiting for slowAfter without moving a stride.
const (
	stride    = 512 << 10
	slowAfter = 2 * time.Second
)

// Link times the reads and writes of one client, so that a slow one can be cut off.
type Link struct {
	clock func() time.Time

	mu        sync.Mutex // guards the fields below
	interrupt func()     // set during a read or a write
	began     time.Time  // when that began
	waited    time.Duration
	moved     int // bytes in that time
	cut       bool
}

// NewLink returns the Link of a new request or socket.
func (r *Room) NewLink() *Link { return &Link{clock: r.clock} }

// Begin marks the start of a read or a write, which interrupt makes fail without waiting for it.
func (l *Link) Begin(interrupt func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.interrupt, l.began = interrupt, l.clock()
}

// End marks its end.
func (l *Link) End(moved int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.interrupt = nil
	l.waited += l.clock().Sub(l.began)
	l.moved += moved
	if l.moved >= stride {
		l.waited, l.moved = 0, 0
	}
}

// WasCut reports whether the client was cut off to make room.
func (l *Link) WasCut() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.cut
}

// cutIfSlow takes any client that the relay is waiting for as slow, if it is overdue.
func (l *Link) cutIfSlow(now time.Time, overdue bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	slow := overdue || l.waited+now.Sub(l.began) >= slowAfter
	if l.interrupt == nil || !slow {
		return false
	}
	l.cut = true
	l.interrupt()
	return true
}
