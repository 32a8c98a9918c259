package relay

import (
	"cmp"
	"context"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/room"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

const usualClaim = 25

// Claim takes calls from a pull agent's inbox, oldest first. No two claims share a call.
// If the inbox is empty, it waits as long as the request asks for one to come.
func (r *Relay) Claim(ctx context.Context, actor txn.Actor, req api.ClaimRequest) ([]api.Invocation, error) {
	req.Agent = cmp.Or(req.Agent, actor.AgentID)
	if req.Agent == "" || req.Agent != actor.AgentID {
		id, err := r.reg.Read(ctx, actor, func(v *txn.Viewer) (string, error) { return inboxOwner(v, req.Agent) })
		if err != nil {
			return nil, err
		}
		req.Agent = id
	}
	claimed, err := r.awaitCalls(ctx, actor, req)
	if ctx.Err() != nil { // the worker has gone, and with no lease these would wait for their deadline
		r.Undo(ctx, claimed)()
		return nil, ctx.Err()
	}
	return claimed, err
}

func inboxOwner(v *txn.Viewer, ref string) (agentID string, _ error) {
	agent, err := v.OwnAgent(ref)
	if agent.Mode() == api.Push {
		return "", api.Errorf(api.Conflict, "%s is a push agent, so its calls go to its gateway and it has no inbox", agent.Ref())
	}
	return agent.ID, err
}

func (r *Relay) awaitCalls(ctx context.Context, actor txn.Actor, req api.ClaimRequest) ([]api.Invocation, error) {
	wake, stop := r.reg.DB.Watch(inboxTopic(req.Agent))
	defer stop()
	for end := time.Now().Add(req.Wait()); ; {
		claimed, err := r.claimReady(ctx, actor, req)
		left := time.Until(end)
		if len(claimed) > 0 || err != nil || left <= 0 {
			return claimed, err
		}
		worker := r.idleWorkers.add(req.Agent, actor, room.From(ctx), api.Seconds(req.LeaseSecs, api.MaxLease), req.Worker)
		var handed *api.Invocation
		select {
		case handed = <-worker.handed:
		case <-wake:
			handed = r.idleWorkers.leave(worker)
		case <-time.After(min(left, txn.RecheckEvery)):
			handed = r.idleWorkers.leave(worker)
		case <-r.reg.Draining:
			handed, end = r.idleWorkers.leave(worker), time.Time{}
		case <-ctx.Done():
			handed = r.idleWorkers.leave(worker)
			if handed == nil {
				return nil, ctx.Err()
			}
		}
		if handed != nil {
			return []api.Invocation{*handed}, nil
		}
	}
}

// claimReady takes room for the calls that are waiting, and then claims them.
func (r *Relay) claimReady(ctx context.Context, actor txn.Actor, req api.ClaimRequest) ([]api.Invocation, error) {
	limit := min(max(cmp.Or(req.Limit, usualClaim), 1), api.MaxClaim)
	for {
		room.From(ctx).Release()
		// An empty inbox, the usual case, needs no lock.
		waiting, err := r.reg.Read(ctx, actor, func(v *txn.Viewer) ([]store.Invocation, error) {
			if _, err := inboxOwner(v, req.Agent); err != nil {
				return nil, err
			}
			return v.Ready(req.Agent, limit), nil
		})
		if err != nil {
			return nil, err
		}
		r.reg.Seen(req.Agent)
		if len(waiting) == 0 {
			return nil, nil
		}
		space, err := reserveFor(ctx, waiting)
		if err != nil {
			return nil, err
		}
		claimed, err := r.claimWithin(ctx, actor, req, limit, space)
		if len(claimed) > 0 || err != nil { // or another worker came first, and what is left needs other room
			return claimed, err
		}
	}
}

// reserveFor takes room for a batch of the calls if there is enough now. Otherwise it waits for room for the first.
func reserveFor(ctx context.Context, calls []store.Invocation) (space int, err error) {
	first, all := calls[0].PayloadBytes(), 0
	for _, inv := range calls {
		all += inv.PayloadBytes()
	}
	ticket, batch := room.From(ctx), max(first, min(all, api.MaxPayload), room.Free)
	if ticket.TryReserve(batch) {
		return batch, nil
	}
	return max(first, room.Free), ticket.Reserve(ctx, first)
}

func (r *Relay) claimWithin(ctx context.Context, actor txn.Actor, req api.ClaimRequest, limit, space int) ([]api.Invocation, error) {
	return r.reg.Write(ctx, actor, store.Inbox(req.Agent), func(e *txn.Editor) ([]api.Invocation, error) {
		if _, err := inboxOwner(e.Viewer, req.Agent); err != nil {
			return nil, err
		}
		invs := deliverReady(e, req.Agent, limit, space, func(inv *store.Invocation) {
			deliver(e, inv, api.Seconds(req.LeaseSecs, api.MaxLease), req.Worker)
		})
		claimed := showAll(e.Viewer, api.MaxPayload, viewsOf(e.Viewer, invs)...)
		for i, inv := range invs {
			markDelivered(&claimed[i], &inv)
		}
		return claimed, nil
	})
}

// deliverReady gives lease each of a target's oldest pending calls: as many as fit in space, and
// in one payload's size unless the first is larger. It ends the expired ones that it passes.
func deliverReady(e *txn.Editor, target string, limit, space int, lease func(*store.Invocation)) (delivered []store.Invocation) {
	size := 0
	for batch := limit; ; batch = sweepBatch {
		ready := e.Ready(target, batch)
		for _, inv := range ready {
			expire(e, &inv)
			if inv.Phase != store.Pending {
				continue
			}
			size += inv.PayloadBytes()
			if size > space || (size > api.MaxPayload && len(delivered) > 0) {
				return delivered
			}
			lease(&inv)
			save(e, &inv)
			delivered = append(delivered, inv)
			if len(delivered) == limit {
				return delivered
			}
		}
		if len(ready) < batch {
			return delivered
		}
	}
}
