package push

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v7"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/dial"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/relay"
	"github.com/parley-relay/parley/store"
)

const (
	renewEvery = 4 * time.Second

	// Most pushes are over before it is worth a commit to note their task or renew their lease.
	superviseAfter = 50 * time.Millisecond

	// An interrupted call waits so long for its gateway to name a task that can be cancelled.
	lingerFor = time.Minute
)

var errInterrupted = errors.New("the call ended, or passed to another node")

// push is one delivery of a call to a gateway. It holds one of the target's slots.
type push struct {
	*Pusher
	*relay.Delivery
	to outbound

	heard chan struct{} // signals that there is something to store

	progressMu sync.Mutex // guards progress
	progress   relay.PushProgress
}

// Prepare returns what starts a push.
func (p *Pusher) Prepare(v *txn.Viewer, d *relay.Delivery) (start func()) {
	one := &push{
		Pusher: p, Delivery: d, to: p.outbound(v, d.Invocation), heard: make(chan struct{}, 1),
		progress: relay.PushProgress{TaskID: d.Task.ID, After: d.Invocation.Detail.Events},
	}
	return func() {
		go func() {
			defer p.FreeSlot(d.Invocation.Target)
			one.save(one.explain(one.send()))
		}()
	}
}

func (p *push) send() (api.Result, *a2a.Failure) {
	ctx, abort := context.WithCancelCause(p.sending)
	supervised := make(chan struct{})
	supervisor := time.AfterFunc(superviseAfter, func() {
		defer close(supervised)
		p.supervise(ctx, abort)
	})
	defer func() {
		abort(nil)
		if !supervisor.Stop() {
			<-supervised
		}
		p.note(p.Task)
	}()
	return p.gateway(p.to).Run(ctx, p.Task, p.Call, p.Resumes, func(task *a2a.Task) {
		if p.note(task) && p.Invocation.Detail.Followed && supervisor.Stop() { // somebody is waiting for this news
			supervisor.Reset(0)
		}
	})
}

// note keeps what the gateway has said, and reports whether there were events in it.
func (p *push) note(task *a2a.Task) bool {
	events := p.Admit(task.News())
	p.progressMu.Lock()
	defer p.progressMu.Unlock()
	if len(events) > 0 || p.progress.TaskID != task.ID {
		p.progress.TaskID, p.progress.Events = task.ID, append(p.progress.Events, events...)
		select {
		case p.heard <- struct{}{}:
		default:
		}
	}
	return len(events) > 0
}

// flush stores what the gateway has said so far, and renews the lease.
func (p *push) flush(ctx context.Context) (named, lost bool) {
	p.progressMu.Lock()
	progress := p.progress
	p.progressMu.Unlock()
	stored, ours, err := p.relay.ReportPush(ctx, p.Delivery, progress)
	if err == nil {
		p.progressMu.Lock()
		defer p.progressMu.Unlock()
		p.progress.Events, p.progress.After = p.progress.Events[len(progress.Events):], stored
	}
	return progress.TaskID != "", err == nil && !ours
}

// supervise keeps the store up to date with a slow push, and stops the push when the
// call is no longer this node's to make.
func (p *push) supervise(ctx context.Context, abort context.CancelCauseFunc) {
	wake, stop := p.reg.DB.Watch(relay.CallTopic(p.Invocation.ID))
	defer stop()
	var lingered <-chan time.Time
	var handOn <-chan struct{}
	for ctx.Err() == nil {
		select {
		case <-p.heard: // this flush covers it
		default:
		}
		named, lost := p.flush(ctx)
		switch {
		case named && lost:
			abort(errInterrupted)
		case named:
			handOn = p.following.Done()
		case lost && lingered == nil:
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
	}
}

// explain adds what only the relay knows of a failure, and hides the gateway's secret.
func (p *push) explain(result api.Result, failure *a2a.Failure) relay.PushEnd {
	end := relay.PushEnd{Result: result, Failure: failure}
	switch {
	case failure == nil:
		p.reg.Seen(p.to.target.ID)
	case errors.Is(failure, dial.ErrRefused):
		failure.Fate, end.Result.ErrorCode = a2a.Answered, api.UpstreamUnreachable
		end.Result.Error = "the relay may not dial the gateway's address; its owner should check it against --allow-net"
	case failure.MayBeAuth():
		end.Result.Error += " (its owner should check that it accepts the relay's JWT, or that upstream_auth is right)"
	}
	if failure != nil && failure.Cause != nil {
		end.Cause, end.HandOn = failure.Cause.Error(), errors.Is(failure, errDraining)
	}
	if end.Result.Error != "" {
		_, header, _ := p.reg.CallAuth(p.to.target, p.to.secret) // one that cannot be opened was not sent
		end.Result.Error, end.Cause = a2a.Redact(end.Result.Error, header), a2a.Redact(end.Cause, header)
	}
	return end
}

// save records how a push went. A result is in hand, so it outwaits a store that is down.
func (p *push) save(end relay.PushEnd) {
	if p.Task.State.Final() {
		p.progress.TaskID = "" // there is nothing to cancel
	}
	update := p.relay.EndPush(p.Delivery, p.progress, end)
	pauses := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 2, MaxInterval: time.Second}
	_, err := backoff.Retry(p.saving, func() (struct{}, error) {
		err := update(p.saving)
		if err != nil && !errors.Is(err, store.ErrUnavailable) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithMaxElapsedTime(0), backoff.WithBackOff(pauses))
	if err != nil {
		p.log.Error("a gateway's answer was not saved; the call's lease will lapse", "invocation", p.Invocation.ID, "error", err)
	}
}
