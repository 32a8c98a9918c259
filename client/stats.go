package client

import (
	"context"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
)

// Stats counts the recent calls of the credential's agents.
func (c *Client) Stats(ctx context.Context, q api.StatsQuery) (api.Stats, error) {
	return c.Do(ctx, op.GetStats, q)
}
