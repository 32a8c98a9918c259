package room

import (
	"context"
	"maps"
	"time"
)

// Work on large bodies and answers puts a party in debt, which passing time pays off.
// A party that is deep in debt is busy, and its further work of that kind takes turns.
// All of this is timed by the real clock, since it is about real processors.
const (
	userCost  = 4  // debt for each unit of work, so a quarter of a core is free
	guestCost = 20 // a twentieth
	busyDebt  = time.Second
	maxDebt   = 10 * time.Second

	restFactor  = 3           // a turn stays unused for this many times as long as it took
	longestTurn = time.Second // after which the work goes on, and the turn is over
	company     = time.Second // how long a user counts as present after a request
)

// stint is a stretch of work with no wait in it.
type stint struct {
	party   Party
	began   time.Time
	turns   chan struct{} // nil if it needed no turn
	timeout *time.Timer
}

// Served notes a user's request. Busy users take turns only for the sake of those who are not busy.
func (r *Room) Served(userID string) {
	now := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.isBusy(userID, now) {
		r.lastServed, r.lastServedAt = userID, now
	}
}

// Work begins work on a large body or answer, in turn if the party is busy. If the request
// has never waited, its time so far counts as work too. Never call it in a transaction.
func (t *Ticket) Work(ctx context.Context) error {
	s := &stint{party: t.party()}
	r := t.room
	r.mu.Lock()
	if t.stint != nil {
		r.mu.Unlock()
		return nil
	}
	var done time.Duration
	if !t.began.IsZero() {
		done = min(time.Since(t.began), longestTurn)
	}
	if r.mustTakeTurns(s.party) {
		p, _ := t.place(t.covered())
		s.turns = p.cores
	}
	r.mu.Unlock()

	if s.turns != nil {
		select {
		case s.turns <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	t.pause() // in case another goroutine of the request began meanwhile
	s.began = time.Now().Add(-done)
	s.timeout = time.AfterFunc(longestTurn-done, t.Pause)
	t.stint = s
	return nil
}

// Pause ends the request's work for now. Call it before any wait.
func (t *Ticket) Pause() {
	if t == nil {
		return
	}
	t.room.mu.Lock()
	defer t.room.mu.Unlock()
	t.pause()
}

// The methods below run under the room's lock.

func (t *Ticket) pause() {
	s := t.stint
	t.stint, t.began = nil, time.Time{}
	if s == nil {
		return
	}
	s.timeout.Stop()
	took := time.Since(s.began)
	t.room.charge(s.party, took)
	if s.turns != nil {
		time.AfterFunc(restFactor*took, func() { <-s.turns })
	}
}

func (r *Room) charge(party Party, took time.Duration) {
	now, cost := time.Now(), userCost*took
	if party.Guest {
		cost = guestCost * took
	}
	maps.DeleteFunc(r.paidOff, func(_ string, at time.Time) bool { return at.Before(now) })
	debt := max(r.paidOff[party.ID].Sub(now), 0)
	r.paidOff[party.ID] = now.Add(min(debt+cost, maxDebt))
}

func (r *Room) isBusy(partyID string, now time.Time) bool {
	return r.paidOff[partyID].After(now.Add(busyDebt))
}

func (r *Room) mustTakeTurns(party Party) bool {
	now := time.Now()
	hasCompany := r.lastServed != party.ID && now.Sub(r.lastServedAt) < company
	return r.isBusy(party.ID, now) && (party.Guest || hasCompany)
}
