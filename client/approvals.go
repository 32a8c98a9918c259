package client

import (
	"context"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
)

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
