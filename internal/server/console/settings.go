package console

import (
	"cmp"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
)

func (c *Console) mountSettings() {
	c.Handle("GET /settings", c.settingsPage)
	c.Handle("POST /settings/password", OrBack(c.settingsPage, func(p *Page) error {
		req := api.PasswordChange{Current: p.Form.Get("current"), New: p.Form.Get("new"), RevokeKeys: p.Form.Has("revoke_keys")}
		_, err := door.Guess(p.Visit, p.Actor.UserID, func() (struct{}, error) { return struct{}{}, c.Registry.ChangePassword(p.Ctx, p.Actor, req) })
		return p.after(err, "/settings", "Your password is changed, and your other sessions have ended. So have the links, webhooks and wake URLs that your other logins made.")
	}))
	c.mountWebhook("/settings/webhook", c.settingsPage, func(*Page) string { return "/settings" })
	c.mountWebhook("/agent/:agent/wake", c.editAgentPage, func(p *Page) string { return "/agent/" + p.PathValue("agent") + "/edit" })
}

// mountWebhook adds the forms of the reader's own webhook or, if the path names an agent, of its wake URL.
func (c *Console) mountWebhook(path string, page Handler, back func(*Page) string) {
	c.Handle("POST "+path, OrBack(page, func(p *Page) error {
		token, err := p.secretField("token")
		if err != nil {
			return err
		}
		if err := c.requireSeenWebhook(p); err != nil {
			return err
		}
		hook, err := c.Outbox.SetWebhook(p.Ctx, p.Actor, p.PathValue("agent"), api.WebhookRequest{URL: p.Field("url"), Bearer: token})
		if err != nil {
			return err
		}
		return p.show("newwebhook", "The URL is set", struct{ Secret, Back string }{hook.Secret, back(p)})
	}))
	c.Handle("POST "+path+"/test", OrBack(page, func(p *Page) error {
		hook, err := c.Outbox.TestWebhook(p.Ctx, p.Actor, p.PathValue("agent"))
		if hook.LastTriedAt == nil || hook.LastError != nil {
			return cmp.Or[error](err, api.Errorf(api.Conflict, "the test has not arrived").WithHint("the relay will keep trying"))
		}
		return p.after(err, back(p), "The test arrived.")
	}))
	c.Handle("POST "+path+"/remove", OrBack(page, func(p *Page) error {
		if err := c.requireSeenWebhook(p); err != nil {
			return err
		}
		return p.after(c.Outbox.RemoveWebhook(p.Ctx, p.Actor, p.PathValue("agent")), back(p), "The URL is removed.")
	}))
}

// requireSeenWebhook stops a form from replacing or removing a webhook that it did not show.
func (c *Console) requireSeenWebhook(p *Page) error {
	hook, err := c.webhookOf(p)
	if err != nil {
		return err
	}
	current := ""
	if hook != nil {
		current = stamp(hook.CreatedAt)
	}
	return p.requireSeen("the URL", current)
}

// webhookOf returns nil if none is set.
func (c *Console) webhookOf(p *Page) (*api.Webhook, error) {
	hook, err := c.Outbox.Webhook(p.Ctx, p.Actor, p.PathValue("agent"))
	if api.CodeOf(err) == api.NotFound {
		return nil, nil
	}
	return &hook, err
}

func (c *Console) settingsPage(p *Page) error {
	hook, err := c.webhookOf(p)
	if err != nil {
		return err
	}
	return p.show("settings", "Settings", hook)
}
