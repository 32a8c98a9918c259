package relay

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// deliverTo is deliver for a worker that may have given its id. Such a worker has one lease id
// for each turn of a call. So if it sleeps past its lease, only a delivery to another worker
// supersedes its result, and a delivery back to it does not count toward maxDeliveries.
func deliverTo(v *registry.Viewer, inv *store.Invocation, lease time.Duration, workerID string) {
	previous := inv.LeaseID
	if inv.Deliveries == 0 {
		inv.Detail.Repeats = 0
	}
	deliver(v, inv, lease)
	if workerID == "" {
		return
	}
	name := fmt.Appendf(nil, "%s %d %s", inv.ID, len(inv.Turns()), workerID)
	inv.LeaseID = uuid.NewSHA1(uuid.Nil, name).String()
	if inv.LeaseID == previous {
		inv.Detail.Repeats++
	}
}

// holds reports whether a worker has the call's latest delivery. Stock workers send no lease id.
func holds(inv *store.Invocation, leaseID string) bool {
	return !inv.Push && inv.LeaseID != "" && (leaseID == "" || leaseID == inv.LeaseID)
}

func checkHolder(inv *store.Invocation, leaseID string, unclaimed api.Code) error {
	switch {
	case inv.Status.Final():
		return settled(inv)
	case isDraft(inv):
		return api.Errorf(api.AlreadySettled, "the call already has a result, which waits for an owner").WithHint("see `parley approvals list`")
	case inv.Detail.Asking > 0:
		return api.Errorf(api.AlreadySettled, "the call is waiting for its caller's reply").WithHint("it comes back to the inbox with that")
	case holds(inv, leaseID):
		return nil
	case holds(inv, ""):
		return api.Errorf(api.LeaseSuperseded, "the lease lapsed, and the call has been delivered again").WithHint("stop working on it")
	}
	return api.Errorf(unclaimed, "the call has not been claimed").WithHint("take it from the inbox first, with `parley inbox pull`")
}

// Heartbeat renews a claim's lease, and returns the call without its payloads. If asked
// to wait, it returns early when the call ends, which is how a worker learns to stop.
func (r *Relay) Heartbeat(ctx context.Context, actor registry.Actor, id string, req api.LeaseRequest) (shown api.Invocation, err error) {
	shown, err = r.act(ctx, actor, id, serving, func(e *registry.Editor, inv *store.Invocation) error {
		err := checkHolder(inv, req.LeaseID, api.NotClaimed)
		if err == nil {
			renew(e.Viewer, inv, api.Seconds(req.LeaseSecs, api.MaxLease))
			save(e, inv)
		}
		return err
	})
	if err == nil && req.WaitSecs > 0 {
		err = r.await(ctx, actor, id, api.Seconds(req.WaitSecs, api.MaxWait), func(v *registry.Viewer, inv store.Invocation) { shown = show(v, inv) })
	}
	return shown, err
}

// Release gives back a claimed call that was not worked on. It does not count as a delivery.
func (r *Relay) Release(ctx context.Context, actor registry.Actor, id string, req api.LeaseRequest) (api.Invocation, error) {
	return r.act(ctx, actor, id, serving, func(e *registry.Editor, inv *store.Invocation) error {
		if inv.Status != api.InProgress {
			return api.Errorf(api.NotReleasable, "the call is %s, and only one in progress can be released", inv.Status)
		}
		err := checkHolder(inv, req.LeaseID, api.NotReleasable)
		if err == nil {
			undeliver(inv)
			audit(e, inv, callRequeued, "released by its worker", store.Payload{})
			requeue(e, inv, time.Time{})
		}
		return err
	})
}
