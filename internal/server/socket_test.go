package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/format/mux"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

// pathsSeen notes the requests that a client makes by HTTP.
type pathsSeen struct{ sync.Map }

func (p *pathsSeen) RoundTrip(req *http.Request) (*http.Response, error) {
	p.Store(req.URL.Path, true)
	return http.DefaultTransport.RoundTrip(req)
}

func (p *pathsSeen) has(path string) bool {
	_, seen := p.Load(path)
	return seen
}

// onSocket moves agents on to one socket.
func onSocket(t *testing.T, w *World, agents ...*Agent) *pathsSeen {
	socket, seen := client.NewSocket(w.URL), new(pathsSeen)
	t.Cleanup(socket.Close)
	for _, agent := range agents {
		agent.Client = socket.Client(agent.Key)
		agent.HTTP = &http.Client{Transport: seen}
	}
	return seen
}

func serveEcho(t *testing.T, agent *Agent) {
	worker := &client.Worker{Client: agent.Client, OnError: func(error) {}, Handler: func(_ context.Context, call api.Invocation) (json.RawMessage, error) {
		return call.Input, nil
	}}
	var running sync.WaitGroup
	running.Go(func() { OK(t, worker.Run(t.Context())) })
	t.Cleanup(running.Wait)
}

func TestOneSocketCarriesCallersAndWorkers(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := w.Friends("ada", "bob")
		bob.Allow(ada, "echo")
		byHTTP := onSocket(t, w, ada, bob)
		serveEcho(t, bob)
		var calls sync.WaitGroup
		for i := range 50 {
			calls.Go(func() {
				input := fmt.Sprintf("{\n\"n\": 9007199254740993, \"text\": \"line\\n%d\"}", i)
				output, err := ada.Call(t.Context(), bob.Request("echo", input))
				Equal(t, fmt.Sprintf("%s %v", output, err), fmt.Sprintf(`{"n":9007199254740993,"text":"line\n%d"} <nil>`, i))
			})
		}
		calls.Wait()
		Equal(t, byHTTP.has("/v1/invoke"), false)

		large := `"` + strings.Repeat("x", 2<<20) + `"`
		Equal(t, string(Must(ada.Call(t.Context(), bob.Request("echo", large)))(t)) == large, true)
		Equal(t, []bool{byHTTP.has("/v1/invoke"), byHTTP.has("/v1/inbox")}, []bool{true, false})
	})
}

func TestEachRequestOnASocketIsJudgedByItsOwnCredential(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt, func(c *server.Config) { c.RateLimit = 200 })
	ada, bob := w.Friends("ada", "bob")
	eve, nobody := w.NewAgent("eve"), &Agent{}
	grant := bob.Allow(ada, "echo")
	onSocket(t, w, ada, bob, eve, nobody)
	req := bob.Request("echo", `1`)
	Refused(t, Err(nobody.Invoke(t.Context(), req, 0)), api.Unauthorized) // it cannot open one

	req.IdempotencyKey, req.Traceparent = "once", "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01"
	id := ada.Send(req)
	Equal(t, ada.Send(req), id)
	Equal(t, bob.Next(0).Traceparent, req.Traceparent)
	Refused(t, Err(nobody.Invoke(t.Context(), req, 0)), api.Unauthorized) // nor use another's
	Refused(t, eve.Try(req), api.NotFriends)
	Refused(t, Err(eve.Invocation(t.Context(), id, 0)), api.NotFound)

	Must(bob.Owner.RevokeGrant(t.Context(), grant.ID, ""))(t)
	Refused(t, ada.Try(bob.Request("echo", `2`)), api.GrantRevoked)
	OK(t, ada.Owner.DeleteAgent(t.Context(), ada.ID)) // whose key opened the socket
	Refused(t, ada.Try(req), api.Unauthorized)

	Eventually(t, "eve is slowed", func() bool {
		var burst sync.WaitGroup
		for range 100 {
			burst.Go(func() { _, _ = eve.Claim(t.Context(), api.ClaimRequest{}) })
		}
		burst.Wait()
		return api.CodeOf(Err(eve.Claim(t.Context(), api.ClaimRequest{}))) == api.RateLimited
	})
	Equal(t, len(bob.Pending()), 0)
}

