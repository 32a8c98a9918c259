package relay

import (
	"context"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/registry"
)

// A door asks these before it reads a large body, so that a stranger's costs nothing.
// The operation itself checks again.

// MayServe refuses an actor who is not the agent that a call was made to.
func (r *Relay) MayServe(ctx context.Context, actor registry.Actor, id string) error {
	_, err := r.subject(ctx, actor, id, serving)
	return err
}

// MayReply refuses an actor who did not make a call.
func (r *Relay) MayReply(ctx context.Context, actor registry.Actor, id string) error {
	_, err := r.subject(ctx, actor, id, calling)
	return err
}

// MayCall refuses an actor who can call nothing at an address.
func (r *Relay) MayCall(ctx context.Context, actor registry.Actor, at Address) error {
	_, err := registry.Read(ctx, r.reg, actor, func(v *registry.Viewer) (struct{}, error) {
		choices, err := choicesOf(v, at.Agent, actor.AgentID, at.Capability)
		if err != nil {
			return struct{}{}, err
		}
		var refusal *api.Error
		for _, call := range choices {
			standing := grants.Standing(v, call)
			if standing == nil {
				return struct{}{}, nil
			}
			if refusal == nil || call.Grant.ID != "" { // a grant that has ended is the likelier reason
				refusal = standing
			}
		}
		return struct{}{}, refusal
	})
	return err
}
