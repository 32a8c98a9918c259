package client

import (
	"context"

	"github.com/parley-relay/parley/api"
)

// Invites lists the unused invites to an organization.
func (c *Client) Invites(ctx context.Context, org string, page api.Page) (api.List[api.Invitation], error) {
	return list[api.Invitation](ctx, c, get("/v1/orgs/{}/invites", page, org))
}

// WithdrawInvite ends an unused invite to an organization.
func (c *Client) WithdrawInvite(ctx context.Context, org, id string) error {
	return c.remove(ctx, "/v1/orgs/{}/invites/{}", org, id)
}

// SignupCodes lists the unused sign-up codes, for an admin of the relay.
func (c *Client) SignupCodes(ctx context.Context, page api.Page) (api.List[api.Invitation], error) {
	return list[api.Invitation](ctx, c, get("/v1/admin/signup-codes", page))
}

// WithdrawSignupCode ends an unused sign-up code, for an admin of the relay.
func (c *Client) WithdrawSignupCode(ctx context.Context, id string) error {
	return c.remove(ctx, "/v1/admin/signup-codes/{}", id)
}