func TestSocketOutlastsARestart(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	ada, bob := w.Friends("ada", "bob")
	bob.Allow(ada, "echo")
	onSocket(t, w, ada, bob)
	answered := make(chan api.InvokeAnswer)
	go func() {
		answer, _ := ada.Invoke(t.Context(), bob.Request("echo", `"first"`), api.MaxWait)
		answered <- answer
	}()
	claim := bob.Next(0)

	w.Restart()

	answer := Receive(t, answered)
	Equal(t, []any{answer.InvocationID, answer.Status}, []any{claim.ID, api.InProgress})
	serveEcho(t, bob)
	Equal(t, string(Must(ada.Call(t.Context(), bob.Request("echo", `"second"`)))(t)), `"second"`)
}

func TestMoreWaitsThanASocketHoldsTakeAnother(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	ada, bob := w.Friends("ada", "bob")
	bob.Allow(ada, "echo")
	onSocket(t, w, ada, bob)
	id := ada.Send(bob.Request("echo", `1`))
	var begun, waits sync.WaitGroup
	for range api.MaxUnanswered + 100 {
		begun.Add(1)
		waits.Go(func() {
			begun.Done()
			if inv, err := ada.Invocation(t.Context(), id, api.MaxWait); inv.Status != api.Succeeded {
				t.Errorf("a wait ended with %q, %v", inv.Status, err)
			}
		})
	}
	begun.Wait()
	OK(t, bob.Answer(bob.Next(0), `2`))
	waits.Wait()
}

// rawSocket speaks the framing as a client in another language would.
type rawSocket struct {
	*websocket.Conn
	t       *testing.T
	key     string
	answers []mux.Item[api.SocketAnswer]
}

func openSocket(t *testing.T, w *World, key string) *rawSocket {
	ws, _, err := websocket.Dial(t.Context(), w.URL+api.SocketPath, &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + key}}}) //nolint:bodyclose // Dial closes it
	OK(t, err)
	ws.SetReadLimit(-1)
	t.Cleanup(func() { _ = ws.CloseNow() })
	return &rawSocket{Conn: ws, t: t, key: key}
}

func (s *rawSocket) write(text string) {
	OK(s.t, s.Write(s.t.Context(), websocket.MessageText, []byte(text)))
}

func (s *rawSocket) send(id int, request, body string) {
	method, path, _ := strings.Cut(request, " ")
	s.write(fmt.Sprintf(`{"id":%d,"method":%q,"path":%q,"authorization":"Bearer %s"}`+"\n%s\n", id, method, path, s.key, body))
}

// next returns an answer as "ID STATUS BODY".
func (s *rawSocket) next() string {
	for len(s.answers) == 0 {
		_, message, err := s.Read(s.t.Context())
		OK(s.t, err)
		OK(s.t, mux.Parse(message, func(item mux.Item[api.SocketAnswer]) { s.answers = append(s.answers, item) }))
	}
	answer := s.answers[0]
	s.answers = s.answers[1:]
	return fmt.Sprintf("%d %d %s", answer.Head.ID, answer.Head.Status, answer.Body)
}

func TestSocketRefusesWhatItCannotCarry(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	ada := w.NewAgent("ada")
	Contains(t, w.HTTP(ada.Key, "GET /v1/socket", "").Body, "invalid_request", "Upgrade")
	s := openSocket(t, w, ada.Key)
	for _, c := range []struct{ request, body, status, says string }{
		{"GET /v1/me", "", "404", "a socket carries only POST /v1/invoke"},
		{"GET /v1/socket", "", "404", "by HTTP"},
		{"GET /v1/invocations/1/events", "", "404", "by HTTP"},
		{"GET /login", "", "404", "by HTTP"},
		{"GET %zz", "", "400", "method and path"},
		{"POST /v1/invoke", "{", "400", "not valid JSON"},
		{"POST /v1/invoke", strings.Repeat(" ", api.MaxSocketRequest), "413", "64 KiB"},
	} {
		s.send(1, c.request, c.body)
		Contains(t, s.next(), "1 "+c.status+" ", c.says)
	}

	for id := range api.MaxUnanswered {
		s.send(id, "GET /v1/inbox?wait=25", "")
	}
	s.send(7, "GET /v1/inbox", "")
	Contains(t, s.next(), "7 400 ", "has not been answered")
	s.send(-1, "GET /v1/inbox", "")
	Contains(t, s.next(), "-1 429 ", "open another socket")

	s.write("not a head\n\n")
	_, _, err := s.Read(t.Context())
	Equal(t, websocket.CloseStatus(err), websocket.StatusInvalidFramePayloadData)
	Contains(t, err.Error(), "a line of JSON")

	s = openSocket(t, w, ada.Key)
	s.send(1, "POST /v1/invoke", strings.Repeat(" ", api.MaxSocketMessage))
	_, _, err = s.Read(t.Context())
	Equal(t, websocket.CloseStatus(err), websocket.StatusMessageTooBig)
}

