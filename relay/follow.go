package relay

import (
	"context"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/room"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// eventsAtOnce bounds one read of a stream.
const eventsAtOnce = 256

// phase is as much of a call's state as a stream reports.
type phase struct {
	status     api.Status
	waitingFor api.WaitingFor
	asking     int
}

func phaseOf(inv *store.Invocation) phase {
	return phase{inv.Status, inv.Detail.WaitingFor, inv.Detail.Asking}
}

// glimpse is one read of a call that is being followed.
type glimpse[T any] struct {
	inv    View
	events []api.Event
	upTo   int
	status *T // set if there are no more events, and the phase has changed
}

// follow gives emit each new glimpse of a call until it is done, and an empty one every
// few seconds. Each read checks the credential and the call anew, so a revoke stops it.
func follow[T any](ctx context.Context, r *Relay, actor registry.Actor, id string, after int, seen phase,
	status func(*registry.Viewer, *store.Invocation) T, emit func(glimpse[T]) (done bool, err error),
) error {
	news, stopNews := r.reg.DB.Watch(eventTopic(id))
	defer stopNews()
	ends, stopEnds := r.reg.DB.Watch(callTopic(id))
	defer stopEnds()
	for {
		g, err := registry.Read(ctx, r.reg, actor, func(v *registry.Viewer) (g glimpse[T], err error) {
			if g.inv, err = Find(v, id); err != nil {
				return g, err
			}
			g.upTo = min(g.inv.Detail.Events, min(after, api.MaxEvents)+eventsAtOnce)
			g.events = g.inv.visible(eventsOf(v, &g.inv.Invocation, span(min(after, g.upTo), g.upTo)...)...)
			if g.upTo == g.inv.Detail.Events && phaseOf(&g.inv.Invocation) != seen {
				g.status = new(status(v, &g.inv.Invocation))
			}
			return g, nil
		})
		if err != nil {
			return err
		}
		if done, err := emit(g); done || err != nil {
			return err
		}
		if after = g.upTo; after < g.inv.Detail.Events {
			continue
		}
		seen = phaseOf(&g.inv.Invocation)
		room.From(ctx).Pause()
		select {
		case <-news:
		case <-ends:
		case <-time.After(registry.RecheckEvery):
		case <-r.reg.Draining:
			return api.Errorf(api.Unavailable, "the relay is restarting, and the call goes on").WithHint("subscribe to it again").RetryIn(time.Second)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Follow gives emit a call's stored events past the given number, and each change of its
// status, until it ends. While nothing happens, emit gets an empty batch every few seconds.
func (r *Relay) Follow(ctx context.Context, actor registry.Actor, id string, after int, emit func([]api.Event) error) error {
	return follow(ctx, r, actor, id, max(after, 0), phase{}, statusEvent, func(g glimpse[api.Event]) (bool, error) {
		if g.status != nil && (g.status.Seq == 0 || g.status.Seq > after) {
			g.events = append(g.events, *g.status)
		}
		return g.status != nil && g.status.Status.Final(), emit(g.events)
	})
}

// statusEvent takes the call as its reader may see it.
func statusEvent(v *registry.Viewer, inv *store.Invocation) api.Event {
	answer := showAnswer(v, *inv)
	event := api.Event{
		Kind: api.EventStatus, At: changedAt(inv), Status: inv.Status, WaitingFor: inv.Detail.WaitingFor,
		ErrorCode: inv.Detail.ErrorCode, Error: inv.Detail.ErrorMessage, Output: answer.Output,
	}
	if api.OrZero(answer.ErrorCode) == api.OutputExpired {
		event.ErrorCode, event.Error = api.OutputExpired, api.OutputExpiredMessage
	}
	if inv.Status.Final() {
		event.Seq = inv.Detail.Events + 1
	}
	return event
}

func changedAt(inv *store.Invocation) time.Time {
	latest := inv.CreatedAt
	for _, t := range [...]time.Time{inv.ClaimedAt, inv.Detail.ChangedAt, inv.EndedAt} {
		if t.After(latest) {
			latest = t
		}
	}
	return latest
}
