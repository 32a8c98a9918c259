package relay

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// subject is a call that an actor is about to change, as it was just before.
type subject struct {
	actor      txn.Actor
	id, target string
	side       side
	capability store.Capability
	allowance  allowance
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

func (s side) check(v *txn.Viewer, inv store.Invocation) error {
	if !v.ActsAsID(s.of(inv)) {
		return api.Errorf(api.Forbidden, "only %s can do that", s.name)
	}
	return nil
}

func (r *Relay) subject(ctx context.Context, actor txn.Actor, id string, as side) (subject, error) {
	return r.reg.Read(ctx, actor, func(v *txn.Viewer) (subject, error) {
		inv, err := find(v, id)
		err = cmp.Or(err, as.check(v, inv))
		if err != nil {
			return subject{}, err
		}
		call := callOf(v, &inv)
		return subject{actor, id, inv.Target, as, call.Capability, r.allowanceOf(v, call.Caller, call.Target).loaded(v)}, nil
	})
}

// changeSubject applies fn to a call, and returns it without its payloads. A refusal from fn
// still commits, since by then the call may have expired, or a late result have been kept.
func (r *Relay) changeSubject(ctx context.Context, s subject, fn func(*txn.Editor, *store.Invocation) error) (api.Invocation, error) {
	var refusal error
	shown, err := r.reg.Write(ctx, s.actor, store.Inbox(s.target), func(e *txn.Editor) (api.Invocation, error) {
		inv, err := find(e.Viewer, s.id)
		err = cmp.Or(err, s.side.check(e.Viewer, inv))
		if err != nil {
			return api.Invocation{}, err
		}
		expire(e, &inv)
		refusal = fn(e, &inv)
		return show(e.Viewer, viewOf(e.Viewer, inv)), nil
	})
	return shown, cmp.Or(err, refusal)
}

// changeAsParty is changeSubject for a step that needs no preparation.
func (r *Relay) changeAsParty(ctx context.Context, actor txn.Actor, id string, as side, fn func(*txn.Editor, *store.Invocation) error) (api.Invocation, error) {
	s, err := r.subject(ctx, actor, id, as)
	if err != nil {
		return api.Invocation{}, err
	}
	return r.changeSubject(ctx, s, fn)
}

func errEnded(inv *store.Invocation) error {
	refusal := api.Errorf(api.AlreadySettled, "the call has already ended as %s", inv.Status())
	if inv.Detail.ErrorCode != "" {
		refusal.Message += " (" + string(inv.Detail.ErrorCode) + ")"
	}
	return refusal
}

// Cancel ends a call at its caller's wish.
func (r *Relay) Cancel(ctx context.Context, actor txn.Actor, id string) (api.Invocation, error) {
	return r.changeAsParty(ctx, actor, id, calling, func(e *txn.Editor, inv *store.Invocation) error {
		if inv.Ended() {
			return errEnded(inv)
		}
		withdraw(e, inv, api.Cancelled, "the caller cancelled it")
		return nil
	})
}

// changeAsRelay applies fn to the current state of a call, as the relay itself.
func (r *Relay) changeAsRelay(ctx context.Context, seen store.Invocation, fn func(*txn.Editor, *store.Invocation)) error {
	return r.reg.Do(ctx, txn.Nobody, store.Inbox(seen.Target), func(e *txn.Editor) error {
		if inv, found := e.Invocation(seen.ID); found {
			expire(e, &inv)
			fn(e, &inv)
		}
		return nil
	})
}

// eachAtOnce applies fn to the current state of each call, so that they share commits.
func (r *Relay) eachAtOnce(ctx context.Context, invs []store.Invocation, fn func(*txn.Editor, *store.Invocation)) error {
	var updates errgroup.Group
	for _, seen := range invs {
		updates.Go(func() error { return r.changeAsRelay(ctx, seen, fn) })
	}
	return updates.Wait()
}

// A door asks these before it reads a large body, so that a stranger's costs nothing.
// The operation itself checks again.

// MayServe refuses an actor who is not the agent that a call was made to.
func (r *Relay) MayServe(ctx context.Context, actor txn.Actor, id string) error {
	_, err := r.subject(ctx, actor, id, serving)
	return err
}

// MayReply refuses an actor who did not make a call.
func (r *Relay) MayReply(ctx context.Context, actor txn.Actor, id string) error {
	_, err := r.subject(ctx, actor, id, calling)
	return err
}
