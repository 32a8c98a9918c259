package relay

import (
	"context"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// Undo returns a function that puts claimed calls back in their inbox, for when they never
// reach their worker. That does not count as a delivery. The function keeps no payloads.
// It is not inlined, which would grow the stack of each idle long poll.
//
//go:noinline
func (r *Relay) Undo(ctx context.Context, claimed []api.Invocation) func() {
	calls, leases := make([]store.Invocation, len(claimed)), make(map[string]string, len(claimed))
	for i, inv := range claimed {
		calls[i] = store.Invocation{ID: inv.ID, Target: inv.GranterAgentID}
		leases[inv.ID] = inv.LeaseID
	}
	return func() {
		err := r.eachAtOnce(context.WithoutCancel(ctx), calls, func(e *registry.Editor, inv *store.Invocation) {
			if inv.Status == api.InProgress && checkHolder(inv, leases[inv.ID], api.NotReleasable) == nil {
				undeliver(inv)
				audit(e, inv, callRequeued, "its claim could not be sent to its worker", store.Payload{})
				requeue(e, inv, time.Time{})
			}
		})
		if err != nil {
			r.log.Error("a claim that could not be sent was not given back; its calls wait for their leases or deadlines", "error", err)
		}
	}
}
