package client

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/mux"
)

// pingEvery is also how long a pong may take. A dead line is then given up before the
// leases of its workers lapse, and no proxy finds a live one idle.
const pingEvery = 10 * time.Second

// line is one connection of a [Socket].
type line struct {
	reader mux.Reader[api.SocketAnswer]
	outbox *mux.Outbox[api.SocketRequest]
	ctx    context.Context
	hangUp context.CancelCauseFunc

	mu      sync.Mutex // guards the fields below
	lastID  int64
	waiting map[int64]chan socketAnswer
}

// dial returns a running line, which ends with life at the latest.
func dial(ctx, life context.Context, c *Client) (*line, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(life, cancel)()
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
	l := &line{outbox: mux.NewOutbox[api.SocketRequest](), waiting: map[int64]chan socketAnswer{}}
	l.reader.Conn = ws
	l.ctx, l.hangUp = context.WithCancelCause(life)
	go l.run()
	return l, nil
}

// run returns once the line has ended, and every request on it has been answered or failed.
func (l *line) run() {
	var loops sync.WaitGroup
	for _, loop := range []func() error{l.read, l.write, l.keepAlive} {
		loops.Go(func() { l.hangUp(loop()) })
	}
	<-l.ctx.Done()
	_ = l.reader.Conn.CloseNow() // it may be closed already
	loops.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, answered := range l.waiting {
		close(answered)
	}
}

func (l *line) read() (err error) {
	for err == nil {
		err = l.reader.Read(func(answer socketAnswer) {
			if answered := l.forget(answer.Head.ID); answered != nil {
				answered <- answer
			}
		})
	}
	return err
}

func (l *line) write() error { return l.outbox.Write(l.ctx, l.reader.Conn, longestSilence) }

func (l *line) keepAlive() error {
	for seen := int64(0); ; {
		select {
		case <-time.After(pingEvery):
		case <-l.ctx.Done():
			return nil
		}
		seen = l.endIfIdleSince(seen)
		received := l.reader.Received.Load()
		ctx, cancel := context.WithTimeout(l.ctx, pingEvery)
		err := l.reader.Conn.Ping(ctx)
		cancel()
		if err != nil && l.reader.Received.Load() == received { // a pong can be stuck behind a long answer
			return fmt.Errorf("the socket went silent: %w", err)
		}
	}
}

// endIfIdleSince takes and returns the id of the latest request.
func (l *line) endIfIdleSince(id int64) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiting) == 0 && l.lastID == id {
		l.hangUp(errSocketClosed) // under the lock, so that no request slips in
	}
	return l.lastID
}

// expect returns no channel if the line is full or has ended.
func (l *line) expect() (id int64, answered chan socketAnswer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() != nil || len(l.waiting) == api.MaxUnanswered {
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
