package a2a

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/google/uuid"

	"github.com/parley-relay/parley/api"
)

const (
	slowAfter     = 2 * time.Second  // a blocking send that takes longer marks the gateway as slow
	lookupTimeout = 30 * time.Second // for one get or cancel
	maxRefusals   = 3                // refused gets in a row, before a task counts as lost
)

// Gateway calls one A2A server.
type Gateway struct {
	Interface
	Transport http.RoundTripper // nil for the default
	// Authorize, if set, adds credentials to each request.
	Authorize func(header http.Header, body []byte) error
	Habits    *Habits
	// Followed means that somebody wants progress, which is worth polling for.
	Followed bool
}

// Habits is what calls have shown about a gateway that its card did not.
// Share one among all calls to it. The zero value is ready to use.
type Habits struct {
	otherDialect atomic.Bool
	noStreaming  atomic.Bool
	slow         atomic.Bool
}

// Send sends a message and follows its task until the agent stops working on it. The
// task is empty for a new call; otherwise the message continues it.
//
// It calls progress after each reply that leaves the task running; store the task's id
// then, since with it [Gateway.Follow] can take over. Errors are [Failure]s.
func (g *Gateway) Send(ctx context.Context, task *Task, message Message, progress func(*Task)) error {
	if task.ID != "" {
		message.TaskID, message.ContextID = task.ID, cmp.Or(task.ContextID, message.ContextID)
	}
	err := g.start(ctx, &message, task, progress)
	switch {
	case err == nil && !task.State.Running():
		return nil
	case task.ID != "" && (err == nil || FailureOf(err).Fate == Unknown):
		task.State = Working
		return g.Follow(ctx, task, progress)
	case message.TaskID != "" && FailureOf(err).Code != 0 && g.movedOn(ctx, task):
		task.news = append(task.news, api.Event{Kind: api.EventProgress, Message: "The agent did not take the last message."})
		return g.Follow(ctx, task, progress)
	case err == nil:
		return &Failure{Reason: "the gateway stopped answering before it had named or finished its task"}
	}
	return err
}

// movedOn reports whether a task that refused a message is running or has ended, in which
// case the refusal must not cost the caller its result.
func (g *Gateway) movedOn(ctx context.Context, task *Task) bool {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	return g.ask(ctx, request{op: OpGet, taskID: task.ID}, task, func(*Task) {}) == nil && !task.State.Asking()
}

// Cancel asks the agent to stop a task.
func (g *Gateway) Cancel(ctx context.Context, taskID string) error {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	return g.ask(ctx, request{op: OpCancel, taskID: taskID}, new(Task), func(*Task) {})
}

// start learns the task's id as early as it can: from a stream or, once the gateway has
// proved slow, by not waiting. A quick gateway is spared the second request.
func (g *Gateway) start(ctx context.Context, message *Message, task *Task, progress func(*Task)) error {
	if g.Streaming && !g.Habits.noStreaming.Load() {
		err := g.ask(ctx, request{op: OpStream, message: message}, task, progress)
		if task.State != "" || len(task.news) > 0 || !hasCode(err, CodeUnsupported, CodeMethodNotFound, CodeWrongVersion) {
			return err
		}
		g.Habits.noStreaming.Store(true)
	}
	// Asked not to wait for a reply's effect, a server would answer with its old question.
	atOnce := (g.Followed || g.Habits.slow.Load()) && message.TaskID == ""
	defer time.AfterFunc(slowAfter, func() { g.Habits.slow.Store(true) }).Stop()
	return g.ask(ctx, request{op: OpSend, message: message, atOnce: atOnce}, task, progress)
}

// Follow polls a task that was started earlier, until the agent stops working on it.
// A new stream could begin after chunks that the old one never delivered.
func (g *Gateway) Follow(ctx context.Context, task *Task, progress func(*Task)) error {
	pause := backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, Multiplier: 1.5, MaxInterval: 5 * time.Second}
	for refusals := 0; task.State.Running(); {
		select {
		case <-ctx.Done():
			return FailureOf(context.Cause(ctx))
		case <-time.After(pause.NextBackOff()):
		}
		lookup, cancel := context.WithTimeout(ctx, lookupTimeout)
		err := g.ask(lookup, request{op: OpGet, taskID: task.ID}, task, progress)
		cancel()
		if err == nil || FailureOf(err).Fate != Answered {
			refusals = 0
			continue
		}
		refusals++
		if refusals == maxRefusals {
			return &Failure{Reason: "the gateway no longer reports on its task: " + FailureOf(err).Reason}
		}
	}
	return nil
}

// ask makes a request in the dialect that last worked, and applies the answer to task.
// If the gateway does not know that dialect, nothing has run, so it tries the other.
func (g *Gateway) ask(ctx context.Context, r request, task *Task, progress func(*Task)) error {
	heard := false
	take := func(result *wireEvent) (bool, error) {
		opening := !heard
		heard = true
		whole, err := task.apply(result)
		if err != nil {
			return false, invalidReply(err)
		}
		// The stream of a reply may open with the task as it was, still asking.
		if opening && whole && r.op == OpStream && r.message.TaskID != "" && task.State.Asking() {
			return true, nil
		}
		if task.State.Running() {
			progress(task)
		}
		return task.State.Running(), nil
	}
	other := g.Habits.otherDialect.Load()
	err := g.exchange(ctx, g.speaking(other), r, take)
	if heard || !g.wrongDialect(err) {
		return err
	}
	second := g.exchange(ctx, g.speaking(!other), r, take)
	if !heard && g.wrongDialect(second) {
		return err
	}
	if heard {
		g.Habits.otherDialect.Store(!other)
	}
	return second
}

// wrongDialect reports whether the other dialect might be understood. HTTP+JSON has only one.
func (g *Gateway) wrongDialect(err error) bool {
	return g.Binding == JSONRPC && hasCode(err, CodeMethodNotFound, CodeWrongVersion)
}

// speaking returns the gateway's interface in its card's dialect, or in the other.
func (g *Gateway) speaking(other bool) Interface {
	to := g.Interface
	if other && to.Dialect.tagged() {
		to.Dialect = V10
	} else if other {
		to.Dialect = V03
	}
	return to
}

func hasCode(err error, codes ...int) bool {
	return err != nil && slices.Contains(codes, FailureOf(err).Code)
}

// Run makes one turn of a call, and returns its result or its question. With resume it sends
// nothing, and follows a task that was started earlier. If there is no answer it also returns
// the failure, and the result is the one to store should the call not be sent again.
func (g *Gateway) Run(ctx context.Context, task *Task, call Call, resume bool, progress func(*Task)) (api.Result, *Failure) {
	var err error
	if resume {
		err = g.Follow(ctx, task, progress)
	} else {
		err = g.Send(ctx, task, call.Message(g.Interface), progress)
	}
	if err != nil {
		return FailureOf(err).Result(), FailureOf(err)
	}
	return task.Result(), nil
}

// Probe asks for a task that does not exist, which runs nothing, in the card's dialect and
// then if need be in the other. It returns the dialect that the gateway understood, or ""
// if it knows the request in neither, and the gateway's answer.
func (g *Gateway) Probe(ctx context.Context) (Dialect, error) {
	var err error
	for _, other := range []bool{false, true} {
		to := g.speaking(other)
		err = g.exchange(ctx, to, request{op: OpGet, taskID: uuid.NewString()}, func(*wireEvent) (bool, error) { return false, nil })
		if !g.wrongDialect(err) {
			return to.Dialect, err
		}
	}
	return "", err
}
