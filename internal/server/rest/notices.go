package rest

import (
	"strconv"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/server/door"
)

func (a *API) mountNotices() {
	a.Handle(op.TakeNotices, func(v *door.Visit, q api.NoticeQuery) ([]api.Notice, error) {
		v.Response().Header().Set(api.WaitHeader, strconv.Itoa(int(q.Wait().Seconds())))
		return v.Notices(q)
	})
	reg := a.Registry
	a.ServeAt(op.SetWebhook, reg.SetWebhook)
	a.ServeID(op.GetWebhook, reg.Webhook)
	a.ServeID(op.TestWebhook, reg.TestWebhook)
	a.Remove(op.RemoveWebhook, reg.RemoveWebhook)
	a.ServeAt(op.SetWakeURL, reg.SetWebhook)
	a.ServeID(op.GetWakeURL, reg.Webhook)
	a.ServeID(op.TestWakeURL, reg.TestWebhook)
	a.Remove(op.RemoveWakeURL, reg.RemoveWebhook)

}
