package relay

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/net/http/httpguts"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/auth"
	"github.com/parley-relay/parley/internal/wire"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

const webhooksPerTask = 10

// taskWebhook is a webhook as it is stored.
type taskWebhook struct {
	a2a.Webhook
	Maker store.Maker `json:"maker,omitzero"`
}

// webhooksOf returns those of a call's webhooks that have not ended with the credential that set them.
func webhooksOf(v *registry.Viewer, inv *store.Invocation) []taskWebhook {
	return slices.DeleteFunc(storedWebhooks(v, inv), func(w taskWebhook) bool { return !registry.Entitled(v, w.Maker, v.Now) })
}

func storedWebhooks(v *registry.Viewer, inv *store.Invocation) (webhooks []taskWebhook) {
	if !inv.Detail.HasWebhooks {
		return nil
	}
	if data, err := v.Master().Open(store.WebhooksOfTasks.Ref(v, inv.ID).Sealed, inv.ID); err == nil {
		_ = wire.Unmarshal(data, &webhooks) // saveWebhooks wrote it, or it would not have opened
	}
	return webhooks
}

func saveWebhooks(e *registry.Editor, inv *store.Invocation, webhooks []taskWebhook) {
	if len(webhooks) > 0 {
		store.WebhooksOfTasks.Put(e.Tx, store.TaskWebhooks{InvocationID: inv.ID, Target: inv.Target, Sealed: e.Master().Seal(wire.MustMarshal(webhooks), inv.ID)})
	} else {
		store.WebhooksOfTasks.Delete(e.Tx, inv.ID)
	}
	inv.Detail.HasWebhooks = len(webhooks) > 0
	e.Tx.SaveInvocation(*inv)
}

// forgetWebhooks drops a call's webhooks, and the posts that wait for them.
func forgetWebhooks(e *registry.Editor, inv *store.Invocation) {
	for _, webhook := range storedWebhooks(e.Viewer, inv) {
		e.CancelPosts(destination(inv, webhook))
	}
	if inv.Detail.HasWebhooks {
		saveWebhooks(e, inv, nil)
	}
}

func destination(inv *store.Invocation, webhook taskWebhook) string {
	return inv.ID + ":" + auth.Hash(webhook.ID)[:12]
}

func post(e *registry.Editor, inv *store.Invocation, webhook taskWebhook, updates ...a2a.Update) {
	for _, update := range updates {
		body, header := webhook.Notification(update)
		e.Post(registry.Post{
			Destination: destination(inv, webhook), AccountID: store.Agents.Ref(e, inv.Caller).AccountID,
			Maker: webhook.Maker, URL: webhook.URL, Header: header, Body: body,
		})
	}
}

// postEvent tells a call's webhooks of progress. Before 1.0 they take only whole tasks,
// so those get their artifacts when the task stops.
func postEvent(e *registry.Editor, inv *store.Invocation, event api.Event) {
	for _, webhook := range webhooksOf(e.Viewer, inv) {
		update, told := updateOf(inv, event)
		if update.Whole = webhook.Dialect != a2a.V10; told && (!update.Whole || update.Artifact == nil) {
			post(e, inv, webhook, update)
		}
	}
}

// postStatus tells a call's webhooks that it has ended, or needs input.
func postStatus(e *registry.Editor, inv *store.Invocation) {
	for _, webhook := range webhooksOf(e.Viewer, inv) {
		if inv.Detail.ErrorCode == api.Revoked {
			e.CancelPosts(destination(inv, webhook))
		}
		if webhook.Dialect == a2a.V10 {
			post(e, inv, webhook, statusUpdates(e, inv)...)
		} else {
			post(e, inv, webhook, a2a.Update{Task: taskOf(e, inv, TaskView{}), Whole: true})
		}
	}
}

func (r *Relay) checkWebhook(ctx context.Context, actor registry.Actor, accountID string, w *a2a.Webhook) error {
	switch {
	case w == nil:
		return nil
	case !httpguts.ValidHeaderFieldValue(w.Token+w.Scheme+w.Credentials) || len(w.Token+w.Scheme+w.Credentials) > 8192:
		return api.Errorf(api.InvalidRequest, "a webhook's token and credentials must each be one line, of up to 8,192 bytes together")
	}
	return cmp.Or(registry.CheckText("the webhook's id", w.ID, 255), r.reg.ReserveURL(ctx, actor, accountID, "the webhook's url", w.URL))
}

