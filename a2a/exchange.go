package a2a

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tmaxmax/go-sse"

	"github.com/parley-relay/parley/api"
)

// maxReply bounds one reply, or one whole stream. A task may echo its input and state
// its output twice.
const maxReply = 4 * api.MaxPayload

// believedLength is the most that is set aside for a reply before it has come.
const believedLength = 1 << 20

// streamEndsWithin is the wait for a stream to end after its last event, so that its connection can be used again.
const streamEndsWithin = 10 * time.Millisecond

var errReplyTooLarge = &Failure{Fate: Answered, Reason: "the gateway's reply is larger than the limit of 64 MiB"}

// exchange makes one HTTP request and hands each result in the answer to take, until
// take has had enough. Its errors are Failures.
func (g *Gateway) exchange(ctx context.Context, to Interface, r request, take func(*wireEvent) (more bool, err error)) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	resp, err := g.post(ctx, to, r) //nolint:bodyclose // it is closed below
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body := &io.LimitedReader{R: resp.Body, N: maxReply}
	cut := func(err error) error {
		if body.N == 0 {
			return errReplyTooLarge
		}
		if err != nil {
			return &Failure{Reason: "the connection to the gateway broke during its reply", Cause: err}
		}
		return nil
	}
	deliver := func(data []byte) (bool, error) {
		result, err := resultOf(resp, to.Binding, data)
		if err != nil {
			return false, err
		}
		return take(result)
	}

	if resp.StatusCode != http.StatusOK || !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		var data bytes.Buffer
		data.Grow(int(min(max(resp.ContentLength, 0), believedLength)) + bytes.MinRead)
		_, err := data.ReadFrom(body)
		err = cut(err)
		if err == nil {
			_, err = deliver(data.Bytes())
		}
		return err
	}
	for event, err := range sse.Read(body, &sse.ReadConfig{MaxEventSize: maxReply}) {
		if err != nil {
			return cut(err)
		}
		if event.Data == "" {
			continue
		}
		if more, err := deliver([]byte(event.Data)); err != nil {
			return err
		} else if !more {
			defer time.AfterFunc(streamEndsWithin, hangUp).Stop()
			_, _ = io.CopyN(io.Discard, body, bytes.MinRead) // if this fails, the next call dials again
			return nil
		}
	}
	return cut(nil)
}

func (g *Gateway) post(ctx context.Context, to Interface, r request) (*http.Response, error) {
	verb, address, body := r.encode(to)
	// With a connection in hand, some of the request may have left, whatever net/http reports.
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) }, // net/http retries only what it did not send
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	req, err := http.NewRequestWithContext(ctx, verb, address, bytes.NewReader(body))
	if err != nil {
		return nil, &Failure{Fate: Answered, Reason: "the gateway's endpoint is not a URL", Cause: err}
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json")
	if r.op == OpStream {
		req.Header.Set("Accept", "text/event-stream")
	}
	if to.Dialect == V10 {
		req.Header.Set(VersionHeader, string(V10))
	}
	if g.Authorize != nil {
		if err := g.Authorize(req.Header, body); err != nil {
			return nil, &Failure{Fate: Unsent, Reason: "the call could not be signed", Cause: err}
		}
	}
	// A client would follow a redirect, and carry the call's credentials to an address that nobody registered.
	resp, err := cmp.Or(g.Transport, http.DefaultTransport).RoundTrip(req)
	switch {
	case err == nil:
		return resp, nil
	case connected.Load():
		return nil, &Failure{Reason: "the connection to the gateway broke before it answered", Cause: err}
	}
	return nil, &Failure{Fate: Unsent, Reason: "the gateway cannot be reached", Cause: err}
}
