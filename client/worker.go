package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parley-relay/parley/api"
)

// Worker serves a pull agent's inbox. It renews the lease of each call while its handler
// runs, so a call is delivered again only if the worker dies or loses the relay.
type Worker struct {
	Client  *Client
	Handler Handler

	Agent       string        // not needed with an agent key
	Concurrency int           // calls at once; 8 if zero
	Lease       time.Duration // how soon a dead worker's calls are redelivered; 30 s if zero
	Grace       time.Duration // how long Run lets handlers finish once ctx ends; 30 s if zero
	OnError     func(error)   // hears of trouble that Run carries on through; logs it if nil
	// Ready, if set, is called before each claim, and returns when calls can be served.
	Ready func(context.Context) error

	running sync.Map // turn → *claim
}

// turn tells a call that comes back with a reply from one that is delivered again.
type turn struct {
	id      string
	replies int
}

// heartbeatAfter spares quick calls their heartbeat.
const heartbeatAfter = 250 * time.Millisecond

// Run serves until ctx ends, and then waits for the calls in hand. It reconnects for as
// long as the relay is away, and fails only on a lasting refusal, such as a revoked key.
func (w *Worker) Run(ctx context.Context) error {
	working, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	var calls sync.WaitGroup
	err := w.pull(ctx, func(call api.Invocation, done func()) {
		calls.Go(func() {
			defer done()
			w.serve(working, call)
		})
	})
	defer time.AfterFunc(cmp.Or(w.Grace, 30*time.Second), abandon).Stop()
	calls.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// pull claims only as many calls as it can start, so that other workers get the rest.
func (w *Worker) pull(ctx context.Context, start func(call api.Invocation, done func())) error {
	busy := make(chan struct{}, max(cmp.Or(w.Concurrency, 8), 1))
	for {
		select {
		case busy <- struct{}{}:
			<-busy // there is room, and only this loop takes any
		case <-ctx.Done():
			return ctx.Err()
		}
		if w.Ready != nil {
			if err := w.Ready(ctx); err != nil {
				return err
			}
		}
		claimed, err := Retry(ctx, w.report, func() ([]api.Invocation, error) {
			return w.Client.Claim(ctx, api.ClaimRequest{
				Agent: w.Agent, Limit: cap(busy) - len(busy), WaitSecs: waitFor(api.MaxInboxWait).Secs, LeaseSecs: w.leaseSecs(),
			})
		})
		if err != nil {
			return err
		}
		for _, call := range claimed {
			busy <- struct{}{}
			start(call, func() { <-busy })
		}
	}
}

func (w *Worker) leaseSecs() int { return waitFor(cmp.Or(w.Lease, 30*time.Second)).Secs }

func (w *Worker) serve(ctx context.Context, call api.Invocation) {
	held, key := &claim{worker: w, id: call.ID, events: call.Events}, turn{call.ID, len(call.Turns)}
	lease := &held.lease
	lease.Store(&call.LeaseID)
	// After an outage a call can come back to the worker that is still running it.
	if earlier, running := w.running.LoadOrStore(key, held); running {
		earlier.(*claim).lease.Store(&call.LeaseID)
		return
	}
	defer w.running.CompareAndDelete(key, held)

	handling, stop := context.WithCancel(context.WithValue(ctx, claimKey{}, held))
	defer stop()
	defer time.AfterFunc(heartbeatAfter, func() {
		defer stop()
		w.heartbeat(handling, call.ID, lease)
	}).Stop()

	result := api.Result{Status: api.Succeeded}
	var err error
	result.Output, err = w.handle(handling, call)
	switch answer, whole := errors.AsType[answerError](err); {
	case whole:
		result = answer.result
	case errors.Is(err, ErrNotNow):
		w.running.Delete(key) // it can come back before the release has returned
		_, _ = Retry(ctx, w.report, func() (api.Invocation, error) { return w.Client.Release(ctx, call.ID, *lease.Load()) })
		return
	case err != nil && handling.Err() != nil:
		return // it was stopped, so this is not the agent's answer
	case err != nil:
		result = api.Result{Status: api.Failed, Error: err.Error()}
	}
	err = w.respond(ctx, call.ID, lease, result)
	if code := api.CodeOf(err); code == api.InvalidRequest || code == api.PayloadTooLarge || code == api.HumanRequired {
		err = w.respond(ctx, call.ID, lease, api.Result{Status: api.Failed, Error: "the agent's result was refused: " + err.Error()})
	}
	if err != nil && api.CodeOf(err) != api.AlreadySettled {
		w.report(fmt.Errorf("answer call %s: %w", call.ID, err))
	}
}

func (w *Worker) handle(ctx context.Context, call api.Invocation) (output json.RawMessage, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			w.report(fmt.Errorf("the handler of call %s panicked: %v\n%s", call.ID, cause, debug.Stack()))
			err = errors.New("the agent crashed")
		}
	}()
	return w.Handler(ctx, call)
}

func (w *Worker) respond(ctx context.Context, id string, lease *atomic.Pointer[string], result api.Result) error {
	_, err := Retry(ctx, w.report, func() (struct{}, error) {
		result.LeaseID = *lease.Load()
		return struct{}{}, w.Client.Respond(ctx, id, result)
	})
	return err
}

// heartbeat returns when the call is no longer this worker's, or ctx ends.
func (w *Worker) heartbeat(ctx context.Context, id string, lease *atomic.Pointer[string]) {
	for {
		sent, began := lease.Load(), time.Now()
		inv, err := Retry(ctx, nil, func() (api.Invocation, error) {
			return w.Client.Heartbeat(ctx, id, api.LeaseRequest{LeaseID: *sent, WaitSecs: w.leaseSecs() / 3})
		})
		if inv.Status.Final() {
			return
		}
		// This also gives a redelivery to this same worker time to arrive.
		select {
		case <-time.After(heartbeatAfter - time.Since(began)):
		case <-ctx.Done():
			return
		}
		if err != nil && lease.Load() == sent {
			return
		}
	}
}

func (w *Worker) report(err error) {
	if w.OnError != nil {
		w.OnError(err)
	} else {
		slog.Warn("parley worker", "error", err)
	}
}
