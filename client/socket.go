package client

import (
	"context"
	"errors"
	"sync"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/mux"
)

var errSocketClosed = errors.New("the socket was closed")

type (
	socketRequest = mux.Item[api.SocketRequest]
	socketAnswer  = mux.Item[api.SocketAnswer]
)

// Socket carries the calls, claims and results of many clients over one WebSocket, which
// costs both ends far less than an HTTP exchange for each. It suits a program that is busy,
// or runs many agents. Each request still has its own credential and its own checks.
//
// It connects when it is needed, and disconnects when it is idle. It is safe for concurrent use.
type Socket struct {
	url  string
	turn chan struct{} // guards line, and is held while it is dialled
	line *line

	mu     sync.Mutex      // guards the fields below
	life   context.Context // of the lines and the dials since the last Close
	cancel context.CancelCauseFunc
}

// NewSocket returns a socket to the relay at relayURL.
func NewSocket(relayURL string) *Socket {
	s := &Socket{url: relayURL, turn: make(chan struct{}, 1)}
	s.life, s.cancel = context.WithCancelCause(context.Background())
	return s
}

// Client is [New] for a client that shares the socket. Its other requests, and those of
// over 64 KiB, go by HTTP.
func (s *Socket) Client(credential string) *Client {
	c := New(s.url, credential)
	c.socket = s
	return c
}

// Close disconnects now, which fails the requests under way. A later one connects again.
func (s *Socket) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancel(errSocketClosed)
	s.life, s.cancel = context.WithCancelCause(context.Background())
}

// exchange sends a request and waits for its answer.
func (s *Socket) exchange(ctx context.Context, c *Client, request socketRequest) (socketAnswer, error) {
	if err := ctx.Err(); err != nil { // or a select could still choose to send it
		return socketAnswer{}, c.noAnswer(err)
	}
	l, answered, err := s.reserve(ctx, c, &request.Head)
	if err != nil {
		return socketAnswer{}, err
	}
	if !l.outbox.Put(request, ctx.Done(), l.ctx.Done()) {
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
		go l.outbox.Put(socketRequest{Head: api.SocketRequest{ID: request.Head.ID, Cancel: true}}, l.ctx.Done(), nil)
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
	for {
		if s.line != nil {
			head.ID, answered = s.line.expect()
			if answered != nil {
				return s.line, answered, nil
			}
		}
		s.mu.Lock()
		life := s.life
		s.mu.Unlock()
		s.line, err = dial(ctx, life, c)
		if err != nil {
			return nil, nil, err
		}
	}
}
