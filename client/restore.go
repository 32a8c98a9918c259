package client

import (
	"context"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
)

// RestoreReview lists what is live in those of the owner's accounts that wait to be confirmed after a restore.
func (c *Client) RestoreReview(ctx context.Context) (api.RestoreReview, error) {
	return c.Do(ctx, op.GetRestoreReview, op.None{})
}

// ConfirmRestore confirms the review that has the hash, which releases the calls that the restore held.
func (c *Client) ConfirmRestore(ctx context.Context, hash string) (api.RestoreConfirmed, error) {
	return c.Do(ctx, op.ConfirmRestore, api.RestoreConfirmation{Hash: hash})
}
