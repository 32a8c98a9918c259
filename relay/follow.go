package relay

import (
	"context"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// eventsAtOnce bounds one read of a stream.
const eventsAtOnce = 256

// Position is how far a reader has followed a call.
type Position struct {
	Events     int
	Status     api.Status
	WaitingFor api.WaitingFor
	Question   int // the event, if it is asking
}

// Position returns that of a reader who has seen all of the call so far.
func (view View) Position() Position {
	at := Position{Events: view.Detail.Events, Status: view.Status(), WaitingFor: view.WaitingFor()}
	if view.Phase == store.Asking {
		at.Question = at.Events
	}
	return at
}

// News is one read of a call that is being followed.
type News struct {
	View
	After, UpTo int  // the events that are new
	Changed     bool // there are no more events, and the status is not the one last seen
}

// Follow has render put each read of a call past a position into a door's words, and gives
// those to emit, until render says that it is done. It also reads every few seconds, and each
// read checks the credential and the call anew, so a revoke stops it.
func Follow[T any](ctx context.Context, r *Relay, actor txn.Actor, id string, at Position,
	render func(*txn.Viewer, News) (items []T, done bool), emit func([]T) error,
) error {
	events, stopEvents := r.reg.DB.Watch(EventTopic(id))
	defer stopEvents()
	ends, stopEnds := r.reg.DB.Watch(CallTopic(id))
	defer stopEnds()
	for {
		var next Position
		var more, done bool
		items, err := r.reg.Read(ctx, actor, func(v *txn.Viewer) (items []T, _ error) {
			view, err := Find(v, id)
			if err != nil {
				return nil, err
			}
			seen := at
			seen.Events = min(view.Detail.Events, min(at.Events, api.MaxEvents)+eventsAtOnce)
			next, more = view.Position(), seen.Events < view.Detail.Events
			if more {
				next = seen
			}
			items, done = render(v, News{view, at.Events, seen.Events, next != seen})
			return items, nil
		})
		if err == nil {
			err = emit(items)
		}
		if done || err != nil {
			return err
		}
		at = next
		if more {
			continue
		}
		select {
		case <-events:
		case <-ends:
		case <-time.After(txn.RecheckEvery):
		case <-r.reg.Draining:
			return api.Errorf(api.Unavailable, "the relay is restarting, and the call goes on").WithHint("subscribe to it again").RetryIn(time.Second)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// FollowEvents gives emit a call's stored events past the given number, and each change of its
// status, until it ends. While nothing happens, emit gets an empty batch every few seconds.
func (r *Relay) FollowEvents(ctx context.Context, actor txn.Actor, id string, after int, emit func([]api.Event) error) error {
	return Follow(ctx, r, actor, id, Position{Events: max(after, 0)}, func(v *txn.Viewer, news News) ([]api.Event, bool) {
		events := news.Events(v, news.After, news.UpTo)
		if !news.Changed {
			return events, false
		}
		if status := statusEvent(v, news.View); status.Seq == 0 || status.Seq > after {
			events = append(events, status)
		}
		return events, news.Ended()
	}, emit)
}

func statusEvent(v *txn.Viewer, view View) api.Event {
	answer := showAnswer(v, view)
	event := api.Event{
		Kind: api.EventStatus, At: view.ChangedAt(), Status: answer.Status, WaitingFor: view.WaitingFor(),
		ErrorCode: api.OrZero(answer.ErrorCode), Error: api.OrZero(answer.Error), Output: answer.Output,
	}
	if view.Ended() {
		event.Seq = view.Detail.Events + 1
	}
	return event
}
