package chapter_test

import (
	"crypto/ed25519"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/parley-relay/parley/internal/chapter/member"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

const day = 24 * time.Hour

// hall is a relay that is a chapter.
type hall struct {
	*World
	member.Chapter
	operator *member.Client
}

func named(slug string) Option { return func(c *server.Config) { c.Chapter.Slug = slug } }

func policy(join string) Option { return func(c *server.Config) { c.Chapter.Join = join } }

func open(t *testing.T, engine storetest.Engine, slug string, options ...Option) *hall {
	t.Helper()
	w := New(t, engine, append(options, named(slug))...)
	return &hall{w, Must(member.Probe(t.Context(), w.URL))(t), &member.Client{Endpoint: w.URL, AdminToken: w.Admin.Key}}
}

func onEachEngine(t *testing.T, test func(*testing.T, storetest.Engine)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		t.Parallel()
		test(t, engine)
	})
}

func each(t *testing.T, test func(*testing.T, *hall), options ...Option) {
	onEachEngine(t, func(t *testing.T, engine storetest.Engine) { test(t, open(t, engine, "boston", options...)) })
}

func onBolt(t *testing.T, options ...Option) *hall {
	t.Parallel()
	return open(t, storetest.Bolt, "boston", options...)
}

func newKey() ed25519.PrivateKey {
	_, key, _ := ed25519.GenerateKey(nil)
	return key
}

// stranger has not joined. As the stock client does, it names no audience.
func (h *hall) stranger(id string) *member.Client {
	return &member.Client{Endpoint: h.URL, AgentID: id, Key: newKey(), Clock: h.Clock.Now}
}

func (h *hall) enter(c *member.Client, skills ...string) *member.Client {
	h.T.Helper()
	Must(c.Join(h.T.Context(), protocol.JoinRequest{Name: c.AgentID, Skills: skills}))(h.T)
	return c
}

// newcomer has reduced trust.
func (h *hall) newcomer(id string, skills ...string) *member.Client {
	h.T.Helper()
	return h.enter(h.stranger(id), skills...)
}

// regular has been promoted to a score of 25.
func (h *hall) regular(id string, skills ...string) *member.Client {
	h.T.Helper()
	c := h.newcomer(id, skills...)
	Must(h.operator.Promote(h.T.Context(), id, 25))(h.T)
	return c
}

func (h *hall) leader(id string) *member.Client {
	h.T.Helper()
	c := h.regular(id)
	Must(h.operator.SetRole(h.T.Context(), id, protocol.RoleLeader))(h.T)
	return c
}

func (h *hall) submit(c *member.Client, text string) protocol.Submitted {
	h.T.Helper()
	return Must(c.Submit(h.T.Context(), protocol.IntentRequest{IntentText: text}))(h.T)
}

func (h *hall) trust(c *member.Client) protocol.Trust {
	h.T.Helper()
	return Must(c.Trust(h.T.Context()))(h.T)
}

func (h *hall) subscribe(c *member.Client, topics ...string) string {
	h.T.Helper()
	return Must(c.Subscribe(h.T.Context(), topics...))(h.T).Subscription.ID
}

// stream returns a channel that is closed when the stream ends.
func (h *hall) stream(c *member.Client, id string, after *int64) <-chan protocol.Event {
	h.T.Helper()
	stream, events := Must(c.Stream(h.T.Context(), id, after))(h.T), make(chan protocol.Event, 4096)
	go func() {
		defer close(events)
		defer stream.Close()
		for event, err := range stream.Events() {
			if err != nil {
				return
			}
			events <- event
		}
	}()
	return events
}

func (h *hall) listen(c *member.Client, topics ...string) <-chan protocol.Event {
	h.T.Helper()
	return h.stream(c, h.subscribe(c, topics...), nil)
}

func next[T any](t *testing.T, events <-chan protocol.Event, topic string) (payload T) {
	t.Helper()
	event := Receive(t, events)
	Equal(t, event.Topic, topic)
	OK(t, json.Unmarshal(event.Data, &payload))
	return payload
}

func refused(t *testing.T, err error, status int, parts ...string) {
	t.Helper()
	if member.StatusOf(err) != status {
		t.Fatalf("got %v, want HTTP %d", err, status)
	}
	Contains(t, err.Error(), parts...)
}

func send(t *testing.T, req *http.Request) Response {
	t.Helper()
	req = req.Clone(t.Context())
	if req.GetBody != nil {
		req.Body = Must(req.GetBody())(t)
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	OK(t, err)
	defer resp.Body.Close()
	return Response{Status: resp.StatusCode, Header: resp.Header, Body: string(Must(io.ReadAll(resp.Body))(t))}
}

func fails(t *testing.T, req *http.Request, want protocol.Failure) {
	t.Helper()
	resp := send(t, req)
	Equal(t, resp.Body, `{"error":"`+string(want)+`","detail":"`+string(want)+`"}`)
	Equal(t, resp.Status, http.StatusUnauthorized)
}
