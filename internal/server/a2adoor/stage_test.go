package a2adoor_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/forward"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

const exactNumbers = `{"id":9007199254740993,"n":1.10}`

func newWorld(t *testing.T, options ...Option) *World {
	t.Parallel()
	return New(t, storetest.Bolt, options...)
}

// line is one agent's JSON-RPC connection to another, in raw JSON.
type line struct {
	w         *World
	key, path string
}

func dial(w *World, from, to *Agent) line {
	return line{w, from.Key, "/agents/" + to.Ref() + "/a2a/jsonrpc"}
}

func envelope(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":7,"method":%q,"params":%s}`, method, params)
}

type answer struct {
	Response
	Result struct {
		ID, ContextID string
		Task          struct{ ID, ContextID string }
	}
	Error struct{ Code int }
}

func (a answer) taskID() string { return a.Result.ID + a.Result.Task.ID }

func (l line) call(method, params string, headers ...string) answer {
	l.w.T.Helper()
	a := answer{Response: l.w.HTTP(l.key, "POST "+l.path, envelope(method, params), headers...)}
	_ = json.Unmarshal([]byte(a.Body), &a) // some results are lists
	return a
}

// message returns a 1.0 message with a new id. More fields follow the parts.
func message(parts string, more ...string) string {
	return fmt.Sprintf(`"message":{"messageId":%q,"role":"ROLE_USER","parts":[%s]%s}`, rand.Text(), parts, strings.Join(append([]string{""}, more...), ","))
}

func (l line) send(parts string, more ...string) answer {
	l.w.T.Helper()
	return l.call("SendMessage", "{"+message(parts, more...)+"}")
}

// start sends without waiting, and returns the task's id.
func (l line) start(parts string, more ...string) string {
	l.w.T.Helper()
	a := l.call("SendMessage", `{"configuration":{"returnImmediately":true},`+message(parts, more...)+"}")
	if a.taskID() == "" {
		l.w.T.Fatalf("no task in %s", a.Body)
	}
	return a.taskID()
}

func byID(id string) string { return `{"id":"` + id + `"}` }

// stream is an open answer of server-sent events.
type stream struct {
	t      testing.TB
	header http.Header
	lines  chan string
	hangUp func()
}

func (l line) stream(method, params string) *stream {
	t := l.w.T
	t.Helper()
	ctx, hangUp := context.WithCancel(t.Context())
	req := Must(http.NewRequestWithContext(ctx, http.MethodPost, l.w.URL+l.path, strings.NewReader(envelope(method, params))))(t)
	req.Header.Set("Authorization", "Bearer "+l.key)
	resp := Must(http.DefaultTransport.RoundTrip(req))(t) //nolint:bodyclose // its reader closes it
	s := &stream{t, resp.Header, make(chan string, 1024), hangUp}
	go func() {
		defer close(s.lines)
		defer resp.Body.Close()
		scanner := bufio.NewScanner(resp.Body)
		for scanner.Buffer(nil, 64<<20); scanner.Scan(); {
			if scanner.Text() != "" {
				s.lines <- scanner.Text()
			}
		}
	}()
	return s
}

// until returns the stream up to the first line with the text or, for "", to its end.
func (s *stream) until(text string) (all string) {
	s.t.Helper()
	for {
		next := Receive(s.t, s.lines)
		all += next + "\n"
		if next == "" && text != "" {
			s.t.Fatalf("the stream ended without %q: %.2000s", text, all)
		}
		if next == "" || (text != "" && strings.Contains(next, text)) {
			return all
		}
	}
}

// serve runs a worker until the test ends, or it is stopped.
func serve(t *testing.T, worker *client.Worker) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	worker.Grace, worker.Concurrency, worker.OnError = 1, 32, func(error) {}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = worker.Run(ctx)
	}()
	stop = func() {
		cancel()
		<-done
	}
	t.Cleanup(stop)
	return stop
}

func forwardTo(t *testing.T, agent *Agent, url string) (stop func()) {
	f := &forward.Forwarder{Client: agent.Client, URL: url, Say: func(string, ...any) {}}
	return serve(t, &client.Worker{Client: agent.Client, Handler: f.Handle, Ready: f.Ready})
}

// Events of the 0.3 task "t1".

func saying(state, text string) string {
	return fmt.Sprintf(`{"kind":"status-update","taskId":"t1","contextId":"c","status":{"state":%q,"message":{"role":"agent","parts":[{"kind":"text","text":%q}]}}}`, state, text)
}

func chunk(text string, more bool) string {
	return fmt.Sprintf(`{"kind":"artifact-update","taskId":"t1","append":%t,"artifact":{"artifactId":"a","parts":[{"kind":"text","text":%q}]}}`, more, text)
}
