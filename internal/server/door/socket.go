package door

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/room"
	"github.com/parley-relay/parley/internal/format/mux"
)

// socketIdle is how long a socket may go without a request. It is longer than any wait.
const socketIdle = 5 * time.Minute

// sockets tracks the open sockets, which an [http.Server] neither waits for nor closes.
type sockets struct {
	open   sync.WaitGroup
	life   context.Context
	cutOff context.CancelFunc
}

// AwaitSockets returns once every socket has answered its requests and closed. It cuts off
// those that are left when ctx ends. Call it after the server has shut down.
func (h *House) AwaitSockets(ctx context.Context) {
	defer context.AfterFunc(ctx, h.sockets.cutOff)()
	h.sockets.open.Wait()
}

// socket is a WebSocket that carries requests. Each goes through a router as if it had come
// by itself, so a socket has no rule of its own but its limits.
type socket struct {
	router  http.Handler
	address string // the client's
	outbox  *mux.Outbox[api.SocketAnswer]
	ctx     context.Context // of every request; ends with the connection
	link    *room.Link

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
	v.house.sockets.open.Add(1)
	defer v.house.sockets.open.Done()
	// Any origin will do, since no cookie counts here.
	ws, err := websocket.Accept(v.Response(), v.Request(), &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return nil // Accept has answered
	}
	ws.SetReadLimit(api.MaxSocketMessage)
	ctx, hangUp := context.WithCancel(v.house.sockets.life)
	context.AfterFunc(ctx, func() { _ = ws.CloseNow() })
	s := &socket{
		router: router, address: net.JoinHostPort(v.RealIP(), "0"), ctx: ctx,
		outbox: mux.NewOutbox[api.SocketAnswer](), cancels: map[int64]context.CancelFunc{}, link: v.house.Room.NewLink(),
	}
	s.outbox.Timed = func(size int, write func() error) error {
		s.link.Begin(hangUp)
		defer s.link.End(size)
		return write()
	}
	var loops sync.WaitGroup
	loops.Go(func() {
		defer hangUp()
		switch err := s.read(ws); {
		case errors.Is(err, mux.ErrMalformed):
			exchangeOf(v).code = api.InvalidRequest
			_ = ws.Close(websocket.StatusInvalidFramePayloadData, mux.ErrMalformed.Error())
		case errors.Is(err, websocket.ErrMessageTooBig):
			exchangeOf(v).code = api.PayloadTooLarge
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
	s.outbox.Discard()
	return nil
}

func (s *socket) read(ws *websocket.Conn) error {
	idle := time.AfterFunc(socketIdle, func() { _ = ws.CloseNow() })
	defer idle.Stop()
	reader := mux.Reader[api.SocketRequest]{Conn: ws}
	for {
		if err := reader.Read(s.take); err != nil {
			return err
		}
		idle.Reset(socketIdle)
	}
}

// drain waits for the requests under way. Later ones get no answer, as on a connection that closes.
func (s *socket) drain() {
	s.mu.Lock()
	s.draining = true
	s.mu.Unlock()
	s.unanswered.Wait()
	s.outbox.Close()
}

func (s *socket) take(item mux.Item[api.SocketRequest]) {
	s.outbox.AwaitRoom(s.ctx) // so that a client which does not read cannot pile answers up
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
	req, w := s.admit(item)
	s.mu.Unlock()
	if w.refusal != nil {
		s.serve(id, req, w)
	} else {
		go s.serve(id, req, w)
	}
}

// admit runs under the lock. A request that it refuses goes to the router too, to be logged and counted.
func (s *socket) admit(item mux.Item[api.SocketRequest]) (*http.Request, *carried) {
	head, w := item.Head, &carried{request: item.Body, link: s.link}
	ctx, cancel := context.WithCancel(s.ctx)
	req, err := http.NewRequestWithContext(ctx, head.Method, head.Path, http.NoBody)
	switch {
	case err != nil:
		req, _ = http.NewRequestWithContext(ctx, http.MethodGet, "/", http.NoBody) // which is well formed
		w.refusal = api.Errorf(api.InvalidRequest, "method and path must be like POST and /v1/invoke")
	case s.cancels[head.ID] != nil:
		w.refusal = api.Errorf(api.InvalidRequest, "id %d is that of a request that has not been answered", head.ID)
	case len(s.cancels) == api.MaxUnanswered:
		w.refusal = api.Errorf(api.RateLimited, "the socket has %d unanswered requests, which is the limit", api.MaxUnanswered).
			WithHint("open another socket").RetryIn(time.Second)
	case !head.Fits(item.Body):
		w.refusal = api.Errorf(api.PayloadTooLarge, "the request is larger than a socket's limit of 64 KiB").WithHint("send it by HTTP")
	default:
		s.cancels[head.ID] = cancel
	}
	req.Header, req.RemoteAddr, w.cancel = head.HTTP(), s.address, cancel
	return req, w
}

func (s *socket) serve(id int64, req *http.Request, w *carried) {
	defer s.unanswered.Done()
	defer func() {
		if recover() != nil { // the router has logged it, and would have a connection broken
			w.status, w.answer = http.StatusInternalServerError, nil
		}
		if w.refusal == nil {
			s.mu.Lock()
			delete(s.cancels, id)
			s.mu.Unlock()
		}
		// As by HTTP, the request lasts until its answer goes out, and so does any room that it took.
		item := mux.Item[api.SocketAnswer]{Head: api.SocketAnswer{ID: id, Status: w.status}, Body: w.answer, Done: w.end}
		w.answer = nil
		if !s.outbox.Put(item, s.ctx.Done(), nil) {
			w.end(false)
		}
	}()
	s.router.ServeHTTP(w, req)
}
