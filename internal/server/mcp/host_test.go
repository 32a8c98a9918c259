package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

// The latest version of the protocol has no handshake, so the two take different paths.
var versions = []string{"2025-11-25", "2026-07-28"}

// host is the official Go client, connected.
type host struct {
	*sdk.ClientSession
	t       testing.TB
	changed chan struct{}
}

func dial(t testing.TB, transport *sdk.StreamableClientTransport, version string) *host {
	t.Helper()
	h := &host{t: t, changed: make(chan struct{}, 16)}
	c := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ClientOptions{
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { h.changed <- struct{}{} },
	})
	h.ClientSession = Must(c.Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version}))(t)
	t.Cleanup(func() { _ = h.Close() })
	return h
}

func withKey(t testing.TB, endpoint, key string) *sdk.StreamableClientTransport {
	return &sdk.StreamableClientTransport{Endpoint: endpoint, HTTPClient: oauth2.NewClient(t.Context(), oauth2.StaticTokenSource(&oauth2.Token{AccessToken: key}))}
}

func connect(w *World, key string) *host {
	w.T.Helper()
	return dial(w.T, withKey(w.T, w.URL+"/mcp", key), "")
}

// result holds the fields that tests look at, of any tool's result.
type result struct {
	Text   string `json:"-"`
	Failed bool   `json:"-"`

	ID           string
	InvocationID string `json:"invocation_id"`
	RequestID    string `json:"request_id"`
	Status       string
	WaitingFor   string `json:"waiting_for"`
	Sender       string `json:"verified_sender"`
	LeaseID      string `json:"lease_id"`
	Next         string
	Input        json.RawMessage
	Output       json.RawMessage
	Invocations  []result
}

func (h *host) try(tool, arguments string, args ...any) (r result, err error) {
	answer, err := h.CallTool(h.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: JSON(fmt.Sprintf(arguments, args...))})
	if err != nil {
		return r, err
	}
	r.Text, r.Failed = answer.Content[0].(*sdk.TextContent).Text, answer.IsError
	return r, json.Unmarshal([]byte(r.Text), &r)
}

// call calls a tool that must succeed.
func (h *host) call(tool, arguments string, args ...any) result {
	h.t.Helper()
	r := Must(h.try(tool, arguments, args...))(h.t)
	if r.Failed {
		h.t.Fatalf("%s failed: %s", tool, r.Text)
	}
	return r
}

// fails calls a tool that must answer with isError, and returns what it says.
func (h *host) fails(tool, arguments string, args ...any) string {
	h.t.Helper()
	r := Must(h.try(tool, arguments, args...))(h.t)
	if !r.Failed {
		h.t.Fatalf("%s did not fail: %s", tool, r.Text)
	}
	return r.Text
}

func (h *host) tools() (names []string) {
	h.t.Helper()
	for _, tool := range Must(h.ListTools(h.t.Context(), nil))(h.t).Tools {
		names = append(names, tool.Name)
	}
	return names
}

func post(w *World, key, body string, headers ...string) Response {
	w.T.Helper()
	return w.HTTP(key, http.MethodPost+" /mcp", body, headers...)
}

func bolt(t *testing.T) *World {
	t.Helper()
	t.Parallel()
	return New(t, storetest.Bolt)
}

// echoers lets Ada call "work" of the push agent bob/gateway and of the pull agent cy/cy-bot. Both echo.
func echoers(w *World) (ada *Agent) {
	w.T.Helper()
	ada, _ = w.PushPair(NewGateway(w.T, Card03, (*RPC).Echo).URL, api.CapabilityEdit{})
	cy := w.NewAgent("cy")
	ada.Befriend(cy)
	cy.Allow(ada, "work")
	var worker sync.WaitGroup
	w.T.Cleanup(worker.Wait)
	worker.Go(func() {
		for ctx := w.T.Context(); ctx.Err() == nil; {
			claimed, _ := cy.Claim(ctx, api.ClaimRequest{WaitSecs: 25})
			for _, inv := range claimed {
				_ = cy.Answer(inv, string(inv.Input)) // the caller would notice
			}
		}
	})
	return ada
}
