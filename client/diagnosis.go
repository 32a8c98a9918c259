package client

import (
	"context"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
)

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