func TestCancelledClaimTakesNoCall(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	ada, bob := w.Friends("ada", "bob")
	bob.Allow(ada, "echo")
	s := openSocket(t, w, bob.Key)
	s.send(1, "GET /v1/inbox?wait=25", "")
	s.write(`{"id":1,"cancel":true}` + "\n\n")
	Contains(t, s.next(), "1 503 ", "given up")
	id := ada.Send(bob.Request("echo", `1`))
	Equal(t, bob.Next(0).ID, id)

	// The Go client cancels when its context ends, and its other requests go on.
	onSocket(t, w, bob)
	ctx, cancel := context.WithCancel(t.Context())
	gaveUp := make(chan error)
	go func() { gaveUp <- Err(bob.Claim(ctx, api.ClaimRequest{WaitSecs: 25})) }()
	bob.Get(id)
	cancel()
	Contains(t, fmt.Sprint(Receive(t, gaveUp)), "context canceled")
	Equal(t, bob.Get(id).Status, api.InProgress)

	onSocket(t, w, ada)
	ada.Get(id)
	for range 20 {
		Contains(t, fmt.Sprint(Err(ada.Invoke(ctx, bob.Request("echo", `2`), 0))), "context canceled")
	}
	Equal(t, len(Must(ada.Invocations(t.Context(), api.Filter{}))(t).Items), 1)
}

func TestSocketThatIsNotReadIsDropped(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt, func(c *server.Config) { c.ClientTimeout = 500 * time.Millisecond })
	ada, bob := w.Friends("ada", "bob")
	bob.Allow(ada, "echo")
	id := ada.Send(bob.Request("echo", `"`+strings.Repeat("x", 2<<20)+`"`))
	s := openSocket(t, w, ada.Key)
	Eventually(t, "the relay hangs up", func() bool {
		head := fmt.Sprintf(`{"id":%d,"path":"/v1/invocations/%s","authorization":"Bearer %s"}`, rand.Int32(), id, ada.Key)
		return s.Write(t.Context(), websocket.MessageText, []byte(head+"\n\n")) != nil
	})
}

func TestLargeAnswersWaitOnlyForTheirOwnReader(t *testing.T) {
	if testing.Short() {
		t.Skip("it moves 150 MB")
	}
	t.Parallel()
	w := New(t, storetest.Bolt)
	ada, bob := w.Friends("ada", "bob")
	bob.Allow(ada, "echo")
	input := `"` + strings.Repeat("x", 15<<20) + `"`
	large, small := ada.Send(bob.Request("echo", input)), ada.Send(bob.Request("echo", `1`))
	var unread []*http.Response
	for range 4 {
		req := Must(http.NewRequestWithContext(t.Context(), http.MethodGet, w.URL+"/v1/invocations/"+large, nil))(t)
		req.Header.Set("Authorization", "Bearer "+ada.Key)
		unread = append(unread, Must(http.DefaultClient.Do(req))(t)) //nolint:bodyclose // below
	}
	onSocket(t, w, ada)
	read := make(chan bool, 5)
	for range cap(read) {
		go func() {
			inv, err := ada.Invocation(t.Context(), large, 0)
			read <- err == nil && string(inv.Input) == input
		}()
	}
	Equal(t, []any{string(ada.Get(small).Input), len(bob.Get(large).Input), len(read)}, []any{`1`, len(input), 0})

	for _, resp := range unread {
		OK(t, resp.Body.Close())
	}
	for range cap(read) {
		Equal(t, Receive(t, read), true)
	}
}
