package relay

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

const (
	// A node leases the calls that it is pushing, so that others take over if it dies.
	pushLease  = 15 * time.Second
	renewEvery = 4 * time.Second

	// Most pushes are over before it is worth a commit to note their task or renew their lease.
	superviseAfter = 50 * time.Millisecond
	// An interrupted call waits so long for its gateway to name a task that can be cancelled.
	lingerFor = time.Minute
)

var errInterrupted = errors.New("the call ended, or passed to another node")

// push is one delivery of a call to a gateway. It holds one of the target's slots.
type push struct {
	outbound
	input  json.RawMessage
	taskID atomic.Pointer[string] // set once the gateway has named a task that is still running
	named  chan struct{}
}

func (r *Relay) newPush(v *registry.Viewer, inv store.Invocation, input json.RawMessage) *push {
	return &push{outbound: r.outbound(v, inv), input: input, named: make(chan struct{})}
}

func (r *Relay) launch(p *push) {
	go func() {
		defer r.pushes.freeSlots(p.inv.Target, 1)
		task, err := r.send(p)
		r.settle(p, r.conclusionOf(p, task, err))
	}()
}

func (r *Relay) send(p *push) (*a2a.Task, error) {
	ctx, abort := context.WithCancelCause(r.pushes.sending)
	supervised := make(chan struct{})
	supervisor := time.AfterFunc(superviseAfter, func() {
		defer close(supervised)
		r.supervise(ctx, p, abort)
	})
	defer func() {
		if abort(nil); !supervisor.Stop() {
			<-supervised
		}
	}()
	progress := func(task *a2a.Task) {
		if id := task.ID; id != "" && p.taskID.CompareAndSwap(nil, &id) {
			close(p.named)
		}
	}
	gateway := r.gateway(p.outbound)
	if id := p.inv.Detail.TaskID; id != "" {
		progress(&a2a.Task{ID: id})
		return gateway.Follow(ctx, id, progress)
	}
	return gateway.Send(ctx, p.message(p.input), progress)
}

// supervise keeps the store up to date with a slow push, and stops the push when the
// call is no longer this node's to make.
func (r *Relay) supervise(ctx context.Context, p *push, abort context.CancelCauseFunc) {
	wake, stop := r.reg.DB.Watch(callTopic(p.inv.ID))
	defer stop()
	var lingered <-chan time.Time
	var handOn <-chan struct{}
	for named := p.named; ; {
		wasNamed, ours := p.taskID.Load() != nil, true
		err := r.update(ctx, p.inv, func(e *registry.Editor, inv *store.Invocation) {
			if ours = p.catchUp(e, inv); ours {
				renew(e.Viewer, inv, 0)
				save(e, inv)
			}
		})
		if wasNamed {
			named, handOn = nil, r.pushes.following.Done()
		}
		if err == nil && !ours && wasNamed {
			abort(errInterrupted)
		} else if err == nil && !ours && lingered == nil {
			lingered = time.After(lingerFor)
		}
		select {
		case <-wake:
		case <-named:
		case <-time.After(renewEvery):
		case <-lingered:
			abort(errInterrupted)
		case <-handOn:
			abort(errDraining)
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return
		}
	}
}

// catchUp notes the gateway's task on the call, and reports whether the call is still
// this push's to end. If it has ended meanwhile, the task is recalled.
func (p *push) catchUp(e *registry.Editor, inv *store.Invocation) (ours bool) {
	if inv.LeaseID != p.inv.LeaseID {
		return false
	}
	if id := p.taskID.Load(); id != nil && inv.Detail.TaskID == "" {
		if inv.Detail.TaskID = *id; inv.Status.Final() {
			e.Tx.SaveInvocation(*inv)
			recallTask(e, inv)
		}
	}
	return !inv.Status.Final()
}

// settle records how a push went. A result is in hand, so it outwaits a store that is down.
func (r *Relay) settle(p *push, c conclusion) {
	ctx := r.pushes.saving
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := r.update(ctx, p.inv, func(e *registry.Editor, inv *store.Invocation) {
			if p.catchUp(e, inv) {
				c.apply(e, inv)
			} else if inv.Status.Final() {
				keepLate(e, inv, c.outcome)
			}
		})
		if err != nil && !errors.Is(err, store.ErrUnavailable) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithMaxElapsedTime(0), backoff.WithBackOff(&backoff.ExponentialBackOff{
		InitialInterval: 100 * time.Millisecond, Multiplier: 2, MaxInterval: time.Second,
	}))
	if err != nil {
		r.log.Error("a gateway's answer was not saved; the call's lease will lapse", "invocation", p.inv.ID, "error", err)
	}
	r.usage.add(p.caller.AccountID, len(c.outcome.output.json))
}
