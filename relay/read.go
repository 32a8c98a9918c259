package relay

import (
	"context"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// find returns a call that the actor is a party to.
func find(v *registry.Viewer, id string) (store.Invocation, error) {
	if inv, found := v.Invocation(id); found && inv.ID == id && (v.ActsAsID(inv.Target) || v.ActsAsID(inv.Caller)) {
		return inv, nil
	}
	return store.Invocation{}, api.Errorf(api.NotFound, "you have no invocation %.80q", id).WithHint("`parley invocations list` shows their ids")
}

// Invocation returns a call with its payloads, once it has ended or needs input, or the wait is over.
func (r *Relay) Invocation(ctx context.Context, actor registry.Actor, id string, wait time.Duration) (shown api.Invocation, err error) {
	err = r.await(ctx, actor, id, wait, func(v *registry.Viewer, inv store.Invocation) {
		shown = withPeers(v, showAll(v, []store.Invocation{inv}, api.MaxPayload))[0]
	})
	return shown, err
}

// await calls read on the call as it is when it stops or the wait is over.
func (r *Relay) await(ctx context.Context, actor registry.Actor, id string, wait time.Duration, read func(*registry.Viewer, store.Invocation)) error {
	return r.awaitAfter(ctx, actor, id, 0, wait, read)
}

func (r *Relay) awaitAfter(ctx context.Context, actor registry.Actor, id string, pause, wait time.Duration, read func(*registry.Viewer, store.Invocation)) error {
	return r.reg.AwaitAfter(ctx, callTopic(id), pause, wait, func(last bool) (bool, error) {
		return registry.Read(ctx, r.reg, actor, func(v *registry.Viewer) (bool, error) {
			inv, err := find(v, id)
			if err == nil && (last || stopped(&inv)) {
				read(v, inv)
			}
			return stopped(&inv), err
		})
	})
}
