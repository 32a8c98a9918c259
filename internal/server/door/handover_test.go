package door_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/mcp"
	"github.com/parley-relay/parley/internal/server/rest"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func TestAClaimWhoseAnswerIsCutShortIsGivenBack(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := w.Friends("ada", "bob")
		bob.Allow(ada, "work")
		id := ada.Send(bob.Request("work", text(10*mebibyte))) // more than the kernel's buffers take
		byHTTP := func(line, body string) func() {
			conn := begin(t, w.URL, request(bob.Key, line, body))
			return func() { _ = conn.Close() }
		}
		for _, claim := range []func() (hangUp func()){
			func() func() { return byHTTP("GET /v1/inbox", "") },
			func() func() { return byHTTP("POST /mcp", toolCall("pull_inbox", "{}")) },
			func() func() { return onSocket(t, w, bob.Key, "/v1/inbox") },
		} {
			hangUp := claim()
			awaitStatus(t, ada, api.InProgress)
			hangUp()
			awaitStatus(t, ada, api.Pending)
		}
		again := bob.Next(0)
		Equal(t, again.ID, id)
		Equal(t, again.Deliveries, 1)
		awaitRoom(t, w, empty)
		Equal(t, len(bob.Pending()), 0)
	}, patient)
}

// awaitStatus returns once the caller's only call has a status.
func awaitStatus(t *testing.T, caller *Agent, status api.Status) {
	t.Helper()
	Eventually(t, "the call is "+string(status), func() bool { return Must(caller.Invocations(t.Context(), api.Filter{}))(t).Items[0].Status == status })
}

// brokenConnection takes an answer into its buffer, and then cannot send it.
type brokenConnection struct{ *httptest.ResponseRecorder }

func (brokenConnection) FlushError() error { return errors.New("broken pipe") }

func TestNoticesWhoseAnswerIsNotWrittenAreGivenBack(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := w.NewAgent("ada"), w.NewAgent("bob")
		Must(ada.ProposeFriendship(t.Context(), api.FriendshipRequest{Target: bob.ID}))(t)
		router := echo.New()
		router.Use(w.Server.Attend)
		rest.Mount(router, echo.New(), w.Server.House)
		OK(t, mcp.Mount(router, w.Server.House, nil))
		for _, req := range []*http.Request{
			httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/v1/inbox/notices", nil),
			httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/mcp", strings.NewReader(toolCall("pull_notices", "{}"))),
		} {
			req.Header.Set("Authorization", "Bearer "+bob.Key)
			lost := brokenConnection{httptest.NewRecorder()}
			router.ServeHTTP(lost, req)
			Contains(t, lost.Body.String(), string(api.FriendshipProposal))
		}
		Contains(t, w.HTTP(bob.Key, "GET /v1/inbox/notices", "").Body, string(api.FriendshipProposal))
		Equal(t, w.HTTP(bob.Key, "GET /v1/inbox/notices", "").Body, "[]")
	})
}
