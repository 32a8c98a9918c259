package client

import (
	"context"

	"github.com/parley-relay/parley/api"
)

// Ready fails unless the relay can take calls.
func (c *Client) Ready(ctx context.Context) error {
	health, err := call[api.Health](ctx, c, get("/readyz", nil))
	if err == nil && !health.OK {
		return api.Errorf(api.Unavailable, "%s did not answer as a relay would", c.url).WithHint("check the relay's URL")
	}
	return err
}

// Diagnose has the relay check that it can deliver calls to one of your agents. No capability runs.
func (c *Client) Diagnose(ctx context.Context, agent string) ([]api.Finding, error) {
	return call[[]api.Finding](ctx, c, post("/v1/agents/{}/diagnose", nil, agent))
}
