package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

// network stands between a worker and its relay.
type network func(*http.Request) (*http.Response, error)

func (n network) RoundTrip(r *http.Request) (*http.Response, error) { return n(r) }

func through(c *client.Client, n network) *client.Client {
	c = client.New(c.URL(), c.Credential())
	c.HTTP = &http.Client{Transport: n}
	return c
}

// start runs a worker until the test ends.
func start(t *testing.T, worker *client.Worker) {
	worker.Grace = time.Millisecond
	if worker.OnError == nil {
		worker.OnError = func(error) {}
	}
	var running sync.WaitGroup
	running.Go(func() { OK(t, worker.Run(t.Context())) })
	t.Cleanup(running.Wait)
}

func workPair(w *World) (ada, bob *Agent) {
	ada, bob = w.Friends("ada", "bob")
	bob.Allow(ada, "work")
	return ada, bob
}

// slowJob is a handler that counts its runs, and answers once it is let go.
type slowJob struct {
	runs    atomic.Int32
	started chan struct{}
	finish  chan struct{}
}

func newSlowJob() *slowJob {
	return &slowJob{started: make(chan struct{}, 100), finish: make(chan struct{})}
}

func (j *slowJob) handle(ctx context.Context, _ api.Invocation) (json.RawMessage, error) {
	run := j.runs.Add(1)
	j.started <- struct{}{}
	select {
	case <-j.finish:
		return JSON(fmt.Sprint(run)), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func TestACallInHandRunsOnceHoweverOftenItsLeaseLapses(t *testing.T) {
	for _, transport := range []string{"http", "socket"} {
		t.Run(transport, func(t *testing.T) {
			Each(t, func(t *testing.T, w *World) {
				ada, bob := workPair(w)
				c := bob.Client
				if transport == "socket" {
					socket := client.NewSocket(w.URL)
					t.Cleanup(socket.Close)
					c = socket.Client(bob.Key)
				}
				job := newSlowJob()
				start(t, &client.Worker{Client: c, Handler: job.handle, Lease: time.Minute})
				id := ada.Send(bob.Request("work", `{}`))
				Receive(t, job.started)
				Eventually(t, "it has been delivered five times", func() bool {
					inv := ada.Get(id)
					if api.OrZero(inv.LeaseUntil).After(w.Clock.Now()) {
						w.Clock.Advance(time.Minute)
					}
					return inv.Deliveries >= 5 || inv.Status.Final()
				})
				close(job.finish)
				Equal(t, []any{string(ada.Await(id).Output), job.runs.Load()}, []any{"1", int32(1)})
			})
		})
	}
}

func TestARedeliveryThatIsReadAfterTheResultDoesNotRun(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := workPair(w)
		var claims atomic.Int32
		redelivered, wake := make(chan struct{}), make(chan struct{})
		c := through(bob.Client, func(r *http.Request) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, "/heartbeat") && claims.Load() < 2 {
				return nil, errors.New("asleep")
			}
			resp, err := http.DefaultTransport.RoundTrip(r)
			if r.URL.Path == "/v1/inbox" && claims.Add(1) == 2 {
				close(redelivered)
				<-wake
			}
			return resp, err
		})
		job := newSlowJob()
		start(t, &client.Worker{Client: c, Handler: job.handle, Concurrency: 2, Lease: time.Minute})
		id := ada.Send(bob.Request("work", `{}`))
		Receive(t, job.started)
		w.Clock.Advance(time.Minute)
		Receive(t, redelivered)
		close(job.finish)
		first := ada.Await(id)
		close(wake)

		next := ada.Await(ada.Send(bob.Request("work", `{}`)))
		Equal(t, []string{string(first.Output), string(next.Output)}, []string{"1", "2"})
	})
}

