package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

type stage struct {
	*World
	ada, bob *Agent
	stop     func()
	stopped  chan error
}

func serve(t *testing.T, handler client.Handler) *stage {
	t.Helper()
	t.Parallel()
	s := &stage{World: New(t, storetest.Bolt), stopped: make(chan error, 1)}
	s.ada, s.bob = s.Friends("ada", "bob")
	s.bob.Allow(s.ada, "work")
	worker := &client.Worker{Client: s.bob.Client, Handler: handler, Concurrency: 2, Lease: 3 * time.Second, OnError: func(error) {}}
	var running sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	running.Go(func() { s.stopped <- worker.Run(ctx) })
	s.stop = stop
	t.Cleanup(running.Wait)
	return s
}

func TestWorkerTurnsEveryKindOfTroubleIntoAFailedCall(t *testing.T) {
	s := serve(t, func(_ context.Context, call api.Invocation) (json.RawMessage, error) {
		switch string(call.Input) {
		case `"error"`:
			return nil, errors.New("no rice")
		case `"panic"`:
			panic("a secret")
		case `"junk"`:
			return JSON(`{oops`), nil
		}
		return call.Input, nil
	})
	for input, reason := range map[string]string{`"error"`: "no rice", `"panic"`: "the agent crashed", `"junk"`: "not valid JSON"} {
		failure, _ := errors.AsType[*client.CallError](Err(s.ada.Call(t.Context(), s.bob.Request("work", input))))
		Contains(t, failure.Error(), "agent_failed", reason)
	}
	Equal(t, string(Must(s.ada.Call(t.Context(), s.bob.Request("work", `1.10`)))(t)), `1.10`)

	OK(t, s.bob.LogOut(t.Context()))
	Refused(t, Receive(t, s.stopped), api.Unauthorized)
}

func TestSlowCallRunsOnceThroughARestartAndAShutdown(t *testing.T) {
	var runs atomic.Int32
	finish := make(chan struct{})
	s := serve(t, func(context.Context, api.Invocation) (json.RawMessage, error) {
		runs.Add(1)
		<-finish
		return JSON(`"done"`), nil
	})
	id := s.ada.Send(s.bob.Request("work", `{}`))
	Eventually(t, "it runs", func() bool { return runs.Load() == 1 })
	s.Restart()
	first := api.OrZero(s.ada.Get(id).LeaseUntil)
	Eventually(t, "the lease is renewed", func() bool { return api.OrZero(s.ada.Get(id).LeaseUntil).After(first) })

	s.stop()
	close(finish)
	OK(t, Receive(t, s.stopped))
	Equal(t, []any{string(s.ada.Get(id).Output), runs.Load()}, []any{`"done"`, int32(1)})
}

func TestCancelStopsTheHandlerAndOthersWaitTheirTurn(t *testing.T) {
	started, stopped := make(chan string, 3), make(chan string, 3)
	s := serve(t, func(ctx context.Context, call api.Invocation) (json.RawMessage, error) {
		started <- call.ID
		<-ctx.Done()
		stopped <- call.ID
		return nil, ctx.Err()
	})
	ids := []string{s.ada.Send(s.bob.Request("work", `1`)), s.ada.Send(s.bob.Request("work", `2`)), s.ada.Send(s.bob.Request("work", `3`))}
	Receive(t, started)
	Receive(t, started)
	Equal(t, s.ada.Get(ids[2]).Status, api.Pending)
	for _, id := range ids {
		Must(s.ada.CancelInvocation(t.Context(), id))(t)
		Equal(t, Receive(t, stopped), id)
		if id == ids[0] {
			Equal(t, Receive(t, started), ids[2])
		}
	}
}

func TestWhatAHandlerReportsReachesTheCallerInOrder(t *testing.T) {
	s := serve(t, func(ctx context.Context, _ api.Invocation) (json.RawMessage, error) {
		return JSON(`"served"`), errors.Join(
			client.Report(ctx, api.Progress{Message: "boiling"}),
			client.Emit(ctx, api.Artifact{Name: "rice", Parts: []api.Part{{Text: "one bowl"}}}),
		)
	})
	var story []string
	OK(t, s.ada.Follow(t.Context(), s.ada.Send(s.bob.Request("work", `{}`)), 0, func(event api.Event) bool {
		if event.Artifact != nil {
			story = append(story, event.Artifact.Name, event.Artifact.Parts[0].Text)
		} else if event.Seq > 0 {
			story = append(story, event.Message+string(event.Output))
		}
		return true
	}))
	Equal(t, story, []string{"boiling", "rice", "one bowl", `"served"`})
	Contains(t, client.Emit(t.Context(), api.Artifact{}).Error(), "the context that a Worker gave")
}
