package client

import (
	"context"

	"github.com/parley-relay/parley/api"
)

// ChangePassword replaces the user's password, and ends their other sessions.
func (c *Client) ChangePassword(ctx context.Context, req api.PasswordChange) error {
	_, err := c.exchange(ctx, post("/v1/auth/password", req), nil)
	return err
}

// RecoverPassword spends a reset code on a new password. It needs no credential.
func (c *Client) RecoverPassword(ctx context.Context, req api.PasswordRecovery) (api.Session, error) {
	return call[api.Session](ctx, c, post("/v1/auth/password/recover", req))
}
