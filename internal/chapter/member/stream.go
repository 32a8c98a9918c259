package member

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tmaxmax/go-sse"

	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/format/wire"
)

const (
	maxSilence = 60 * time.Second // a chapter sends comments well within it
	maxEvent   = 1 << 20
)

// Stream is one connection to a subscription. Close it.
type Stream struct {
	body    io.ReadCloser
	silence *time.Timer
	cancel  context.CancelFunc
}

// Stream connects to a subscription after an event or, if that is nil, where the subscription began.
func (c *Client) Stream(ctx context.Context, id string, after *int64) (_ *Stream, err error) {
	ctx, cancel := context.WithCancel(ctx)
	s := &Stream{body: http.NoBody, silence: time.AfterFunc(maxSilence, cancel), cancel: cancel}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	req, err := c.Request(ctx, http.MethodGet, "/api/subscriptions/"+url.PathEscape(id)+"/stream", nil)
	if err != nil {
		return nil, err
	}
	if after != nil {
		req.Header.Set("Last-Event-ID", strconv.FormatInt(*after, 10))
	}
	resp, err := c.send(req) //nolint:bodyclose // Close does
	if err != nil {
		return nil, err
	}
	s.body = resp.Body
	if resp.StatusCode != http.StatusOK || strings.HasPrefix(resp.Header.Get("Content-Type"), "application/json") {
		_, err := c.finish(req, resp)
		return nil, cmp.Or(err, errors.New("the chapter's answer is not a stream"))
	}
	return s, c.note(req, resp.StatusCode, nil)
}

// Close hangs up.
func (s *Stream) Close() {
	s.silence.Stop()
	s.cancel()
	_ = s.body.Close() // nothing was written
}

// Read gives the chapter only so long to say something.
func (s *Stream) Read(p []byte) (int, error) {
	s.silence.Reset(maxSilence)
	defer s.silence.Stop()
	return s.body.Read(p)
}

// Events yields events until the connection ends. Data that is not JSON comes as a string.
func (s *Stream) Events() iter.Seq2[protocol.Event, error] {
	return func(yield func(protocol.Event, error) bool) {
		for frame, err := range sse.Read(s, &sse.ReadConfig{MaxEventSize: maxEvent}) {
			event := protocol.Event{Topic: frame.Type}
			event.ID, _ = strconv.ParseInt(frame.LastEventID, 10, 64) // 0 if there is none
			event.Data, _ = wire.Compact(json.RawMessage(frame.Data))
			if event.Data == nil {
				event.Data = wire.MustMarshal(frame.Data)
			}
			if !yield(event, err) {
				return
			}
		}
	}
}

// Follow hands each event of a subscription to handle, until that returns false or the
// chapter refuses. Once connected, it resumes after any break, and tells lost of each.
func (c *Client) Follow(ctx context.Context, id string, after *int64, handle func(protocol.Event) bool, lost func()) error {
	const firstPause, longestPause = time.Second, 30 * time.Second
	pause := firstPause
	for connected := false; ; pause = min(2*pause, longestPause) {
		stream, err := c.Stream(ctx, id, after)
		status := StatusOf(err)
		if err != nil && (!connected || (status != 0 && status != http.StatusTooManyRequests && status < http.StatusInternalServerError)) {
			return err
		}
		if err == nil {
			connected, pause = true, firstPause
			for event, err := range stream.Events() {
				if err != nil {
					break
				}
				after = &event.ID
				if !handle(event) {
					stream.Close()
					return nil
				}
			}
			stream.Close()
			if ctx.Err() == nil {
				lost()
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}
