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
	box := a.Outbox
	a.ServeAt(op.SetWebhook, box.SetWebhook)
	a.ServeID(op.GetWebhook, box.Webhook)
	a.ServeID(op.TestWebhook, box.TestWebhook)
	a.Remove(op.RemoveWebhook, box.RemoveWebhook)
	a.ServeAt(op.SetWakeURL, box.SetWebhook)
	a.ServeID(op.GetWakeURL, box.Webhook)
	a.ServeID(op.TestWakeURL, box.TestWebhook)
	a.Remove(op.RemoveWakeURL, box.RemoveWebhook)

}
