package client

import (
	"context"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
)

// Notices collects an agent's notices. Each is handed over once.
func (c *Client) Notices(ctx context.Context, q api.NoticeQuery) ([]api.Notice, error) {
	return c.Do(ctx, op.TakeNotices, q)
}

// atWebhook makes a request about an agent's wake URL or, if agent is "", about the user's own webhook.
func (c *Client) atWebhook[In, Out any](ctx context.Context, own, wake op.Op[In, Out], agent string, in In) (Out, error) {
	if agent == "" {
		return c.Do(ctx, own, in)
	}
	return c.Do(ctx, wake, in, agent)
}

// SetWebhook sets an agent's wake URL or, if agent is "", the user's own webhook.
func (c *Client) SetWebhook(ctx context.Context, agent string, req api.WebhookRequest) (api.Webhook, error) {
	return c.atWebhook(ctx, op.SetWebhook, op.SetWakeURL, agent, req)
}

// Webhook returns what [Client.SetWebhook] set, and how its latest delivery went.
func (c *Client) Webhook(ctx context.Context, agent string) (api.Webhook, error) {
	return c.atWebhook(ctx, op.GetWebhook, op.GetWakeURL, agent, op.None{})
}

// TestWebhook has the relay send a test, and returns how that went.
func (c *Client) TestWebhook(ctx context.Context, agent string) (api.Webhook, error) {
	return c.atWebhook(ctx, op.TestWebhook, op.TestWakeURL, agent, op.None{})
}

// RemoveWebhook removes what [Client.SetWebhook] set.
func (c *Client) RemoveWebhook(ctx context.Context, agent string) error {
	return onlyError(c.atWebhook(ctx, op.RemoveWebhook, op.RemoveWakeURL, agent, op.None{}))
}
