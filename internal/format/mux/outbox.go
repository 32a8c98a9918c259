package mux

import (
	"bytes"
	"context"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
)

const (
	queued = 256

	// piece is the size past which a message takes no more items, and that of a long message's frames.
	piece = 64 << 10

	// An outbox is congested once its items weigh so much. Each weighs its body, and the stack of whoever holds it.
	congestedAt = 4 << 20
	itemWeight  = 8 << 10
)

// Outbox holds the items that wait to be written.
type Outbox[Head any] struct {
	// Timed, if set, runs each write of so many bytes. Set it before [Outbox.Write].
	Timed func(size int, write func() error) error

	queue   chan Item[Head]
	weight  atomic.Int64
	lighter chan struct{}
}

// NewOutbox returns an empty Outbox.
func NewOutbox[Head any]() *Outbox[Head] {
	return &Outbox[Head]{queue: make(chan Item[Head], queued), lighter: make(chan struct{}, 1)}
}

func (item Item[Head]) weight() int64 { return itemWeight + int64(len(item.Body)) }

// Put queues an item, unless one of the channels closes first.
func (o *Outbox[Head]) Put(item Item[Head], giveUp, orThis <-chan struct{}) (queued bool) {
	o.weight.Add(item.weight())
	select {
	case o.queue <- item:
		return true
	case <-giveUp:
	case <-orThis:
	}
	o.weight.Add(-item.weight())
	return false
}

// AwaitRoom returns once the outbox is not congested, or ctx ends. Only one goroutine may call it.
func (o *Outbox[Head]) AwaitRoom(ctx context.Context) {
	for o.weight.Load() > congestedAt && ctx.Err() == nil {
		select {
		case <-o.lighter:
		case <-ctx.Done():
		}
	}
}

// Close says that nothing more will be put.
func (o *Outbox[Head]) Close() { close(o.queue) }

// Write sends items until the outbox is closed and empty, or ctx ends. The other end must
// take each 64 KiB within patience.
func (o *Outbox[Head]) Write(ctx context.Context, ws *websocket.Conn, patience time.Duration) error {
	var message bytes.Buffer
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case first, open := <-o.queue:
			if !open {
				return nil
			}
			weight, dones := o.gather(first, &message)
			err := o.writeMessage(ws, message.Bytes(), patience)
			for _, done := range dones {
				done(err == nil)
			}
			if err != nil {
				return err
			}
			recycle(&message)
			o.lighten(weight)
		}
	}
}

// Discard ends the items that were never written. Call it once the outbox is closed and [Outbox.Write] has returned.
func (o *Outbox[Head]) Discard() {
	for item := range o.queue {
		if item.Done != nil {
			item.Done(false)
		}
	}
}

func (o *Outbox[Head]) gather(item Item[Head], message *bytes.Buffer) (weight int64, dones []func(bool)) {
	runtime.Gosched() // whoever is ready to add an item does so now, and nobody is waited for
	for {
		item.writeTo(message)
		if item.Done != nil {
			dones = append(dones, item.Done)
		}
		weight += item.weight()
		if message.Len() >= piece || len(o.queue) == 0 {
			return weight, dones
		}
		item = <-o.queue
	}
}

func (o *Outbox[Head]) lighten(weight int64) {
	o.weight.Add(-weight)
	select {
	case o.lighter <- struct{}{}:
	default:
	}
}

// writeMessage sends a long message in many frames, since a pong can only go between them.
func (o *Outbox[Head]) writeMessage(ws *websocket.Conn, message []byte, patience time.Duration) error {
	stalled := time.AfterFunc(patience, func() { _ = ws.CloseNow() })
	defer stalled.Stop()
	if len(message) <= 2*piece {
		return o.timed(len(message), func() error { return ws.Write(context.Background(), websocket.MessageText, message) })
	}
	w, err := ws.Writer(context.Background(), websocket.MessageText)
	if err != nil {
		return err
	}
	for frame := range slices.Chunk(message, piece) {
		err := o.timed(len(frame), func() error {
			_, err := w.Write(frame)
			return err
		})
		if err != nil {
			return err
		}
		stalled.Reset(patience)
	}
	return o.timed(0, w.Close)
}

func (o *Outbox[Head]) timed(size int, write func() error) error {
	if o.Timed == nil {
		return write()
	}
	return o.Timed(size, write)
}
