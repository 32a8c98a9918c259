package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/parley-relay/parley/api"
)

// Notices collects an agent's notices. Each is handed over once.
func (c *Client) Notices(ctx context.Context, q api.NoticeQuery) ([]api.Notice, error) {
	return call[[]api.Notice](ctx, c, get("/v1/inbox/notices", q))
}

func webhookPath(agent string) string {
	if agent == "" {
		return "/v1/webhook"
	}
	return "/v1/agents/" + url.PathEscape(agent) + "/wake"
}

// SetWebhook sets an agent's wake URL or, if agent is "", the user's own webhook.
func (c *Client) SetWebhook(ctx context.Context, agent string, req api.WebhookRequest) (api.Webhook, error) {
	return call[api.Webhook](ctx, c, send(http.MethodPut, webhookPath(agent), req))
}

// Webhook returns what [Client.SetWebhook] set, and how its latest delivery went.
func (c *Client) Webhook(ctx context.Context, agent string) (api.Webhook, error) {
	return call[api.Webhook](ctx, c, get(webhookPath(agent), nil))
}

// TestWebhook has the relay send a test, and returns how that went.
func (c *Client) TestWebhook(ctx context.Context, agent string) (api.Webhook, error) {
	return call[api.Webhook](ctx, c, post(webhookPath(agent)+"/test", nil))
}

// RemoveWebhook removes what [Client.SetWebhook] set.
func (c *Client) RemoveWebhook(ctx context.Context, agent string) error {
	return c.remove(ctx, webhookPath(agent))
}
