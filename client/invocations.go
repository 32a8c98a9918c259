package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
)

func waitFor(wait time.Duration) api.Wait {
	return api.Wait{Secs: int((wait + time.Second - 1) / time.Second)}
}

// Invoke makes a call, in one request. It returns once the call is stored or, with a
// wait, once it has ended or needs input, or the wait is over.
func (c *Client) Invoke(ctx context.Context, req api.InvokeRequest, wait time.Duration) (api.InvokeAnswer, error) {
	r := newRequest(op.Invoke.Spec, &req)
	r.query = waitFor(wait)
	r.headers = api.Headers{IdempotencyKey: req.IdempotencyKey, Traceparent: req.Traceparent}
	return call[api.InvokeAnswer](ctx, c, r)
}

// CallError is a call that was accepted and gave no output. With the code [api.InputRequired]
// and a Question it is still open, and [Client.Reply] carries it on.
type CallError struct {
	InvocationID string
	Status       api.Status
	Code         api.Code
	Message      string
	Question     json.RawMessage
}

func (e *CallError) Error() string {
	if e.Question != nil {
		return fmt.Sprintf("call %s needs input: %.500s", e.InvocationID, e.Question)
	}
	return fmt.Sprintf("call %s ended as %s (%s): %s", e.InvocationID, e.Status, e.Code, e.Message)
}

// Call makes a call and returns its output. It outlasts restarts of the relay, and
// never makes the call twice. If ctx ends first, the call itself goes on.
func (c *Client) Call(ctx context.Context, req api.InvokeRequest) (json.RawMessage, error) {
	req.IdempotencyKey = cmp.Or(req.IdempotencyKey, rand.Text())
	answer, err := Retry(ctx, nil, func() (api.InvokeAnswer, error) { return c.Invoke(ctx, req, api.MaxWait) })
	if err != nil {
		return nil, err
	}
	inv := api.Invocation{Status: answer.Status, Output: answer.Output, ErrorCode: answer.ErrorCode, ErrorMessage: answer.Error, WaitingFor: answer.WaitingFor, PayloadsExpired: answer.PayloadsExpired}
	if !inv.Stopped() {
		inv, err = c.Wait(ctx, answer.InvocationID)
		if err != nil {
			return nil, fmt.Errorf("wait for call %s: %w", answer.InvocationID, err)
		}
	}
	if inv.NeedsInput() {
		return nil, &CallError{InvocationID: answer.InvocationID, Status: inv.Status, Code: api.InputRequired, Question: inv.Output}
	}
	if inv.OutputExpired() {
		return nil, &CallError{InvocationID: answer.InvocationID, Status: inv.Status, Code: api.OutputExpired, Message: api.OutputExpiredMessage}
	}
	if inv.Status != api.Succeeded {
		return nil, &CallError{answer.InvocationID, inv.Status, api.OrZero(inv.ErrorCode), api.OrZero(inv.ErrorMessage), nil}
	}
	return inv.Output, nil
}

// Invocation returns a call, once it has ended or needs input, or the wait is over.
func (c *Client) Invocation(ctx context.Context, id string, wait time.Duration) (api.Invocation, error) {
	return c.Do(ctx, op.GetInvocation, waitFor(wait), id)
}

// Wait returns a call once it has ended or needs input. It outlasts restarts of the relay.
func (c *Client) Wait(ctx context.Context, id string) (api.Invocation, error) {
	for {
		inv, err := Retry(ctx, nil, func() (api.Invocation, error) { return c.Invocation(ctx, id, api.MaxWait) })
		if err != nil || inv.Stopped() {
			return inv, err
		}
	}
}

// Invocations lists the calls that the credential's agents made or received, newest first.
func (c *Client) Invocations(ctx context.Context, filter api.Filter) (api.List[api.Invocation], error) {
	return c.Do(ctx, op.ListInvocations, filter)
}

// CancelInvocation ends a call that the credential made.
func (c *Client) CancelInvocation(ctx context.Context, id string) (api.Invocation, error) {
	return c.Do(ctx, op.CancelInvocation, op.None{}, id)
}

// Claim takes calls from an inbox. Most programs want a [Worker] instead.
func (c *Client) Claim(ctx context.Context, req api.ClaimRequest) ([]api.Invocation, error) {
	return c.Do(ctx, op.Claim, req)
}

// Respond ends a claimed call with its result.
func (c *Client) Respond(ctx context.Context, id string, result api.Result) error {
	r := newRequest(op.Respond.Spec, &result, id)
	r.headers.Prefer = api.PreferMinimal
	_, err := c.exchange(ctx, r, nil)
	return err
}

// Heartbeat renews a claim's lease.
func (c *Client) Heartbeat(ctx context.Context, id string, req api.LeaseRequest) (api.Invocation, error) {
	return c.Do(ctx, op.Heartbeat, req, id)
}

// Release gives back a claim that was not worked on.
func (c *Client) Release(ctx context.Context, id, leaseID string) (api.Invocation, error) {
	return c.Do(ctx, op.Release, api.LeaseRequest{LeaseID: leaseID}, id)
}

// Approvals lists the held calls and draft results that wait for the user.
func (c *Client) Approvals(ctx context.Context, filter api.Filter) (api.List[api.Approval], error) {
	return call[api.List[api.Approval]](ctx, c, newRequest(op.ListApprovals.Spec, filter))
}

// Approval returns an approval, with the whole of what it would let through.
func (c *Client) Approval(ctx context.Context, id string) (api.Approval, error) {
	return c.Do(ctx, op.GetApproval, op.None{}, id)
}

// Approve lets a held call or a draft result through.
func (c *Client) Approve(ctx context.Context, id string) (api.Approval, error) {
	return c.Do(ctx, op.Approve, api.Decision{}, id)
}

// Deny refuses a held call or a draft result, which ends the call.
func (c *Client) Deny(ctx context.Context, id, reason string) (api.Approval, error) {
	return c.Do(ctx, op.Deny, api.Decision{Reason: reason}, id)
}

// Stats counts the recent calls of the credential's agents.
func (c *Client) Stats(ctx context.Context, q api.StatsQuery) (api.Stats, error) {
	return c.Do(ctx, op.GetStats, q)
}