// SetWebhook has news of a task posted to a URL, in place of any webhook with the same id.
// If the task has already come some way, the first post is the whole task.
func (r *Relay) SetWebhook(ctx context.Context, actor registry.Actor, ref TaskRef, webhook a2a.Webhook) (a2a.Webhook, error) {
	account, err := registry.Read(ctx, r.reg, actor, func(v *registry.Viewer) (string, error) {
		inv, err := findTask(v, ref)
		return store.Agents.Ref(v, inv.Caller).AccountID, err
	})
	if err == nil {
		err = r.checkWebhook(ctx, actor, account, &webhook)
	}
	if err != nil {
		return webhook, err
	}
	webhook.ID = cmp.Or(webhook.ID, ref.ID)
	_, err = r.act(ctx, actor, ref.ID, calling, func(e *registry.Editor, inv *store.Invocation) error {
		webhook := taskWebhook{webhook, e.Maker(account)}
		webhook.Maker.Login = false // it is sent the call's data, so it ends with any credential, however that ends
		webhooks := webhooksOf(e.Viewer, inv)
		if at := slices.IndexFunc(webhooks, func(w taskWebhook) bool { return w.Webhook == webhook.Webhook }); at >= 0 {
			if webhooks[at].Maker.CredentialID != actor.CredentialID { // a new key takes it over from the old
				webhooks[at] = webhook
				saveWebhooks(e, inv, webhooks)
			}
			return nil
		}
		if webhooks = without(webhooks, webhook.ID); len(webhooks) >= webhooksPerTask {
			return api.Errorf(api.InvalidRequest, "the task has reached the limit of %d webhooks", webhooksPerTask).WithHint("delete one first")
		}
		e.CancelPosts(destination(inv, webhook))
		if saveWebhooks(e, inv, append(webhooks, webhook)); stopped(inv) || inv.Detail.Events > 0 {
			post(e, inv, webhook, a2a.Update{Task: taskOf(e, inv, TaskView{}), Whole: true})
		}
		return nil
	})
	return webhook, err
}

func without(webhooks []taskWebhook, id string) []taskWebhook {
	return slices.DeleteFunc(webhooks, func(w taskWebhook) bool { return w.ID == id })
}

// Webhooks lists a task's webhooks.
func (r *Relay) Webhooks(ctx context.Context, actor registry.Actor, ref TaskRef) ([]a2a.Webhook, error) {
	return registry.Read(ctx, r.reg, actor, func(v *registry.Viewer) ([]a2a.Webhook, error) {
		inv, err := findTask(v, ref)
		var webhooks []a2a.Webhook
		for _, stored := range webhooksOf(v, &inv) {
			webhooks = append(webhooks, stored.Webhook)
		}
		return webhooks, err
	})
}

// Webhook returns one of a task's webhooks or, with no id, its first.
func (r *Relay) Webhook(ctx context.Context, actor registry.Actor, ref TaskRef, id string) (a2a.Webhook, error) {
	webhooks, err := r.Webhooks(ctx, actor, ref)
	if at := slices.IndexFunc(webhooks, func(w a2a.Webhook) bool { return id == "" || w.ID == id }); at >= 0 {
		return webhooks[at], nil
	}
	return a2a.Webhook{}, cmp.Or[error](err, a2a.Errorf(a2a.CodeTaskNotFound, "the task has no push notification config %.80q", id))
}

// DeleteWebhook removes a webhook, if the task has it, and what is queued for it.
func (r *Relay) DeleteWebhook(ctx context.Context, actor registry.Actor, ref TaskRef, id string) error {
	if _, err := r.readTask(ctx, actor, ref); err != nil {
		return err
	}
	id = cmp.Or(id, ref.ID)
	_, err := r.act(ctx, actor, ref.ID, calling, func(e *registry.Editor, inv *store.Invocation) error {
		e.CancelPosts(destination(inv, taskWebhook{ID: id}))
		saveWebhooks(e, inv, without(webhooksOf(e.Viewer, inv), id))
		return nil
	})
	return err
}
