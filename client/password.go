package client

import (
	"context"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
)

// ChangePassword replaces the user's password, and ends their other sessions.
func (c *Client) ChangePassword(ctx context.Context, req api.PasswordChange) error {
	return onlyError(c.Do(ctx, op.ChangePassword, req))
}

// RecoverPassword spends a reset code on a new password. It needs no credential.
func (c *Client) RecoverPassword(ctx context.Context, req api.PasswordRecovery) (api.Session, error) {
	return c.Do(ctx, op.RecoverPassword, req)
}
