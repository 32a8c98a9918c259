package a2a

import (
	"context"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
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
}

// Habits is what calls have shown about a gateway that its card did not.
// Share one among all calls to it. The zero value is ready to use.
type Habits struct {
	otherDialect atomic.Bool
	noStreaming  atomic.Bool
	slow         atomic.Bool
}

// Send sends a message and follows its task until the agent stops working on it.
// It calls progress after each reply that leaves the task running; store the task's id
// then, since with it [Gateway.Follow] can take over. Errors are [Failure]s.
func (g *Gateway) Send(ctx context.Context, message Message, progress func(*Task)) (*Task, error) {
	task := new(Task)
	err := g.start(ctx, &message, task, progress)
	switch {
	case err == nil && !task.State.Running():
		return task, nil
	case task.ID != "" && (err == nil || FailureOf(err).Fate == Unknown):
		return g.poll(ctx, task, progress)
	case err == nil:
		return nil, &Failure{Reason: "the gateway stopped answering before it had named or finished its task"}
	}
	return nil, err
}

// Follow takes over a task that was started earlier.
func (g *Gateway) Follow(ctx context.Context, taskID string, progress func(*Task)) (*Task, error) {
	return g.poll(ctx, &Task{ID: taskID}, progress)
}

// Cancel asks the agent to stop a task.
func (g *Gateway) Cancel(ctx context.Context, taskID string) error {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	return g.ask(ctx, request{op: opCancel, taskID: taskID}, new(Task), func(*Task) {})
}

// start learns the task's id as early as it can: from a stream or, once the gateway has
// proved slow, by not waiting. A quick gateway is spared the second request.
func (g *Gateway) start(ctx context.Context, message *Message, task *Task, progress func(*Task)) error {
	if g.Streaming && !g.Habits.noStreaming.Load() {
		err := g.ask(ctx, request{op: opStream, message: message}, task, progress)
		if task.ID != "" || !hasCode(err, codeUnsupported, codeMethodNotFound, codeWrongVersion) {
			return err
		}
		g.Habits.noStreaming.Store(true)
	}
	defer time.AfterFunc(slowAfter, func() { g.Habits.slow.Store(true) }).Stop()
	return g.ask(ctx, request{op: opSend, message: message, hurry: g.Habits.slow.Load()}, task, progress)
}

func (g *Gateway) poll(ctx context.Context, task *Task, progress func(*Task)) (*Task, error) {
	pause := backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, Multiplier: 1.5, MaxInterval: 5 * time.Second}
	for refusals := 0; task.State.Running(); {
		select {
		case <-ctx.Done():
			return nil, FailureOf(context.Cause(ctx))
		case <-time.After(pause.NextBackOff()):
		}
		lookup, cancel := context.WithTimeout(ctx, lookupTimeout)
		err := g.ask(lookup, request{op: opGet, taskID: task.ID}, task, progress)
		cancel()
		if err == nil || FailureOf(err).Fate != Answered {
			refusals = 0
		} else if refusals++; refusals == maxRefusals {
			return nil, &Failure{Reason: "the gateway no longer reports on its task: " + FailureOf(err).Reason}
		}
	}
	return task, nil
}

// ask makes a request in the dialect that last worked, and applies the answer to task.
// If the gateway does not know that dialect, nothing has run, so it tries the other.
func (g *Gateway) ask(ctx context.Context, r request, task *Task, progress func(*Task)) error {
	heard := false
	take := func(result []byte) (bool, error) {
		heard = true
		if err := task.apply(result); err != nil {
			return false, invalidReply(err)
		}
		if task.State.Running() {
			progress(task)
		}
		return task.State.Running(), nil
	}
	other := g.Habits.otherDialect.Load()
	err := g.exchange(ctx, g.speaking(other), r, take)
	if heard || g.Binding != JSONRPC || !hasCode(err, codeMethodNotFound, codeWrongVersion) {
		return err
	}
	second := g.exchange(ctx, g.speaking(!other), r, take)
	if !heard && hasCode(second, codeMethodNotFound, codeWrongVersion) {
		return err
	}
	if heard {
		g.Habits.otherDialect.Store(!other)
	}
	return second
}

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
