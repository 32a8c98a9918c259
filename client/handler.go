package client

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
)

// Handler serves one call. An error fails the call, and its text goes to the caller,
// unless it is from [Ask] or [Answer], or is [ErrNotNow].
// ctx ends when the call is cancelled, revoked, past its deadline or given to another worker.
type Handler func(ctx context.Context, call api.Invocation) (output json.RawMessage, err error)

// ErrNotNow gives a call back to the inbox, if its [Handler] has done nothing with it.
// It comes again at once, unless [Worker.Ready] holds the worker back.
var ErrNotNow = errors.New("the call was put back in the inbox")

// answerError is a handler's whole result.
type answerError struct{ result api.Result }

func (e answerError) Error() string {
	if e.result.Status == api.Failed {
		return e.result.Error
	}
	return string(e.result.Status)
}

// Answer returns the error with which a [Handler] gives more than an output, such as a commitment.
func Answer(result api.Result) error { return answerError{result} }

// Ask returns the error with which a [Handler] puts a question to the caller. Once that
// replies, the call is served again, with Reply and Turns set.
func Ask(question json.RawMessage) error {
	return Answer(api.Result{Status: api.NeedsInput, Output: question})
}

type claimKey struct{}

// Report stores progress on the call that a [Handler] was given ctx for. It outlasts
// restarts of the relay, and stores nothing twice.
func Report(ctx context.Context, progress api.Progress) error {
	c, serving := ctx.Value(claimKey{}).(*claim)
	if !serving {
		return errors.New("client.Report needs the context that a Worker gave its Handler")
	}
	c.reporting.Lock()
	defer c.reporting.Unlock()
	progress.After = new(c.events)
	inv, err := Retry(ctx, c.worker.report, func() (api.Invocation, error) {
		progress.LeaseID = *c.lease.Load()
		return c.worker.Client.Report(ctx, c.id, progress)
	})
	if err == nil {
		c.events = inv.Events
	} else {
		c.events = api.MaxEvents // the count is lost, and a guess could make the next report look like a repeat
	}
	return err
}

// Emit is [Report] for an artifact, or a chunk of one.
func Emit(ctx context.Context, artifact api.Artifact) error {
	encoded, err := wire.MarshalExactly(artifact)
	if err != nil {
		return err
	}
	return Report(ctx, api.Progress{Artifact: encoded})
}
