package relay

import (
	"context"

	"github.com/parley-relay/parley/internal/domain/txn"
)

// A door asks these before it reads a large body, so that a stranger's costs nothing.
// The operation itself checks again.

// MayServe refuses an actor who is not the agent that a call was made to.
func (r *Relay) MayServe(ctx context.Context, actor txn.Actor, id string) error {
	_, err := r.subject(ctx, actor, id, serving)
	return err
}

// MayReply refuses an actor who did not make a call.
func (r *Relay) MayReply(ctx context.Context, actor txn.Actor, id string) error {
	_, err := r.subject(ctx, actor, id, calling)
	return err
}
