package txn

import (
	"context"

	"github.com/parley-relay/parley/internal/domain/room"
	"github.com/parley-relay/parley/store"
)

// payloadOverhead is what a payload takes in memory besides its bytes, once it is decoded.
const payloadOverhead = 256

// load counts the payloads that one read loads, against the room of its request.
type load struct {
	ticket *room.Ticket // nil in an update, and in the relay's own work
	size   int
	short  bool // some did not fit, so the read must run again
}

// Payloads returns the stored bodies among ids. If the request has no room for them it
// finds none, and [Kernel.Read] runs its function again once there is.
func (v *Viewer) Payloads(ids ...string) map[string][]byte {
	if v.load.ticket == nil || len(ids) == 0 {
		return v.Reader.Payloads(ids...)
	}
	v.load.size += len(ids) * payloadOverhead
	spare := v.load.ticket.Spare()
	bodies, size := v.PayloadsWithin(spare-v.load.size, ids...)
	v.load.size += size
	if v.load.size > spare {
		v.load.short = true
		return nil
	}
	return bodies
}

// Expect counts memory that the next payloads will take besides their bytes.
func (v *Viewer) Expect(size int) { v.load.size += size }

// Read runs fn on committed data. It may run fn more than once.
func (k *Kernel) Read[T any](ctx context.Context, actor Actor, fn func(*Viewer) (T, error)) (T, error) {
	ticket := room.From(ctx)
	for {
		result, loaded, err := k.readOnce(ctx, actor, ticket, fn)
		if !loaded.short {
			if loaded.size > 0 && ticket != nil {
				ticket.Use(loaded.size)
			}
			return result, err
		}
		// The margin is for what is added to the call meanwhile.
		if err := ticket.Reserve(ctx, loaded.size+room.Free); err != nil {
			var none T
			return none, err
		}
	}
}

func (k *Kernel) readOnce[T any](ctx context.Context, actor Actor, ticket *room.Ticket, fn func(*Viewer) (T, error)) (T, load, error) {
	var loaded load
	result, err := store.Read(ctx, k.DB, func(r store.Reader) (result T, err error) {
		v, err := k.viewer(r, actor)
		if err != nil {
			return result, err
		}
		v.load.ticket = ticket
		result, err = fn(v)
		loaded = v.load
		return result, err
	})
	return result, loaded, err
}

// IsGuest reports whether an actor came in by a share link. If that cannot be read, it counts as so.
func (k *Kernel) IsGuest(ctx context.Context, actor Actor) bool {
	if actor.AgentID == "" { // a guest has only an agent's key
		return false
	}
	guest, err := k.Read(ctx, actor, func(v *Viewer) (bool, error) { return v.Guest, nil })
	return guest || err != nil
}
