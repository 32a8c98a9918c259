package a2adoor

import (
	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
)

// perform returns the operation's result, unless it has streamed that.
func (x *exchange) perform() (any, error) {
	in := x.in
	want := extent{history: in.HistoryLength, outputOnly: in.Dialect == a2a.Hybrid}
	if in.Op == a2a.OpSend || in.Op == a2a.OpStream {
		return x.send(want)
	}
	x.dropMessage()
	switch in.Op {
	case a2a.OpGet:
		task, err := x.awaitTask(want, 0)
		return worded(task, err, in.Task)
	case a2a.OpCancel:
		task, err := x.cancelTask()
		return worded(task, err, in.Task)
	case a2a.OpList:
		want.noArtifacts = !in.Query.Artifacts
		page, err := x.listTasks(in.Query, want)
		return worded(page, err, in.Tasks)
	case a2a.OpSubscribe:
		return nil, x.subscribe(want)
	case a2a.OpSetWebhook:
		webhook, err := x.setWebhook()
		return worded(webhook, err, in.OneWebhook)
	case a2a.OpGetWebhook:
		webhook, err := x.getWebhook(in.WebhookID)
		return worded(webhook, err, in.OneWebhook)
	case a2a.OpListWebhooks:
		webhooks, err := x.listWebhooks()
		return worded(webhooks, err, in.Webhooks)
	case a2a.OpDeleteWebhook:
		return in.Nothing(), x.deleteWebhook(in.WebhookID)
	default:
		return x.extendedCard()
	}
}

// dropMessage lets go of what can be large in the request, and of its room, before the wait for a task.
func (x *exchange) dropMessage() {
	x.in.Message, x.in.Routing, x.in.References = a2a.Message{}, a2a.Routing{}, nil
	x.Release()
}

func (x *exchange) extendedCard() (any, error) {
	card, err := x.Grants.Card(x.Ctx, x.Actor, grants.CardQuery{Agent: x.at.agent, Capability: x.at.capability, Extended: true})
	x.Response().Header().Set("Cache-Control", "private, no-cache")
	return card.JSON, err
}

// worded puts a value in the request's dialect, unless there is an error instead.
func worded[T any](value T, err error, word func(T) any) (any, error) {
	if err != nil {
		return nil, err
	}
	return word(value), nil
}

func (x *exchange) send(want extent) (any, error) {
	in := x.in
	var asked api.Wait
	if err := x.QueryLoosely(&asked); err != nil {
		return nil, err
	}
	atOnce := in.Blocking != nil && !*in.Blocking
	var stored sent
	var err error
	if in.Message.TaskID != "" {
		stored, err = x.sendReply()
	} else {
		stored, err = x.sendCall(atOnce || in.Op == a2a.OpStream)
	}
	if err == nil && in.Webhook != nil {
		_, err = x.setWebhook()
	}
	x.dropMessage()
	if err != nil {
		return nil, err
	}
	if in.Op == a2a.OpStream {
		return nil, x.streamSent(stored.after, want)
	}
	wait := api.MaxWait
	switch {
	case atOnce, in.Dialect == a2a.Hybrid && stored.queued: // ChakraMCP's clients poll for a pull agent's result
		wait = 0
	case asked.Secs > 0:
		wait = asked.Duration()
	case in.Blocking == nil && in.Dialect != a2a.Hybrid:
		wait = undecidedWait
	}
	task, err := x.awaitTask(want, wait)
	if err == nil && atOnce {
		task.Direct = false // its client expects a task, however quick the agent was
	}
	return worded(task, err, in.Sent)
}
