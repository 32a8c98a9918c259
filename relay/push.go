package relay

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v7"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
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
	call      a2a.Call
	task      *a2a.Task // only the sender touches this and lossy
	lossy     bool      // some of the task's events were dropped
	sieve     sieve
	allowance allowance
	heard     chan struct{} // signals that there is something to store

	mu     sync.Mutex  // guards the fields below
	taskID string      // set once the gateway has named its task
	news   []api.Event // not known to be stored
	stored int         // the call's events before those
}

func (r *Relay) newPush(v *registry.Viewer, inv store.Invocation, input json.RawMessage) *push {
	p := &push{
		outbound: r.outbound(v, inv), task: &a2a.Task{ID: inv.Detail.TaskID, ContextID: inv.Detail.TaskContext}, sieve: sieveOf(v, &inv),
		heard: make(chan struct{}, 1), taskID: inv.Detail.TaskID, stored: inv.Detail.Events,
	}
	p.allowance = r.allowanceOf(v, p.caller, p.target)
	if p.call = p.outbound.call(v, input); p.taskID != "" {
		p.task.Artifacts = artifactsOf(eventsOf(v, &inv, span(0, inv.Detail.Events)...))
	}
	return p
}

func (r *Relay) launch(p *push) {
	go func() {
		defer r.pushes.freeSlots(p.inv.Target, 1)
		err := r.send(p)
		r.settle(p, r.conclusionOf(p, err))
	}()
}

func (r *Relay) send(p *push) error {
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
		p.note(p.task)
	}()
	progress := func(task *a2a.Task) {
		if p.note(task) && p.inv.Detail.Followed && supervisor.Stop() { // somebody is waiting for this news
			supervisor.Reset(0)
		}
	}
	gateway := r.gateway(p.outbound)
	if p.inv.Detail.TakenOver {
		return gateway.Follow(ctx, p.task, progress)
	}
	return gateway.Send(ctx, p.task, p.call.Message(gateway.Interface), progress)
}

// note keeps what the gateway has said, and reports whether there were events in it.
// Progress that breaks a payload's rules, or the quota, is dropped; a result that does fails the call.
func (p *push) note(task *a2a.Task) bool {
	news, err := checkEvents(task.News())
	news = p.sieve.sift(news)
	if err != nil || p.allowance.chargeProgress(news) != nil {
		news, p.lossy = nil, true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(news) > 0 || p.taskID != task.ID {
		p.taskID, p.news = task.ID, append(p.news, news...)
		select {
		case p.heard <- struct{}{}:
		default:
		}
	}
	return len(news) > 0
}

// notes is what a push had to store at one moment.
type notes struct {
	taskID string
	news   []api.Event
	stored int
}

func (p *push) notes() notes {
	p.mu.Lock()
	defer p.mu.Unlock()
	return notes{p.taskID, p.news, p.stored}
}

// unstored allows for an earlier commit that reported a failure and yet took effect.
func (n notes) unstored(inv *store.Invocation) []api.Event {
	return n.news[min(max(inv.Detail.Events-n.stored, 0), len(n.news)):]
}

// flush stores what the gateway has said so far, and renews the lease.
func (r *Relay) flush(ctx context.Context, p *push, n notes) (ours bool, err error) {
	var stored int
	err = r.update(ctx, p.inv, func(e *registry.Editor, inv *store.Invocation) {
		if ours = p.catchUp(e, inv, n.taskID); ours {
			record(e, inv, n.unstored(inv)...)
			renew(e.Viewer, inv, 0)
			save(e, inv)
		}
		stored = inv.Detail.Events
	})
	if err == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.news, p.stored = p.news[len(n.news):], stored
	}
	return ours, err
}

// supervise keeps the store up to date with a slow push, and stops the push when the
// call is no longer this node's to make.
func (r *Relay) supervise(ctx context.Context, p *push, abort context.CancelCauseFunc) {
	wake, stop := r.reg.DB.Watch(callTopic(p.inv.ID))
	defer stop()
	var lingered <-chan time.Time
	var handOn <-chan struct{}
	for {
		select {
		case <-p.heard: // this flush covers it
		default:
		}
		n := p.notes()
		ours, err := r.flush(ctx, p, n)
		if n.taskID != "" {
			handOn = r.pushes.following.Done()
		}
		if err == nil && !ours && n.taskID != "" {
			abort(errInterrupted)
		} else if err == nil && !ours && lingered == nil {
			lingered = time.After(lingerFor)
		}
		select {
		case <-wake:
		case <-p.heard:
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

// catchUp notes the gateway's task on the call, if that is still going, and reports whether
// the call is still this push's to end. If it has ended meanwhile, the task is recalled.
func (p *push) catchUp(e *registry.Editor, inv *store.Invocation, taskID string) (ours bool) {
	if inv.LeaseID != p.inv.LeaseID {
		return false
	}
	if taskID != "" && inv.Detail.TaskID == "" {
		if inv.Detail.TaskID = taskID; inv.Status.Final() {
			e.Tx.SaveInvocation(*inv)
			recallTask(e, inv)
		}
	}
	return !inv.Status.Final()
}

// settle records how a push went. A result is in hand, so it outwaits a store that is down.
func (r *Relay) settle(p *push, c conclusion) {
	ctx, n := r.pushes.saving, p.notes()
	if p.task.State.Final() {
		n.taskID = ""
	}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := r.update(ctx, p.inv, func(e *registry.Editor, inv *store.Invocation) {
			if !p.catchUp(e, inv, n.taskID) {
				if inv.Status.Final() {
					keepLate(e, inv, c.outcome)
				}
				return
			}
			if p.task.State.Asking() {
				inv.Detail.TaskContext = p.task.ContextID
			}
			c.apply(e, inv, n.unstored(inv))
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
}
