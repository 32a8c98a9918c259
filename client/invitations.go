package client

import (
	"context"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
)

// Invites lists the unused invites to an organization.
func (c *Client) Invites(ctx context.Context, org string, page api.Page) (api.List[api.Invitation], error) {
	return c.Do(ctx, op.ListInvites, page, org)
}

// WithdrawInvite ends an unused invite to an organization.
func (c *Client) WithdrawInvite(ctx context.Context, org, id string) error {
	return onlyError(c.Do(ctx, op.WithdrawInvite, op.None{}, org, id))
}

// SignupCodes lists the unused sign-up codes, for an admin of the relay.
func (c *Client) SignupCodes(ctx context.Context, page api.Page) (api.List[api.Invitation], error) {
	return c.Do(ctx, op.ListSignupCodes, page)
}

// WithdrawSignupCode ends an unused sign-up code, for an admin of the relay.
func (c *Client) WithdrawSignupCode(ctx context.Context, id string) error {
	return onlyError(c.Do(ctx, op.WithdrawSignupCode, op.None{}, id))
}
