package chapter

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/store"
)

const (
	feedTopic store.Topic = "chapter"

	keptInMemory     = 1024 // events; a stream that is further behind reads the store
	keptChanges      = 32   // a node that misses more has all its streams look again
	streamsPerMember = 100
	streamsPerNode   = 20_000
)

// publish appends an event. Updates of the scope run one at a time, so no event ever
// appears behind one that a stream has passed.
func (e *edit) publish(topic string, payload any, views ...store.EventView) {
	e.state.LastEvent++
	store.ChapterEvents.Put(e.tx, store.ChapterEvent{Number: e.state.LastEvent, Topic: topic, At: e.Now, Payload: wire.MustMarshal(payload), Views: views})
}

// changed has a member's streams check their rights before they send anything more.
func (e *edit) changed(member string) {
	e.state.Changes++
	e.state.Changed = lastFew(e.state.Changed, member, keptChanges)
}

// feed reads each event once for all of a node's streams. It never waits for one of them:
// each has its own place in the log, and sends from its own goroutine.
type feed struct {
	mu      sync.RWMutex // guards the rest
	head    int64        // the last event that streams may send
	recent  []store.ChapterEvent
	changes int64
	streams map[string]map[*Stream]struct{} // by member
	count   int
}

func (c *Chapter) runFeed(ctx context.Context) {
	for ctx.Err() == nil {
		err := c.reg.Await(ctx, feedTopic, time.Hour, func(bool) (bool, error) { return false, c.reg.DB.View(ctx, c.feed.catchUp) })
		if err != nil { // the store is away, which the other jobs report
			select {
			case <-ctx.Done():
			case <-time.After(time.Second):
			}
		}
	}
}

// catchUp is called by one goroutine, the only one that writes head, recent and changes.
func (f *feed) catchUp(r store.Reader) error {
	state := stateOf(r)
	if state.LastEvent < f.head || state.Changes < f.changes || (state.LastEvent == f.head && state.Changes == f.changes) {
		return nil
	}
	fresh := eventsBetween(r, max(f.head, state.LastEvent-keptInMemory), state.LastEvent)
	f.mu.Lock()
	defer f.mu.Unlock()

	// Rights go stale before the events that followed the change become visible.
	missed := int(state.Changes - f.changes)
	changed := state.Changed[max(len(state.Changed)-missed, 0):]
	for member, streams := range f.streams {
		stale := missed > len(changed) || slices.Contains(changed, member)
		for s := range streams {
			if stale {
				s.stale.Store(true)
			}
			if stale || state.LastEvent > f.head {
				s.signal()
			}
		}
	}
	if int64(len(fresh)) == state.LastEvent-f.head {
		f.recent = append(f.recent[max(len(f.recent)+len(fresh)-keptInMemory, 0):], fresh...)
	} else { // recent must have no hole
		f.recent = nil
	}
	f.head, f.changes = state.LastEvent, state.Changes
	return nil
}

// eventsBetween returns the first of the stored events after one number and up to another.
func eventsBetween(r store.Reader, after, upTo int64) []store.ChapterEvent {
	if upTo <= after {
		return nil
	}
	events := store.ChapterEvents.Scan(r, store.Range{After: store.ChapterEventKey(after), Limit: int(min(upTo-after, keptInMemory))})
	return only(events, func(e store.ChapterEvent) bool { return e.Number <= upTo })
}

// since returns the events after a number, if they are all in memory, and the number of the last.
func (f *feed) since(after int64) (events []store.ChapterEvent, head int64, inMemory bool) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	behind := max(f.head-after, 0)
	if behind > int64(len(f.recent)) {
		return nil, f.head, false
	}
	return f.recent[int64(len(f.recent))-behind:], f.head, true
}

func (f *feed) add(s *Stream) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	member := s.caller.member
	if len(f.streams[member]) >= streamsPerMember || f.count >= streamsPerNode {
		return api.Errorf(api.RateLimited, "too many streams are open: the limits are %d for a member and %d in all", streamsPerMember, streamsPerNode).RetryIn(10 * time.Second)
	}
	if f.streams[member] == nil {
		f.streams[member] = map[*Stream]struct{}{}
	}
	f.streams[member][s] = struct{}{}
	f.count++
	return nil
}

func (f *feed) remove(s *Stream) {
	f.mu.Lock()
	defer f.mu.Unlock()
	member := s.caller.member
	delete(f.streams[member], s)
	if len(f.streams[member]) == 0 {
		delete(f.streams, member)
	}
	f.count--
}
