package client

import (
	"context"

	"github.com/parley-relay/parley/api"
)

// RestoreReview lists what is live in those of the owner's accounts that wait to be confirmed after a restore.
func (c *Client) RestoreReview(ctx context.Context) (api.RestoreReview, error) {
	return call[api.RestoreReview](ctx, c, get("/v1/restore", nil))
}

// ConfirmRestore confirms the review that has the hash, which releases the calls that the restore held.
func (c *Client) ConfirmRestore(ctx context.Context, hash string) (api.RestoreConfirmed, error) {
	return call[api.RestoreConfirmed](ctx, c, post("/v1/restore/confirm", api.RestoreConfirmation{Hash: hash}))
}
