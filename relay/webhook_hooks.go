package relay

import (
	"context"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// The A2A door keeps a call's webhooks and words their posts. These let it do so within the
// call's own transactions.

// OnNews has fn told of each event of a call that has webhooks, and with nil, that the call has stopped.
func (r *Relay) OnNews(fn func(*txn.Editor, View, *api.Event)) {
	r.reg.CallNews.Add(func(e *txn.Editor, news txn.CallNews) { fn(e, callerView(news.Call), news.Event) })
}

// OnForget has fn told just before a call's webhooks are deleted.
func (r *Relay) OnForget(fn func(e *txn.Editor, invocationID string)) {
	r.reg.CallForgotten.Add(fn)
}

// EditWebhooks runs fn in an update of a call that the actor made. It reports whether the call then has any.
func (r *Relay) EditWebhooks(ctx context.Context, actor txn.Actor, id string, fn func(*txn.Editor, View) (bool, error)) error {
	_, err := r.changeAsParty(ctx, actor, id, calling, func(e *txn.Editor, inv *store.Invocation) error {
		has, err := fn(e, callerView(*inv))
		if err == nil {
			inv.Detail.HasWebhooks = has
			e.Tx.SaveInvocation(*inv)
		}
		return err
	})
	return err
}

func tellWebhooks(e *txn.Editor, inv *store.Invocation, event *api.Event) {
	if inv.Detail.HasWebhooks {
		e.Kernel.CallNews.Run(e, txn.CallNews{Call: *inv, Event: event})
	}
}

// forgetWebhooks drops a call's webhooks. Its caller then saves the call.
func forgetWebhooks(e *txn.Editor, inv *store.Invocation) {
	if inv.Detail.HasWebhooks {
		e.Kernel.CallForgotten.Run(e, inv.ID)
		store.WebhooksOfTasks.Delete(e.Tx, inv.ID)
		inv.Detail.HasWebhooks = false
	}
}
