package client

import (
	"context"
	"io"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
)

// These need the credential of one of the relay's admins.

// InviteUser issues a code with which one person can sign up.
func (c *Client) InviteUser(ctx context.Context, req api.SignupCodeRequest) (api.SignupCode, error) {
	return c.Do(ctx, op.InviteUser, req)
}

// Origins lists the private addresses that accounts hold.
func (c *Client) Origins(ctx context.Context, page api.Page) (api.List[api.Origin], error) {
	return c.Do(ctx, op.ListOrigins, page)
}

// AllowOrigin lets another account use a private address.
func (c *Client) AllowOrigin(ctx context.Context, req api.OriginRequest) ([]api.Origin, error) {
	return c.Do(ctx, op.AllowOrigin, req)
}

// RotateSigningKey replaces the key that signs calls to gateways.
func (c *Client) RotateSigningKey(ctx context.Context, req api.RotateRequest) ([]api.SigningKey, error) {
	return c.Do(ctx, op.RotateSigningKey, req)
}

// Backup streams a backup of the relay. The caller closes it.
func (c *Client) Backup(ctx context.Context) (io.ReadCloser, error) {
	resp, err := c.do(ctx, newRequest(op.GetBackup.Spec, op.None{}))
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

// Users lists the relay's users, newest first.
func (c *Client) Users(ctx context.Context, filter api.UserFilter) (api.List[api.RelayUser], error) {
	return c.Do(ctx, op.ListUsers, filter)
}

// SuspendUser locks out a user, who is named by id, email or personal account.
func (c *Client) SuspendUser(ctx context.Context, user string) (api.RelayUser, error) {
	return c.Do(ctx, op.SuspendUser, op.None{}, user)
}

// ReinstateUser lets a suspended user back in.
func (c *Client) ReinstateUser(ctx context.Context, user string) (api.RelayUser, error) {
	return c.Do(ctx, op.ReinstateUser, op.None{}, user)
}

// ResetPassword withdraws a user's password, and returns the code with which they choose another.
func (c *Client) ResetPassword(ctx context.Context, user string, req api.PasswordResetRequest) (api.PasswordReset, error) {
	return c.Do(ctx, op.ResetPassword, req, user)
}

// Ready fails unless the relay can take calls.
func (c *Client) Ready(ctx context.Context) error {
	health, err := c.Do(ctx, op.Ready, op.None{})
	if err == nil && !health.OK {
		return api.Errorf(api.Unavailable, "%s did not answer as a relay would", c.url).WithHint("check the relay's URL")
	}
	return err
}

// Diagnose has the relay check that it can deliver calls to one of your agents. No capability runs.
func (c *Client) Diagnose(ctx context.Context, agent string) ([]api.Finding, error) {
	return c.Do(ctx, op.Diagnose, op.None{}, agent)
}

// RestoreReview lists what is live in those of the owner's accounts that wait to be confirmed after a restore.
func (c *Client) RestoreReview(ctx context.Context) (api.RestoreReview, error) {
	return c.Do(ctx, op.GetRestoreReview, op.None{})
}

// ConfirmRestore confirms the review that has the hash, which releases the calls that the restore held.
func (c *Client) ConfirmRestore(ctx context.Context, hash string) (api.RestoreConfirmed, error) {
	return c.Do(ctx, op.ConfirmRestore, api.RestoreConfirmation{Hash: hash})
}
