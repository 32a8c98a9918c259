package client

import (
	"context"

	"github.com/parley-relay/parley/api"
)

// Stats counts the recent calls of the credential's agents.
func (c *Client) Stats(ctx context.Context, q api.StatsQuery) (api.Stats, error) {
	return call[api.Stats](ctx, c, get("/v1/stats", q))
}
