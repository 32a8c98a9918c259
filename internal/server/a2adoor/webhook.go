package a2adoor

import (
	"cmp"
	"slices"

	"golang.org/x/net/http/httpguts"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/outbox"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/relay"
	"github.com/parley-relay/parley/store"
)

const webhooksPerTask = 10

// taskWebhook is a webhook as it is stored.
type taskWebhook struct {
	a2a.Webhook
	Maker store.Maker `json:"maker,omitzero"`
}

// webhooksOf returns those of a call's webhooks that have not ended with the credential that set them.
func webhooksOf(v *txn.Viewer, id string) []taskWebhook {
	return slices.DeleteFunc(storedWebhooks(v, id), func(w taskWebhook) bool { return !txn.Entitled(v, w.Maker, v.Now) })
}

func storedWebhooks(v *txn.Viewer, id string) (webhooks []taskWebhook) {

	if data, err := v.Master().Open(store.WebhooksOfTasks.Ref(v, id).Sealed, id); err == nil {
		_ = wire.Unmarshal(data, &webhooks) // saveWebhooks wrote it, or it would not have opened
	}
	return webhooks
}

func destination(id string, webhook taskWebhook) string {
	return id + ":" + auth.Hash(webhook.ID)[:12]
}

// saveWebhooks reports whether any are left.
func saveWebhooks(e *txn.Editor, t task, webhooks []taskWebhook) bool {
	if len(webhooks) == 0 {
		store.WebhooksOfTasks.Delete(e.Tx, t.ID)
		return false
	}
	store.WebhooksOfTasks.Put(e.Tx, store.TaskWebhooks{InvocationID: t.ID, Target: t.Target, Sealed: e.Master().Seal(wire.MustMarshal(webhooks), t.ID)})
	return true
}

// cancelPosts drops the posts that wait for a call's webhooks.
func cancelPosts(e *txn.Editor, id string) {
	for _, webhook := range storedWebhooks(e.Viewer, id) {
		outbox.CancelPosts(e, destination(id, webhook))
	}
}

func post(e *txn.Editor, t task, webhook taskWebhook, updates ...a2a.Update) {
	for _, update := range updates {
		body, header := webhook.Notification(update)
		outbox.Queue(e, outbox.Post{
			Destination: destination(t.ID, webhook), AccountID: store.Agents.Ref(e, t.Caller).AccountID,
			Maker: webhook.Maker, URL: webhook.URL, Header: header, Body: body,
		})
	}
}

// postNews tells a call's webhooks of an event or, with none, that the call has stopped.
// Before 1.0 they take only whole tasks, so those get their artifacts when the task stops.
func postNews(e *txn.Editor, view relay.View, event *api.Event) {
	t := task{view, e.Viewer}
	if t.Detail.ErrorCode == api.Revoked {
		cancelPosts(e, t.ID)
	}
	for _, webhook := range webhooksOf(e.Viewer, t.ID) {
		wholeOnly := webhook.Dialect != a2a.V10
		switch {
		case event == nil && wholeOnly:
			post(e, t, webhook, a2a.Update{Task: t.show(extent{}), Whole: true})
		case event == nil:
			post(e, t, webhook, t.statusUpdates()...)
		case !wholeOnly || event.Artifact == nil:
			if update, told := t.updateOf(*event); told {
				update.Whole = wholeOnly
				post(e, t, webhook, update)
			}
		}
	}
}

func (x *exchange) checkWebhook(accountID string) error {
	switch w := x.in.Webhook; {
	case w == nil:
		return nil
	case !httpguts.ValidHeaderFieldValue(w.Token+w.Scheme+w.Credentials) || len(w.Token+w.Scheme+w.Credentials) > 8192:
		return api.Errorf(api.InvalidRequest, "a webhook's token and credentials must each be one line, of up to 8,192 bytes together")
	default:
		return cmp.Or(txn.CheckText("the webhook's id", w.ID, 255), x.Registry.Egress.ReserveURL(x.Ctx, x.Actor, accountID, "the webhook's url", w.URL))
	}
}

// setWebhook has news of the task posted to a URL, in place of any webhook with the same id.
// If the task has already come some way, the first post is the whole task.
func (x *exchange) setWebhook() (a2a.Webhook, error) {
	given := *x.in.Webhook
	account, err := x.callerAccount()
	if err == nil {
		err = x.checkWebhook(account)
	}
	if err != nil {
		return given, err
	}
	given.ID = cmp.Or(given.ID, x.in.TaskID)
	return given, x.Relay.EditWebhooks(x.Ctx, x.Actor, x.in.TaskID, func(e *txn.Editor, view relay.View) (bool, error) {
		t, webhook := task{view, e.Viewer}, taskWebhook{given, e.Maker(account)}
		webhook.Maker.Login = false // it is sent the call's data, so it ends with any credential, however that ends
		webhooks := webhooksOf(e.Viewer, t.ID)
		if at := slices.IndexFunc(webhooks, func(w taskWebhook) bool { return w.Webhook == given }); at >= 0 {
			webhooks[at] = webhook // a new key takes it over from the old
			return saveWebhooks(e, t, webhooks), nil
		}
		webhooks = without(webhooks, given.ID)
		if len(webhooks) >= webhooksPerTask {
			return true, api.Errorf(api.InvalidRequest, "the task has reached the limit of %d webhooks", webhooksPerTask).WithHint("delete one first")
		}
		outbox.CancelPosts(e, destination(t.ID, webhook))
		if t.Stopped() || t.Detail.Events > 0 {
			post(e, t, webhook, a2a.Update{Task: t.show(extent{}), Whole: true})
		}
		return saveWebhooks(e, t, append(webhooks, webhook)), nil
	})
}

func without(webhooks []taskWebhook, id string) []taskWebhook {
	return slices.DeleteFunc(webhooks, func(w taskWebhook) bool { return w.ID == id })
}

func (x *exchange) listWebhooks() ([]a2a.Webhook, error) {
	return readTask(x, func(t task) (webhooks []a2a.Webhook) {
		for _, stored := range webhooksOf(t.v, t.ID) {
			webhooks = append(webhooks, stored.Webhook)
		}
		return webhooks
	})
}

// getWebhook returns one of the task's webhooks or, with no id, its first.
func (x *exchange) getWebhook(id string) (a2a.Webhook, error) {
	webhooks, err := x.listWebhooks()
	if at := slices.IndexFunc(webhooks, func(w a2a.Webhook) bool { return id == "" || w.ID == id }); at >= 0 {
		return webhooks[at], nil
	}
	return a2a.Webhook{}, cmp.Or[error](err, a2a.Errorf(a2a.CodeTaskNotFound, "the task has no push notification config %.80q", id))
}

// deleteWebhook removes a webhook, if the task has it, and what is queued for it.
func (x *exchange) deleteWebhook(id string) error {
	if _, err := x.callerAccount(); err != nil {
		return err
	}
	id = cmp.Or(id, x.in.TaskID)
	return x.Relay.EditWebhooks(x.Ctx, x.Actor, x.in.TaskID, func(e *txn.Editor, view relay.View) (bool, error) {
		outbox.CancelPosts(e, destination(view.ID, taskWebhook{ID: id}))
		return saveWebhooks(e, task{View: view}, without(webhooksOf(e.Viewer, view.ID), id)), nil
	})
}
