package relay

import (
	"cmp"
	"context"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// subject is a call that an actor is about to change, as it was just before.
type subject struct {
	actor      registry.Actor
	id, target string
	side       side
	capability store.Capability
}

// side is one of a call's two parties.
type side struct {
	of   func(store.Invocation) string
	name string
}

var (
	serving = side{func(inv store.Invocation) string { return inv.Target }, "the agent that was called"}
	calling = side{func(inv store.Invocation) string { return inv.Caller }, "the caller"}
)

func (s side) check(v *registry.Viewer, inv store.Invocation) error {
	if !v.ActsAsID(s.of(inv)) {
		return api.Errorf(api.Forbidden, "only %s can do that", s.name)
	}
	return nil
}

func (r *Relay) subject(ctx context.Context, actor registry.Actor, id string, as side) (subject, error) {
	return registry.Read(ctx, r.reg, actor, func(v *registry.Viewer) (subject, error) {
		inv, err := find(v, id)
		return subject{actor, id, inv.Target, as, store.Capabilities.Ref(v, inv.CapabilityID)},
			cmp.Or(err, as.check(v, inv))
	})
}

// change applies fn to a call, and returns it without its payloads. A refusal from fn
// still commits, since by then the call may have expired, or a late result have been kept.
func (r *Relay) change(ctx context.Context, s subject, fn func(*registry.Editor, *store.Invocation) error) (api.Invocation, error) {
	var refusal error
	shown, err := registry.Write(ctx, r.reg, s.actor, store.Inbox(s.target), func(e *registry.Editor) (api.Invocation, error) {
		inv, err := find(e.Viewer, s.id)
		if err = cmp.Or(err, s.side.check(e.Viewer, inv)); err != nil {
			return api.Invocation{}, err
		}
		expire(e, &inv)
		refusal = fn(e, &inv)
		return show(e.Viewer, inv), nil
	})
	return shown, cmp.Or(err, refusal)
}

// act is change for a step that needs no preparation.
func (r *Relay) act(ctx context.Context, actor registry.Actor, id string, as side, fn func(*registry.Editor, *store.Invocation) error) (api.Invocation, error) {
	s, err := r.subject(ctx, actor, id, as)
	if err != nil {
		return api.Invocation{}, err
	}
	return r.change(ctx, s, fn)
}
