package door

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/mux"
	"github.com/parley-relay/parley/internal/wire"
)

// socketIdle is how long a socket may go without a request. It is longer than any wait.
const socketIdle = 5 * time.Minute

const maxSpares = 128

// socket is a WebSocket that carries requests. Each goes through a router as if it had come
// by itself, so a socket has no rule of its own but its limits.
type socket struct {
	router  http.Handler
	address string // the client's
	outbox  mux.Outbox[api.SocketAnswer]
	ctx     context.Context // of every request; ends with the connection

	spare  chan func() // reaches the goroutines that have no request
	spares atomic.Int32

	unanswered sync.WaitGroup
	mu         sync.Mutex // guards the fields below
	cancels    map[int64]context.CancelFunc
	draining   bool
}

// Socket turns the request into a socket, and serves it until either end closes it.
func (v *Visit) Socket(router http.Handler) error {
	if !strings.EqualFold(v.Request().Header.Get("Upgrade"), "websocket") {
		return api.Errorf(api.InvalidRequest, "this route needs a WebSocket handshake").
			WithHint("a proxy in front of the relay must pass on the Upgrade and Connection headers")
	}
	v.house.sockets.Add(1)
	defer v.house.sockets.Done()
	// Any origin will do, since no cookie counts here.
	ws, err := websocket.Accept(v.Response(), v.Request(), &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return nil //nolint:nilerr // Accept has answered
	}
	ws.SetReadLimit(api.MaxSocketMessage)
	ctx, hangUp := context.WithCancel(v.Ctx)
	s := &socket{
		router: router, address: net.JoinHostPort(v.RealIP(), "0"), ctx: ctx, spare: make(chan func()),
		outbox: mux.NewOutbox[api.SocketAnswer](), cancels: map[int64]context.CancelFunc{},
	}
	var loops sync.WaitGroup
	loops.Go(func() {
		defer hangUp()
		if malformed, ok := errors.AsType[*mux.MalformedError](s.read(ws)); ok {
			_ = ws.Close(websocket.StatusInvalidFramePayloadData, strings.ToValidUTF8(fmt.Sprintf("%.120s", []byte(malformed.Error())), ""))
		}
	})
	loops.Go(func() {
		defer hangUp()
		if s.outbox.Write(ctx, ws, v.house.patience) == nil {
			_ = ws.Close(websocket.StatusGoingAway, "the relay is restarting")
		}
	})
	select {
	case <-ctx.Done():
	case <-v.house.Registry.Draining:
	}
	s.drain()
	loops.Wait()
	close(s.spare)
	_ = ws.CloseNow() // it may be closed already
	return nil
}

// AwaitSockets returns once every socket has answered its requests and closed, or ctx ends.
// An [http.Server] does not wait for them, so call it after that has shut down.
func (h *House) AwaitSockets(ctx context.Context) {
	closed := make(chan struct{})
	go func() {
		h.sockets.Wait()
		close(closed)
	}()
	select {
	case <-closed:
	case <-ctx.Done():
	}
}

func (s *socket) read(ws *websocket.Conn) (err error) {
	idle := time.AfterFunc(socketIdle, func() { _ = ws.CloseNow() })
	defer idle.Stop()
	defer context.AfterFunc(s.ctx, func() { _ = ws.CloseNow() })()
	for r := (mux.Reader[api.SocketRequest]{Conn: ws}); err == nil; idle.Reset(socketIdle) {
		err = r.Read(context.Background(), s.take)
	}
	return err
}

// drain waits for the requests under way. Later ones are left unread, as on a connection that closes.
func (s *socket) drain() {
	s.mu.Lock()
	s.draining = true
	s.mu.Unlock()
	s.unanswered.Wait()
	close(s.outbox)
}

func (s *socket) take(item mux.Item[api.SocketRequest]) {
	id := item.Head.ID
	s.mu.Lock()
	if cancel := s.cancels[id]; item.Head.Cancel && cancel != nil {
		cancel()
	}
	if item.Head.Cancel || s.draining {
		s.mu.Unlock()
		return
	}
	s.unanswered.Add(1)
	req, refusal := s.admit(item)
	s.mu.Unlock()
	if refusal != nil {
		s.answer(id, refusal.Code.HTTPStatus(), wire.MustMarshal(refusal.Envelope()))
		return
	}
	job := func() { s.serve(id, req, &carried{request: item.Body}) }
	select {
	case s.spare <- job:
	default:
		go s.work(job)
	}
}

// work does a job, and stays for more: a new goroutine spends longer growing its stack than
// a request takes to check.
func (s *socket) work(job func()) {
	for job(); s.spares.Add(1) <= maxSpares; job() {
		var open bool
		if job, open = <-s.spare; !open {
			return
		}
		s.spares.Add(-1)
	}
	s.spares.Add(-1)
}

// admit runs under the lock.
func (s *socket) admit(item mux.Item[api.SocketRequest]) (*http.Request, *api.Error) {
	switch {
	case s.cancels[item.Head.ID] != nil:
		return nil, api.Errorf(api.InvalidRequest, "id %d is that of a request that has not been answered", item.Head.ID)
	case len(s.cancels) == api.MaxSocketRequests:
		return nil, api.Errorf(api.RateLimited, "the socket has %d unanswered requests, which is the limit", api.MaxSocketRequests).
			WithHint("open another socket").RetryIn(time.Second)
	case len(item.Body) > api.MaxSocketBody:
		return nil, api.Errorf(api.PayloadTooLarge, "the body is larger than a socket's limit of 64 KiB").WithHint("send this request by HTTP")
	}
	ctx, cancel := context.WithCancel(s.ctx)
	req, err := http.NewRequestWithContext(ctx, item.Head.Method, item.Head.Path, http.NoBody)
	if err != nil {
		cancel()
		return nil, api.Errorf(api.InvalidRequest, "method and path must be like POST and /v1/invoke")
	}
	req.Header, req.RemoteAddr, s.cancels[item.Head.ID] = item.Head.HTTP(), s.address, cancel
	return req, nil
}

func (s *socket) serve(id int64, req *http.Request, w *carried) {
	defer func() {
		if recover() != nil { // the router has logged it, and would have a connection broken
			w.status, w.answer = http.StatusInternalServerError, nil
		}
		s.mu.Lock()
		s.cancels[id]()
		delete(s.cancels, id)
		s.mu.Unlock()
		s.answer(id, w.status, w.answer)
	}()
	s.router.ServeHTTP(w, req)
}

func (s *socket) answer(id int64, status int, body []byte) {
	defer s.unanswered.Done()
	select {
	case s.outbox <- mux.Item[api.SocketAnswer]{Head: api.SocketAnswer{ID: id, Status: status}, Body: body}:
	case <-s.ctx.Done():
	}
}