func TestAnAnswerThatCouldNotBePostedGoesUnderTheNextLease(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := workPair(w)
		var outage atomic.Bool
		outage.Store(true)
		c := through(bob.Client, func(r *http.Request) (*http.Response, error) {
			if r.Method == http.MethodPost && outage.Load() { // a proxy that has lost its route
				return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody}, nil
			}
			return http.DefaultTransport.RoundTrip(r)
		})
		var runs atomic.Int32
		trouble := make(chan error, 100)
		start(t, &client.Worker{
			Client: c, Lease: time.Minute, OnError: func(err error) { trouble <- err },
			Handler: func(_ context.Context, call api.Invocation) (json.RawMessage, error) {
				runs.Add(1)
				if len(call.Turns) == 0 {
					return nil, client.Ask(JSON(`"when?"`))
				}
				return call.Reply, nil
			},
		})
		id := ada.Send(bob.Request("work", `{}`))
		Contains(t, Receive(t, trouble).Error(), "HTTP 404")
		outage.Store(false)
		w.Clock.Advance(time.Minute)
		Equal(t, []any{string(ada.Await(id).Output), runs.Load()}, []any{`"when?"`, int32(1)})

		Must(ada.Reply(t.Context(), id, api.Reply{Input: JSON(`"noon"`)}))(t)
		Equal(t, []any{string(ada.Await(id).Output), runs.Load()}, []any{`"noon"`, int32(2)})
	})
}

func TestAResultOutlastsAnotherWorkerWhoTookTheCallAndDied(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := workPair(w)
		asleep, wake := make(chan struct{}, 100), make(chan struct{})
		var awake atomic.Bool
		c := through(bob.Client, func(r *http.Request) (*http.Response, error) {
			if r.Method == http.MethodPost && !awake.Load() {
				asleep <- struct{}{}
				<-wake
			}
			return http.DefaultTransport.RoundTrip(r)
		})
		job := newSlowJob()
		close(job.finish)
		trouble := make(chan error, 100)
		start(t, &client.Worker{Client: c, Handler: job.handle, Concurrency: 1, Lease: time.Minute, OnError: func(err error) { trouble <- err }})
		id := ada.Send(bob.Request("work", `{}`))
		Receive(t, asleep)
		w.Clock.Advance(time.Minute)
		bob.Next(60)
		awake.Store(true)
		close(wake)
		Refused(t, Receive(t, trouble), api.LeaseSuperseded)

		w.Clock.Advance(time.Minute)
		Equal(t, []any{string(ada.Await(id).Output), job.runs.Load()}, []any{"1", int32(1)})
	})
}

func TestAHandlerIsStoppedWhenAnotherWorkerHasItsCall(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	ada, bob := workPair(w)
	taken := make(chan struct{})
	c := through(bob.Client, func(r *http.Request) (*http.Response, error) {
		if r.Method == http.MethodPost {
			<-taken
		}
		return http.DefaultTransport.RoundTrip(r)
	})
	events := make(chan string, 2)
	start(t, &client.Worker{Client: c, Concurrency: 1, Lease: time.Minute, Handler: func(ctx context.Context, _ api.Invocation) (json.RawMessage, error) {
		events <- "started"
		<-ctx.Done()
		events <- "stopped"
		return nil, ctx.Err()
	}})
	id := ada.Send(bob.Request("work", `{}`))
	Receive(t, events)
	w.Clock.Advance(time.Minute)
	other := bob.Next(60)
	close(taken)
	Equal(t, Receive(t, events), "stopped")
	OK(t, bob.Answer(other, `"the other's"`))
	Equal(t, string(ada.Get(id).Output), `"the other's"`)
}

func TestTextThatIsNotUTF8NeverSucceeds(t *testing.T) {
	const latin1 = "caf\xe9"
	s := serve(t, func(ctx context.Context, call api.Invocation) (json.RawMessage, error) {
		switch string(call.Input) {
		case `"raw"`:
			return JSON(`"` + latin1 + `"`), nil
		case `"surrogate"`:
			return JSON(`"\ud83d"`), nil
		case `"text"`:
			return a2a.TextAsOutput(latin1), nil
		case `"question"`:
			return nil, client.Ask(JSON(`"` + latin1 + `"`))
		case `"artifact"`:
			return JSON(`1`), client.Emit(ctx, api.Artifact{Parts: []api.Part{{Text: latin1}}})
		case `"progress"`:
			return JSON(`1`), client.Report(ctx, api.Progress{Message: latin1})
		}
		return nil, errors.New("no " + latin1)
	})
	for _, input := range []string{`"raw"`, `"surrogate"`, `"text"`, `"question"`, `"artifact"`, `"progress"`} {
		Ended(t, s.ada.Await(s.ada.Send(s.bob.Request("work", input))), api.Failed, api.AgentFailed)
	}
	Ended(t, s.ada.Await(s.ada.Send(s.bob.Request("work", `"error"`))), api.Failed, api.AgentFailed, "no caf")
	Refused(t, s.ada.Try(s.bob.Request("work", `"`+latin1+`"`)), api.InvalidRequest, "UTF-8")
}
