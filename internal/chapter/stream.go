package chapter

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/store"
)

// Stream follows one subscription. It is for one goroutine, which must close it.
type Stream struct {
	chapter *Chapter
	caller  Caller
	id      string
	wake    chan struct{}
	stale   atomic.Bool // member and subscription must be read again

	member       store.ChapterMember
	subscription store.Subscription
	cursor       int64 // the last event that was sent or passed over
	queue        []store.ChapterEvent
}

// Stream opens one of the caller's subscriptions after an event or, if that is nil, where the subscription began.
func (c *Chapter) Stream(ctx context.Context, caller Caller, id string, after *int64) (*Stream, error) {
	s := &Stream{chapter: c, caller: caller, id: id, wake: make(chan struct{}, 1)}
	// Join the feed before reading: a change between the two would otherwise be missed.
	if err := c.feed.add(s); err != nil {
		return nil, err
	}
	last, err := s.load(ctx)
	if err != nil {
		s.Close()
		return nil, err
	}
	s.cursor = s.subscription.After
	if after != nil {
		s.cursor = min(*after, last) // an id from the future must not hide what comes until then
	}
	return s, nil
}

// Close releases the stream.
func (s *Stream) Close() { s.chapter.feed.remove(s) }

func (s *Stream) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// load reads the stream's rights, and returns the number of the chapter's last event.
func (s *Stream) load(ctx context.Context) (int64, error) {
	return read(ctx, s.chapter, s.caller, func(v *view) (_ int64, err error) {
		s.member = v.me
		s.subscription, err = v.subscription(s.id)
		return stateOf(v).LastEvent, err
	})
}

// Next returns the next event that the member may read as it stands now, or nil if none
// comes within the wait. It fails once the subscription or the membership has ended, and
// with io.EOF when the node drains.
func (s *Stream) Next(ctx context.Context, wait time.Duration) (*protocol.Event, error) {
	timeout := time.NewTimer(wait)
	defer timeout.Stop()
	for {
		if err := s.fill(ctx); err != nil {
			return nil, err
		}
		if s.stale.Swap(false) || store.Passed(s.subscription.ExpiresAt, s.chapter.reg.Clock.Now()) {
			if _, err := s.load(ctx); err != nil {
				return nil, err
			}
		}
		if len(s.queue) > 0 {
			event := s.queue[0]
			s.queue, s.cursor = s.queue[1:], event.Number
			if payload := s.payload(event); payload != nil {
				return &protocol.Event{ID: event.Number, Topic: event.Topic, Data: payload}, nil
			}
			continue
		}
		select {
		case <-s.wake:
		case <-timeout.C:
			return nil, nil
		case <-s.chapter.reg.Draining:
			return nil, io.EOF
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (s *Stream) fill(ctx context.Context) (err error) {
	if len(s.queue) > 0 {
		return nil
	}
	events, head, inMemory := s.chapter.feed.since(s.cursor)
	if !inMemory {
		events, err = peek(ctx, s.chapter, func(r store.Reader) []store.ChapterEvent { return eventsBetween(r, s.cursor, head) })
		if err == nil && len(events) == 0 { // they have all expired
			s.cursor = head
		}
	}
	s.queue = events
	return err
}

// payload returns nil for an event that is not for this stream.
func (s *Stream) payload(event store.ChapterEvent) json.RawMessage {
	if !slices.Contains(s.subscription.Topics, event.Topic) || max(s.member.Score, 0) < protocol.Topics[event.Topic] {
		return nil
	}
	for _, view := range event.Views {
		if slices.Contains(view.Members, s.member.ID) || (view.Leaders && leads(s.member)) {
			return view.Payload
		}
	}
	return event.Payload
}
