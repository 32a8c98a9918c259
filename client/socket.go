package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/mux"
)

// pingEvery keeps a socket well inside the time that proxies allow an idle one.
const pingEvery = 25 * time.Second

var errSocketClosed = errors.New("the socket was closed")

// Socket carries the calls, claims and results of many clients over one WebSocket, which
// costs both ends far less than an HTTP exchange for each. It suits a program that is busy,
// or runs many agents. Each request still has its own credential and its own checks.
//
// It connects when it is needed, and disconnects when it is idle. It is safe for concurrent use.
type Socket struct {
	url  string
	turn chan struct{} // guards line, and is held while it is dialled
	line *line
}

// NewSocket returns a socket to the relay at relayURL.
func NewSocket(relayURL string) *Socket { return &Socket{url: relayURL, turn: make(chan struct{}, 1)} }

// Client is [New] for a client that shares the socket. Its other requests, and those with
// a body over 64 KiB, go by HTTP.
func (s *Socket) Client(credential string) *Client {
	c := New(s.url, credential)
	c.socket = s
	return c
}

// Close disconnects now, which fails the requests under way. A later one connects again.
func (s *Socket) Close() {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	if s.line != nil {
		s.line.hangUp(errSocketClosed)
	}
}

// exchange sends a request and waits for its answer.
func (s *Socket) exchange(ctx context.Context, c *Client, request socketRequest) (socketAnswer, error) {
	l, answered, err := s.reserve(ctx, c, &request.Head)
	if err != nil {
		return socketAnswer{}, err
	}
	if !l.send(ctx, request) {
		l.forget(request.Head.ID)
		return socketAnswer{}, c.noAnswer(errors.Join(ctx.Err(), context.Cause(l.ctx)))
	}
	select {
	case answer, whole := <-answered:
		if !whole {
			return answer, c.noAnswer(context.Cause(l.ctx))
		}
		return answer, nil
	case <-ctx.Done():
		go l.send(l.ctx, socketRequest{Head: api.SocketRequest{ID: request.Head.ID, Cancel: true}})
		return socketAnswer{}, c.noAnswer(ctx.Err())
	}
}

// reserve gives a request an id on a line that has room. A full line finishes its own
// requests, and a new one takes over.
func (s *Socket) reserve(ctx context.Context, c *Client, head *api.SocketRequest) (_ *line, answered <-chan socketAnswer, err error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, nil, c.noAnswer(ctx.Err())
	}
	if s.line != nil {
		head.ID, answered = s.line.expect()
	}
	if answered == nil {
		if s.line, err = dial(ctx, c); err != nil {
			return nil, nil, err
		}
		head.ID, answered = s.line.expect()
		go s.line.run()
	}
	return s.line, answered, nil
}

type (
	socketRequest = mux.Item[api.SocketRequest]
	socketAnswer  = mux.Item[api.SocketAnswer]
)

// line is one connection of a socket.
type line struct {
	ws     *websocket.Conn
	outbox mux.Outbox[api.SocketRequest]
	ctx    context.Context
	hangUp context.CancelCauseFunc

	mu      sync.Mutex // guards the fields below
	lastID  int64
	waiting map[int64]chan socketAnswer
}

func dial(ctx context.Context, c *Client) (*line, error) {
	ws, resp, err := websocket.Dial(ctx, c.url+api.SocketPath, &websocket.DialOptions{ //nolint:bodyclose // Dial closes it
		HTTPClient: c.HTTP, HTTPHeader: c.authorize(api.Headers{}).HTTP(),
	})
	switch {
	case err == nil:
	case resp != nil && resp.StatusCode >= http.StatusMultipleChoices:
		return nil, c.refusalIn(resp)
	default:
		return nil, c.noAnswer(err)
	}
	ws.SetReadLimit(-1)
	l := &line{ws: ws, outbox: mux.NewOutbox[api.SocketRequest](), waiting: map[int64]chan socketAnswer{}}
	l.ctx, l.hangUp = context.WithCancelCause(context.Background())
	return l, nil
}

// run returns once the line has ended, and every request on it has been answered or failed.
func (l *line) run() {
	var loops sync.WaitGroup
	for _, loop := range []func() error{l.read, l.write, l.keepAlive} {
		loops.Go(func() { l.hangUp(loop()) })
	}
	<-l.ctx.Done()
	_ = l.ws.CloseNow() // it may be closed already
	loops.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, answered := range l.waiting {
		close(answered)
	}
}

func (l *line) read() (err error) {
	for r := (mux.Reader[api.SocketAnswer]{Conn: l.ws}); err == nil; {
		err = r.Read(context.Background(), func(answer socketAnswer) {
			if answered := l.forget(answer.Head.ID); answered != nil {
				answered <- answer
			}
		})
	}
	return err
}

func (l *line) write() error { return l.outbox.Write(l.ctx, l.ws, longestSilence) }

func (l *line) keepAlive() error {
	for seen := int64(0); ; {
		select {
		case <-time.After(pingEvery):
		case <-l.ctx.Done():
			return nil
		}
		l.mu.Lock()
		if len(l.waiting) == 0 && l.lastID == seen {
			l.hangUp(errSocketClosed) // under the lock, so that no request slips in
		}
		seen = l.lastID
		l.mu.Unlock()
		ctx, cancel := context.WithTimeout(l.ctx, longestSilence)
		err := l.ws.Ping(ctx)
		if cancel(); err != nil {
			return fmt.Errorf("the socket went silent: %w", err)
		}
	}
}

// expect returns no channel if the line is full or has ended.
func (l *line) expect() (id int64, answered chan socketAnswer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() != nil || len(l.waiting) == api.MaxSocketRequests {
		return 0, nil
	}
	l.lastID++
	l.waiting[l.lastID] = make(chan socketAnswer, 1)
	return l.lastID, l.waiting[l.lastID]
}

func (l *line) forget(id int64) chan socketAnswer {
	l.mu.Lock()
	defer l.mu.Unlock()
	answered := l.waiting[id]
	delete(l.waiting, id)
	return answered
}

func (l *line) send(ctx context.Context, request socketRequest) (queued bool) {
	select {
	case l.outbox <- request:
		return true
	case <-ctx.Done():
	case <-l.ctx.Done():
	}
	return false
}
