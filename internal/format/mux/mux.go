// Package mux owns the framing of a socket, for both of its ends. An item is two lines:
// a head, which is JSON, and a body, which may be empty. A WebSocket message holds one or
// more whole items, so that a busy socket spends one write on many.
package mux

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/coder/websocket"

	"github.com/parley-relay/parley/internal/format/wire"
)

var newline = []byte{'\n'}

// ErrMalformed is a message whose items cannot be told apart.
var ErrMalformed = errors.New("an item is a line of JSON and a line of body, each with its line break")

// Item is a request or an answer. Its body must have no line break.
type Item[Head any] struct {
	Head Head
	Body []byte

	Done func(written bool) // if set, an [Outbox] that took the item calls it once
}

func (item Item[Head]) writeTo(message *bytes.Buffer) {
	head := wire.MustMarshal(&item.Head)
	message.Grow(len(head) + len(item.Body) + 2) // or the last line break could double a large buffer
	for _, line := range [...][]byte{head, item.Body} {
		message.Write(line)
		message.Write(newline)
	}
}

// Parse gives take the items of a message, each with its own copy of its body.
func Parse[Head any](message []byte, take func(Item[Head])) error {
	for len(message) > 0 {
		head, rest, _ := bytes.Cut(message, newline)
		body, rest, whole := bytes.Cut(rest, newline)
		if !whole { // as when the connection breaks between a message's frames
			return ErrMalformed
		}
		item := Item[Head]{Body: bytes.Clone(body)}
		if err := wire.Unmarshal(head, &item.Head); err != nil {
			return fmt.Errorf("%w: %w", ErrMalformed, err)
		}
		take(item)
		message = rest
	}
	return nil
}

// Reader reads one end's messages.
type Reader[Head any] struct {
	Conn     *websocket.Conn
	Received atomic.Int64 // bytes, counted at each piece of a message

	message bytes.Buffer
}

// Read waits for a message, and gives its items to take. Close the connection to stop it.
func (r *Reader[Head]) Read(take func(Item[Head])) error {
	defer recycle(&r.message)
	_, source, err := r.Conn.Reader(context.Background())
	for err == nil {
		var n int64
		n, err = io.CopyN(&r.message, source, piece)
		r.Received.Add(n)
		if errors.Is(err, io.EOF) && n < piece {
			return Parse(r.message.Bytes(), take)
		}
	}
	return err
}

// recycle empties a buffer, and lets it go if a large body made it grow.
func recycle(b *bytes.Buffer) {
	b.Reset()
	if b.Cap() > 4*piece {
		*b = bytes.Buffer{}
	}
}
