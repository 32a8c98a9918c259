package relay

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// maxDeliveries bounds redelivery under "auto", in case the call itself is what kills workers.
const maxDeliveries = 3

// deliver leases a pending call; the commit that saves this is the delivery. With no lease,
// the claim holds until the deadline.
//
// A worker that gives its id has one lease id for each turn of a call. So if it sleeps past its
// lease, only a delivery to another worker supersedes its result, and a delivery back to it
// does not count toward maxDeliveries.
func deliver(e *txn.Editor, inv *store.Invocation, lease time.Duration, workerID string) {
	if inv.Deliveries == 0 {
		inv.Detail.Repeats = 0
	}
	if !resumesTask(inv) {
		inv.Deliveries++
	}
	leaseID := store.NewID()
	if workerID != "" {
		leaseID = uuid.NewSHA1(uuid.Nil, fmt.Appendf(nil, "%s %d %s", inv.ID, len(inv.Turns()), workerID)).String()
	}
	if leaseID == inv.LeaseID {
		inv.Detail.Repeats++
	}
	inv.LeaseID, inv.ClaimedAt, inv.LeaseSecs = leaseID, e.Now, 0
	renew(e, inv, lease)
}

// resumesTask reports whether the next push only follows a task that this turn has already started.
func resumesTask(inv *store.Invocation) bool { return inv.Detail.TaskID != "" && inv.Deliveries > 0 }

// renew extends a lease, by its own length if no other is given. It also revives one that
// lapsed, as long as nobody else has been given the call.
func renew(e *txn.Editor, inv *store.Invocation, lease time.Duration) {
	moveDeliver.apply(e, inv, "", store.Payload{})
	if !inv.Push && needsHuman(e, inv) {
		return // a person cannot be asked for heartbeats
	}
	if lease > 0 {
		inv.LeaseSecs = int(lease / time.Second)
	}
	if inv.LeaseSecs > 0 {
		inv.Until = e.Now.Add(time.Duration(inv.LeaseSecs) * time.Second)
	}
}

// lapseLease handles a delivery that may have run and will never report. The call is
// delivered again only where that is safe or asked for.
func lapseLease(e *txn.Editor, inv *store.Invocation) {
	policy := store.Capabilities.Ref(e, inv.CapabilityID).Redelivery
	switch {
	case inv.Detail.TaskID != "", policy == api.RedeliverAlways:
	case inv.Push, policy == api.RedeliverNever:
		finish(e, inv, failure(api.OutcomeUnknown, "the call was delivered and then nothing was heard, so it may or may not have run"))
		return
	case inv.Deliveries-inv.Detail.Repeats >= maxDeliveries:
		reason := fmt.Sprintf("the call was delivered %d times, and each lease lapsed", inv.Deliveries)
		finish(e, inv, result{status: api.Timeout, code: api.LeaseLapsed, reason: reason})
		return
	}
	moveLapse.apply(e, inv, unanswered, store.Payload{})
	requeue(e, inv)
}

const unanswered = "went unanswered, and was queued again"

// holds reports whether a worker has the call's latest delivery. Stock workers send no lease id.
func holds(inv *store.Invocation, leaseID string) bool {
	return !inv.Push && inv.LeaseID != "" && (leaseID == "" || leaseID == inv.LeaseID)
}

func checkHolder(inv *store.Invocation, leaseID string, unclaimed api.Code) error {
	switch {
	case inv.Ended():
		return errEnded(inv)
	case inv.Phase == store.Draft:
		return api.Errorf(api.AlreadySettled, "the call already has a result, which waits for an owner").WithStep(api.ListApprovals)
	case inv.Phase == store.Asking:
		return api.Errorf(api.AlreadySettled, "the call is waiting for its caller's reply").WithHint("it comes back to the inbox with that")
	case !slices.Contains(answerable, inv.Phase):
	case holds(inv, leaseID):
		return nil
	case holds(inv, ""):
		return api.Errorf(api.LeaseSuperseded, "the lease lapsed, and the call has been delivered again").WithHint("stop working on it")
	}
	return api.Errorf(unclaimed, "the call has not been claimed").WithStep(api.ClaimCall)
}

// Heartbeat renews a claim's lease, and returns the call without its payloads. If asked
// to wait, it returns early when the call ends, which is how a worker learns to stop.
func (r *Relay) Heartbeat(ctx context.Context, actor txn.Actor, id string, req api.LeaseRequest) (api.Invocation, error) {
	shown, err := r.changeAsParty(ctx, actor, id, serving, func(e *txn.Editor, inv *store.Invocation) error {
		err := checkHolder(inv, req.LeaseID, api.NotClaimed)
		if err == nil {
			renew(e, inv, api.Seconds(req.LeaseSecs, api.MaxLease))
			save(e, inv)
		}
		return err
	})
	if err != nil || req.WaitSecs <= 0 {
		return shown, err
	}
	return Await(ctx, r, actor, id, api.Seconds(req.WaitSecs, api.MaxWait), show)
}

// Release gives back a claimed call that was not worked on. It does not count as a delivery.
func (r *Relay) Release(ctx context.Context, actor txn.Actor, id string, req api.LeaseRequest) (api.Invocation, error) {
	return r.changeAsParty(ctx, actor, id, serving, func(e *txn.Editor, inv *store.Invocation) error {
		return giveBack(e, inv, req.LeaseID, "released by its worker")
	})
}

// Undo returns a function that gives claimed calls back, for when they never reach their
// worker. The function keeps no payloads.
func (r *Relay) Undo(ctx context.Context, claimed []api.Invocation) func() {
	calls, leases := make([]store.Invocation, len(claimed)), make(map[string]string, len(claimed))
	for i := range claimed {
		calls[i].ID, calls[i].Target = claimed[i].ID, claimed[i].GranterAgentID
		leases[claimed[i].ID] = claimed[i].LeaseID
	}
	return func() {
		err := r.eachAtOnce(context.WithoutCancel(ctx), calls, func(e *txn.Editor, inv *store.Invocation) {
			_ = giveBack(e, inv, leases[inv.ID], "its claim could not be sent to its worker") // or it has moved on
		})
		if err != nil {
			r.log.Error("a claim that could not be sent was not given back; its calls wait for their leases or deadlines", "error", err)
		}
	}
}

func giveBack(e *txn.Editor, inv *store.Invocation, leaseID, note string) error {
	if inv.Status() != api.InProgress {
		return api.Errorf(api.NotReleasable, "the call is %s, and only one in progress can be released", inv.Status())
	}
	err := checkHolder(inv, leaseID, api.NotReleasable)
	if err == nil {
		moveGiveBack.apply(e, inv, note, store.Payload{})
		requeue(e, inv)
	}
	return err
}
