package client

import (
	"context"

	"github.com/parley-relay/parley/api"
)

// Approvals lists the held calls and draft results that wait for the user.
func (c *Client) Approvals(ctx context.Context, filter api.Filter) (api.List[api.Approval], error) {
	return list[api.Approval](ctx, c, get("/v1/approvals", filter))
}

// Approval returns an approval, with the whole of what it would let through.
func (c *Client) Approval(ctx context.Context, id string) (api.Approval, error) {
	return call[api.Approval](ctx, c, get("/v1/approvals/{}", nil, id))
}

// Approve lets a held call or a draft result through.
func (c *Client) Approve(ctx context.Context, id string) (api.Approval, error) {
	return call[api.Approval](ctx, c, post("/v1/approvals/{}/approve", nil, id))
}

// Deny refuses a held call or a draft result, which ends the call.
func (c *Client) Deny(ctx context.Context, id, reason string) (api.Approval, error) {
	return call[api.Approval](ctx, c, post("/v1/approvals/{}/deny", api.Decision{Reason: reason}, id))
}
