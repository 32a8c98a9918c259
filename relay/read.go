package relay

import (
	"context"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// find returns a call that the actor is a party to.
func find(v *txn.Viewer, id string) (store.Invocation, error) {
	if inv, found := v.Invocation(id); found && inv.ID == id && (v.ActsAsID(inv.Target) || v.ActsAsID(inv.Caller)) {
		return inv, nil
	}
	return store.Invocation{}, api.Errorf(api.NotFound, "you have no invocation %.80q", id).WithStep(api.FindID, "invocations")
}

// Invocation returns a call with its payloads, once it has ended or needs input, or the wait is over.
func (r *Relay) Invocation(ctx context.Context, actor txn.Actor, id string, wait time.Duration) (api.Invocation, error) {
	return Await(ctx, r, actor, id, wait, func(v *txn.Viewer, view View) api.Invocation {
		return withPeers(v, showAll(v, api.MaxPayload, view))[0]
	})
}

// Await returns what read makes of a call when that stops, or the wait is over.
func Await[T any](ctx context.Context, r *Relay, actor txn.Actor, id string, wait time.Duration, read func(*txn.Viewer, View) T) (T, error) {
	return awaitAfter(ctx, r, actor, id, 0, wait, read)
}

func awaitAfter[T any](
	ctx context.Context, r *Relay, actor txn.Actor, id string, pause, wait time.Duration, read func(*txn.Viewer, View) T,
) (shown T, err error) {
	err = r.reg.AwaitAfter(ctx, CallTopic(id), pause, wait, func(last bool) (bool, error) {
		return r.reg.Read(ctx, actor, func(v *txn.Viewer) (bool, error) {
			view, err := Find(v, id)
			if err == nil && (last || view.Stopped()) {
				shown = read(v, view)
			}
			return view.Stopped(), err
		})
	})
	return shown, err
}
