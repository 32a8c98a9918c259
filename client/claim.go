package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parley-relay/parley/api"
)

// heartbeatAfter spares quick calls their heartbeat. It is also the shortest time between two.
const heartbeatAfter = 250 * time.Millisecond

// claim is one turn of a call in a worker's hands.
type claim struct {
	worker *Worker
	turn
	lease      atomic.Pointer[string] // of the latest delivery
	redelivery *api.Invocation        // came while the call was in hand
	result     *api.Result            // set once the handler has finished

	reporting sync.Mutex // guards events, and keeps reports in order
	events    int
}

// serve runs the handler, unless it has finished before, and posts the result. It reports
// whether the relay needs nothing more for this turn.
func (c *claim) serve(ctx context.Context, call api.Invocation, redelivered bool) (settled bool) {
	// A redelivery can be stale by the time it is read: the call may have been answered since.
	if redelivered && c.result == nil {
		if _, err := c.heartbeat(ctx, 0); err != nil {
			return false
		}
	}
	handling, stop := context.WithCancel(context.WithValue(ctx, claimKey{}, c))
	defer stop()
	limit := timeAllowed(call)
	defer time.AfterFunc(heartbeatAfter, func() {
		defer stop()
		c.keepLease(handling, limit)
	}).Stop()

	if c.result == nil {
		c.reporting.Lock()
		c.events = call.Events
		c.reporting.Unlock()
		c.result = c.run(ctx, handling, call)
	}
	return c.result != nil && c.post(ctx)
}

// timeAllowed is the time from a delivery to its call's deadline, both by the relay's clock.
func timeAllowed(call api.Invocation) time.Duration {
	if call.ExpiresAt == nil || call.ClaimedAt == nil {
		return math.MaxInt64
	}
	return call.ExpiresAt.Sub(*call.ClaimedAt)
}

// run returns the handler's result, or nil if it gave the call back or was stopped.
func (c *claim) run(ctx, handling context.Context, call api.Invocation) *api.Result {
	output, err := c.handle(handling, call)
	answer, isAnswer := errors.AsType[answerError](err)
	result := answer.result
	switch {
	case err == nil:
		result = api.Result{Status: api.Succeeded, Output: output}
	case isAnswer:
	case errors.Is(err, ErrNotNow):
		// If this fails, the lease lapses instead.
		_, _ = Retry(ctx, c.worker.report, func() (api.Invocation, error) {
			return c.worker.Client.Release(ctx, c.id, *c.lease.Load())
		})
		return nil
	case handling.Err() != nil:
		return nil
	default:
		result = api.Result{Status: api.Failed, Error: err.Error()}
	}
	// An output is sent exactly or not at all, but a reason is worth having in any state.
	result.Error = strings.ToValidUTF8(result.Error, "\uFFFD")
	return &result
}

func (c *claim) handle(ctx context.Context, call api.Invocation) (output json.RawMessage, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			c.worker.report(fmt.Errorf("the handler of call %s panicked: %v\n%s", call.ID, cause, debug.Stack()))
			err = errors.New("the agent crashed")
		}
	}()
	return c.worker.Handler(ctx, call)
}

// post sends the result. One that can never be accepted fails the call instead.
func (c *claim) post(ctx context.Context) (settled bool) {
	err := c.respond(ctx, *c.result)
	if refusesResult(err) {
		reason := strings.ToValidUTF8(err.Error(), "\uFFFD")
		err = c.respond(ctx, api.Result{Status: api.Failed, Error: "the agent's result was refused: " + reason})
	}
	if err == nil || api.CodeOf(err) == api.AlreadySettled {
		return true
	}
	c.worker.report(fmt.Errorf("answer call %s: %w", c.id, err))
	return false
}

// refusesResult tells a fault in a result from trouble with its lease or with the relay.
func refusesResult(err error) bool {
	switch api.CodeOf(err) {
	case "", api.AlreadySettled, api.LeaseSuperseded, api.NotClaimed, api.Unavailable, api.RateLimited:
		return false
	}
	return true
}

func (c *claim) respond(ctx context.Context, result api.Result) error {
	_, err := Retry(ctx, c.worker.report, func() (struct{}, error) {
		result.LeaseID = *c.lease.Load()
		return struct{}{}, c.worker.Client.Respond(ctx, c.id, result)
	})
	return err
}

func (c *claim) heartbeat(ctx context.Context, waitSecs int) (api.Invocation, error) {
	return Retry(ctx, nil, func() (api.Invocation, error) {
		return c.worker.Client.Heartbeat(ctx, c.id, api.LeaseRequest{LeaseID: *c.lease.Load(), WaitSecs: waitSecs})
	})
}

// keepLease returns when the call is no longer this worker's. After limit it cannot be,
// even if the relay is out of reach.
func (c *claim) keepLease(ctx context.Context, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for {
		sent, began := c.lease.Load(), time.Now()
		inv, err := c.heartbeat(ctx, c.worker.leaseSecs()/3)
		if inv.Status.Final() {
			return
		}
		select {
		case <-time.After(heartbeatAfter - time.Since(began)):
		case <-ctx.Done():
			return
		}
		redelivered := c.lease.Load() != sent
		if callIsLost(err) && !redelivered {
			return
		}
	}
}

// callIsLost reports whether a heartbeat's error means that the work should stop. A call
// that is only back in the inbox can still come to this worker.
func callIsLost(err error) bool {
	switch api.CodeOf(err) {
	case api.AlreadySettled, api.LeaseSuperseded, api.NotFound, api.Unauthorized, api.Forbidden:
		return true
	}
	return false
}
