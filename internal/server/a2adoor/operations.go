package a2adoor

import (
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/relay"
)

// undecidedWait is for a 0.3 client that does not say whether it blocks. Some such expect
// the result and some the task at once, and those give up after half a minute.
const undecidedWait = 20 * time.Second

// perform returns the operation's result, unless it has streamed that.
func (x *exchange) perform() (any, error) {
	r, in := x.Relay, x.in
	ref := relay.TaskRef{Address: x.at, ID: in.TaskID}
	view := relay.TaskView{History: in.HistoryLength, OutputOnly: in.Dialect == a2a.Hybrid}
	if in.Op == a2a.OpSend || in.Op == a2a.OpStream {
		return x.send(view)
	}
	x.dropMessage()
	switch in.Op {
	case a2a.OpGet:
		task, err := r.Task(x.Ctx, x.Actor, ref, view, 0)
		return worded(task, err, in.Task)
	case a2a.OpCancel:
		task, err := r.CancelTask(x.Ctx, x.Actor, ref)
		return worded(task, err, in.Task)
	case a2a.OpList:
		view.NoArtifacts = !in.Query.Artifacts
		page, err := r.Tasks(x.Ctx, x.Actor, x.at, in.Query, view)
		return worded(page, err, in.Tasks)
	case a2a.OpSubscribe:
		return nil, r.Subscribe(x.Ctx, x.Actor, ref, view, x.emit)
	case a2a.OpSetWebhook:
		webhook, err := r.SetWebhook(x.Ctx, x.Actor, ref, *in.Webhook)
		return worded(webhook, err, in.OneWebhook)
	case a2a.OpGetWebhook:
		webhook, err := r.Webhook(x.Ctx, x.Actor, ref, in.WebhookID)
		return worded(webhook, err, in.OneWebhook)
	case a2a.OpListWebhooks:
		webhooks, err := r.Webhooks(x.Ctx, x.Actor, ref)
		return worded(webhooks, err, in.Webhooks)
	case a2a.OpDeleteWebhook:
		return in.Nothing(), r.DeleteWebhook(x.Ctx, x.Actor, ref, in.WebhookID)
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
	card, err := x.Grants.Card(x.Ctx, x.Actor, grants.CardQuery{Agent: x.at.Agent, Capability: x.at.Capability, Extended: true})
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

func (x *exchange) send(view relay.TaskView) (any, error) {
	in := x.in
	var asked api.Wait
	if err := x.QueryLoosely(&asked); err != nil {
		return nil, err
	}
	hurried := in.Blocking != nil && !*in.Blocking
	sent, err := x.Relay.Send(x.Ctx, x.Actor, relay.Letter{
		To: x.at, Message: in.Message, Routing: in.Routing, References: in.References, Webhook: in.Webhook,
		Followed: hurried || in.Op == a2a.OpStream, Traceparent: x.Request().Header.Get("Traceparent"),
	})
	x.dropMessage()
	if err != nil {
		return nil, err
	}
	if in.Op == a2a.OpStream {
		return nil, x.Relay.Stream(x.Ctx, x.Actor, sent, view, x.emit)
	}
	wait := api.MaxWait
	switch {
	case hurried, in.Dialect == a2a.Hybrid && sent.Queued: // ChakraMCP's clients poll for a pull agent's result
		wait = 0
	case asked.Secs > 0:
		wait = asked.Duration()
	case in.Blocking == nil && in.Dialect != a2a.Hybrid:
		wait = undecidedWait
	}
	task, err := x.Relay.Task(x.Ctx, x.Actor, sent.TaskRef, view, wait)
	if err == nil && hurried {
		task.Direct = false // its client expects a task, however quick the agent was
	}
	return worded(task, err, in.Sent)
}

func (x *exchange) emit(updates []a2a.Update) error {
	for _, update := range updates {
		if x.in.Op == a2a.OpSubscribe && update.Whole && update.Task.State.Final() && x.in.Dialect == a2a.V10 {
			return a2a.Errorf(a2a.CodeUnsupported, "the task has ended as %s, so there is nothing to subscribe to; get it instead", update.Task.State)
		}
		x.stream.Add(0, "", x.in.Answer(x.in.Update(update)))
	}
	return x.stream.Flush()
}
