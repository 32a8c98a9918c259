package rest

import (
	"strconv"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
)

func (a *API) mountNotices() {
	handle(a, "GET /v1/inbox/notices", "Collect an agent's notices; with ?wait, wait for one", func(v *door.Visit, q api.NoticeQuery) ([]api.Notice, error) {
		v.Response().Header().Set(api.WaitHeader, strconv.Itoa(int(q.Wait().Seconds())))
		return v.Notices(q)
	})
	a.mountWebhook("/v1/webhook", "your webhook")
	a.mountWebhook("/v1/agents/:agent/wake", "an agent's wake URL")
}

func (a *API) mountWebhook(path, noun string) {
	reg := a.Registry
	handle(a, "PUT "+path, "Set "+noun, func(v *door.Visit, req api.WebhookRequest) (api.Webhook, error) {
		return reg.SetWebhook(v.Ctx, v.Actor, v.PathValue("agent"), req)
	})
	handle(a, "GET "+path, "Get "+noun+", and how its latest delivery went", func(v *door.Visit, _ nothing) (api.Webhook, error) {
		return reg.Webhook(v.Ctx, v.Actor, v.PathValue("agent"))
	})
	handle(a, "POST "+path+"/test", "Send a test to "+noun, func(v *door.Visit, _ nothing) (api.Webhook, error) {
		return reg.TestWebhook(v.Ctx, v.Actor, v.PathValue("agent"))
	})
	remove(a, "DELETE "+path, "Remove "+noun, func(v *door.Visit) error { return reg.RemoveWebhook(v.Ctx, v.Actor, v.PathValue("agent")) })
}
