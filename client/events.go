package client

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/tmaxmax/go-sse"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/format/wire"
)

// Reply answers a call's question. It returns once the reply is stored.
func (c *Client) Reply(ctx context.Context, id string, reply api.Reply) (api.Invocation, error) {
	r := newRequest(op.Reply.Spec, reply, id)
	r.headers.IdempotencyKey = reply.IdempotencyKey
	return call[api.Invocation](ctx, c, r)
}

// Report stores progress on a claimed call. In a [Handler], use the function [Report].
func (c *Client) Report(ctx context.Context, id string, progress api.Progress) (api.Invocation, error) {
	return c.Do(ctx, op.Report, progress, id)
}

// Follow gives handle each of a call's events past the given number, and each change of its
// status, until the call ends or handle returns false. It outlasts restarts of the relay,
// and never repeats a numbered event.
func (c *Client) Follow(ctx context.Context, id string, after int, handle func(api.Event) (more bool)) error {
	_, err := Retry(ctx, nil, func() (struct{}, error) {
		return struct{}{}, c.stream(ctx, id, after, func(event api.Event) bool {
			after = max(after, event.Seq)
			return handle(event) && !event.Status.Final()
		})
	})
	return err
}

// stream returns nil once there is no more to be had, or none is wanted.
func (c *Client) stream(ctx context.Context, id string, after int, handle func(api.Event) bool) error {
	resp, err := c.do(ctx, newRequest(op.Getstream.Spec, api.Resumption{After: after}, id))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	for frame, err := range sse.Read(resp.Body, &sse.ReadConfig{MaxEventSize: api.MaxEventBytes + api.MaxPayload}) {
		var event struct {
			api.Event
			Refusal *api.Error `json:"refusal"`
		}
		if err == nil {
			err = wire.UnmarshalLoosely([]byte(frame.Data), &event)
		}
		switch {
		case err != nil:
			return fmt.Errorf("the stream from the relay at %s broke: %w", c.url, err)
		case event.Refusal != nil:
			return event.Refusal
		case !handle(event.Event):
			return nil
		}
	}
	inv, err := c.Invocation(ctx, id, 0)
	if err != nil || (inv.Status.Final() && after > inv.Events) {
		return err
	}
	return errors.Join(io.ErrUnexpectedEOF, ctx.Err())
}
