// Package mux owns the framing of a socket, for both of its ends. An item is two lines:
// a head, which is JSON, and a body, which may be empty. A WebSocket message holds one or
// more whole items, so that a busy socket spends one write on many.
package mux

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/coder/websocket"

	"github.com/parley-relay/parley/internal/wire"
)

const (
	queued = 256
	// fullAt is the size past which a message takes no more items.
	fullAt = 64 << 10
)

var newline = []byte{'\n'}

// Item is a request or an answer. Its body must have no line break.
type Item[Head any] struct {
	Head Head
	Body []byte
}

// Outbox holds the items that wait to be written.
type Outbox[Head any] chan Item[Head]

// NewOutbox returns an empty Outbox.
func NewOutbox[Head any]() Outbox[Head] { return make(Outbox[Head], queued) }

// Write sends items until the outbox is closed and empty, or ctx ends. The other end must
// take each 64 KiB within patience.
func (o Outbox[Head]) Write(ctx context.Context, ws *websocket.Conn, patience time.Duration) error {
	var message bytes.Buffer
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case item, open := <-o:
			if !open {
				return nil
			}
			runtime.Gosched() // whoever is ready to add an item does so now, and nobody is waited for
			for item.writeTo(&message); message.Len() < fullAt && len(o) > 0; {
				(<-o).writeTo(&message)
			}
		}
		writing, cancel := context.WithTimeout(ctx, patience*time.Duration(1+message.Len()/fullAt))
		err := ws.Write(writing, websocket.MessageText, message.Bytes())
		if cancel(); err != nil {
			return err
		}
		recycle(&message)
	}
}

func (item Item[Head]) writeTo(message *bytes.Buffer) {
	for _, line := range [...][]byte{wire.MustMarshal(&item.Head), item.Body} {
		message.Write(line)
		message.Write(newline)
	}
}

// recycle empties a buffer, and lets it go if a large body made it grow.
func recycle(b *bytes.Buffer) {
	if b.Reset(); b.Cap() > 4*fullAt {
		*b = bytes.Buffer{}
	}
}

// Reader reads one end's messages.
type Reader[Head any] struct {
	Conn    *websocket.Conn
	message bytes.Buffer
}

// Read waits for a message, and gives its items to take.
func (r *Reader[Head]) Read(ctx context.Context, take func(Item[Head])) error {
	defer recycle(&r.message)
	_, source, err := r.Conn.Reader(ctx)
	if err != nil {
		return err
	}
	if _, err := r.message.ReadFrom(source); err != nil {
		return err
	}
	return Parse(r.message.Bytes(), take)
}

// Parse gives take the items of a message, each with its own copy of its body.
// The last line break is optional.
func Parse[Head any](message []byte, take func(Item[Head])) error {
	for len(message) > 0 {
		var item Item[Head]
		head, rest, _ := bytes.Cut(message, newline)
		if err := wire.Unmarshal(head, &item.Head); err != nil {
			return &MalformedError{err}
		}
		item.Body, message, _ = bytes.Cut(rest, newline)
		item.Body = bytes.Clone(item.Body)
		take(item)
	}
	return nil
}

// MalformedError is a message whose items cannot be told apart.
type MalformedError struct{ cause error }

func (e *MalformedError) Error() string {
	return fmt.Sprintf("each item is a line of JSON and then a line of body: %v", e.cause)
}
