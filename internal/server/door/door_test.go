package door_test

import (
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/server"
	"github.com/parley-relay/parley/internal/server/door"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/registry"
)

// logLines is a log that a test can wait on.
type logLines chan string

func (l logLines) Write(p []byte) (int, error) {
	l <- string(p)
	return len(p), nil
}

func newLog(level slog.Level) (logLines, *slog.Logger) {
	lines := make(logLines, 1000)
	return lines, slog.New(slog.NewTextHandler(lines, &slog.HandlerOptions{Level: level}))
}

// until returns the first line that has the text, and all the lines up to it.
func (l logLines) until(t *testing.T, text string) (line, all string) {
	t.Helper()
	for !strings.Contains(line, text) {
		line = Receive(t, l)
		all += line
	}
	return line, all
}

func TestTheLogNamesRequestsAndHoldsNoSecrets(t *testing.T) {
	t.Parallel()
	lines, log := newLog(slog.LevelDebug)
	w := New(t, storetest.Bolt, func(c *server.Config) { c.Log = log })
	ada, bob := w.Friends("ada", "bob")
	bob.Allow(ada, "work")
	const trace = "4bf92f3577b34da6a3ce929d0e0e4736"

	call := w.HTTP(ada.Key, "POST /v1/invoke", `{"agent":"bob/bob-bot","capability":"work","input":"MARKER"}`, "Traceparent", "00-"+trace+"-00f067aa0ba902b7-01")
	line, all := lines.until(t, call.Header.Get("X-Request-Id"))
	Contains(t, line, `route="POST /v1/invoke"`, "status=202", "trace_id="+trace, "agent_id="+ada.ID, "client=127.0.0.1")
	for _, request := range []string{"GET /v1/invites/MARKER", "GET /MARKER/MARKER", "GET /v1/me?code=MARKER", "POST /v1/auth/login"} {
		refused := w.HTTP("MARKER", request, `{"email":"MARKER","password":"MARKER"}`, "Traceparent", "MARKER", "X-Forwarded-For", "MARKER")
		line, more := lines.until(t, refused.Header.Get("X-Request-Id"))
		Contains(t, line, "level=INFO", "status=40", "code=")
		all += more
	}
	Lacks(t, all, "MARKER", ada.Key, Password)
}

func TestOnlyRefusalsAreLoggedByDefault(t *testing.T) {
	t.Parallel()
	lines, log := newLog(slog.LevelInfo)
	w := New(t, storetest.Bolt, func(c *server.Config) { c.Log, c.PublicURL = log, "https://relay.test" })
	w.HTTP(w.Admin.Key, "GET /v1/me", "")
	refused := w.HTTP("", "GET /v1/me", "")

	line, all := lines.until(t, "code=unauthorized")
	Equal(t, all, line)
	Contains(t, fmt.Sprint(refused.Header), "nosniff", "no-store", "frame-ancestors 'none'", "Strict-Transport-Security")
}

const patience = 300 * time.Millisecond

// serve puts one handler behind the house's middleware.
func serve(t *testing.T, http2 bool, handle func(*door.Visit) error) (*httptest.Server, logLines) {
	lines, log := newLog(slog.LevelInfo)
	house, e := door.NewHouse(registry.New(txn.Config{Clock: time.Now}), nil, nil, 0, patience, log), echo.New()
	e.HTTPErrorHandler = house.WriteError
	e.Use(house.Attend)
	e.Any("/:user", func(c echo.Context) error {
		v := house.Visit(c)
		v.Actor.UserID = c.Param("user")
		return handle(v)
	})
	s := httptest.NewUnstartedServer(e)
	s.EnableHTTP2 = http2
	if http2 {
		s.StartTLS()
	} else {
		s.Start()
	}
	t.Cleanup(s.Close)
	return s, lines
}

// begin sends the start of a request, and no more.
func begin(t *testing.T, url, text string) net.Conn {
	conn := Must(new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(url, "http://")))(t)
	t.Cleanup(func() { _ = conn.Close() })
	OK(t, conn.SetDeadline(time.Now().Add(Patience)))
	Must(io.WriteString(conn, text))(t)
	return conn
}

func upload(credential string, size, sent int) string {
	return fmt.Sprintf("POST /v1/invoke HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", credential, size, strings.Repeat(" ", sent))
}

func TestAPanicIsAnsweredInTheEnvelope(t *testing.T) {
	t.Parallel()
	s, lines := serve(t, false, func(v *door.Visit) error {
		if v.Actor.UserID == "midway" {
			_ = v.String(http.StatusOK, "part")
			v.Response().Flush()
		}
		panic("MARKER")
	})
	resp, err := http.Get(s.URL + "/early")
	OK(t, err)
	defer resp.Body.Close()
	body, id := string(Must(io.ReadAll(resp.Body))(t)), resp.Header.Get("X-Request-Id")
	Equal(t, resp.StatusCode, http.StatusInternalServerError)
	Contains(t, body, `"code":"internal_error"`, `"request_id":"`+id)
	Lacks(t, body, "MARKER")
	Contains(t, Receive(t, lines), "level=ERROR", id, "MARKER", "door_test.go")

	resp, err = http.Get(s.URL + "/midway")
	OK(t, err)
	defer resp.Body.Close()
	if _, err := io.ReadAll(resp.Body); err == nil {
		t.Error("an answer that was cut short passed for a whole one")
	}
}

func TestAClientThatStopsSendingIsDropped(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	w.Restart(func(c *server.Config) { c.ClientTimeout = time.Second })
	stalled := map[net.Conn]string{
		begin(t, w.URL, "GET /healthz HTTP/1.1\r\nHost"):              "",
		begin(t, w.URL, upload("wrong", 100, 1)):                      "",
		begin(t, w.URL, upload(w.Admin.Key, 100, 1)):                  "too slowly",
		begin(t, w.URL, upload(w.Admin.Key, 1<<20, 2*door.SmallBody)): "too slowly",
	}
	for conn, want := range stalled {
		Contains(t, string(Must(io.ReadAll(conn))(t)), want)
	}
}

func TestAClientThatNeverReadsIsDropped(t *testing.T) {
	t.Parallel()
	failed := make(chan error)
	s, _ := serve(t, false, func(v *door.Visit) (err error) {
		for chunk := make([]byte, 1<<20); err == nil; {
			_, err = v.Response().Write(chunk)
		}
		failed <- err
		return nil
	})
	begin(t, s.URL, "GET /x HTTP/1.1\r\nHost: x\r\n\r\n")
	Contains(t, Receive(t, failed).Error(), "timeout")
}

func TestWaitsAndIdleStreamsOutlastThePatience(t *testing.T) {
	t.Parallel()
	for _, http2 := range []bool{false, true} {
		t.Run(fmt.Sprint("http2=", http2), func(t *testing.T) {
			t.Parallel()
			s, _ := serve(t, http2, func(v *door.Visit) error {
				body, err := v.Body(door.SmallBody)
				for range 2 {
					select {
					case <-time.After(2 * patience):
					case <-v.Ctx.Done():
						return v.Ctx.Err()
					}
					_, _ = v.Response().Write(body)
					v.Response().Flush()
				}
				return err
			})
			resp, err := s.Client().Post(s.URL+"/x", "text/plain", strings.NewReader("ab"))
			OK(t, err)
			defer resp.Body.Close()
			Equal(t, string(Must(io.ReadAll(resp.Body))(t)), "abab")
		})
	}
}
