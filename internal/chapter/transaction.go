package chapter

import (
	"context"

	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// Caller is who a request is from: a member, a peer, a user of the relay or, if zero, anyone.
type Caller struct {
	member string
	did    string // the key that signed
	peer   bool
	actor  txn.Actor
}

// User returns the caller for a relay credential. An admin of the relay is the chapter's
// operator, and the owner of a leader's linked agent acts as that leader.
func User(actor txn.Actor) Caller { return Caller{actor: actor} }

// view is a transaction as one caller sees it.
type view struct {
	*txn.Viewer
	me       store.ChapterMember // zero unless the caller is a member
	operator bool
}

// edit is a view that can write.
type edit struct {
	*view
	editor *txn.Editor
	tx     store.Tx
	state  store.ChapterState
}

// viewAs checks the caller again, so that a removal or a rotation also stops requests under way.
func viewAs(v *txn.Viewer, caller Caller) (*view, error) {
	seen := &view{Viewer: v}
	switch {
	case caller.member != "":
		var found bool
		seen.me, found = store.ChapterMembers.Get(v, caller.member)
		if !found {
			return nil, protocol.NoStoredKey.Err()
		} else if seen.me.DID != caller.did {
			return nil, protocol.KeyMismatch.Err()
		}
	case caller.actor != txn.Nobody:
		if err := caller.actor.RequireOwner(); err != nil {
			return nil, err
		}
		seen.operator = v.RequireAdmin() == nil
		if !seen.operator {
			seen.me = ownLeader(v)
		}
	}
	return seen, nil
}

func read[T any](ctx context.Context, c *Chapter, caller Caller, fn func(*view) (T, error)) (T, error) {
	return c.reg.Read(ctx, caller.actor, func(viewer *txn.Viewer) (result T, err error) {
		v, err := viewAs(viewer, caller)
		if err != nil {
			return result, err
		}
		return fn(v)
	})
}

func write[T any](ctx context.Context, c *Chapter, caller Caller, fn func(*edit) (T, error)) (T, error) {
	return c.reg.Write(ctx, caller.actor, store.Chapter, func(editor *txn.Editor) (result T, err error) {
		v, err := viewAs(editor.Viewer, caller)
		if err != nil {
			return result, err
		}
		e := &edit{view: v, editor: editor, tx: editor.Tx, state: stateOf(v)}
		before := e.state
		if e.state.Week.Start.IsZero() {
			e.state.Week.Start = e.Now
		}
		result, err = fn(e)
		if err != nil {
			return result, err
		}
		store.ChapterStates.Put(e.tx, e.state)
		if e.state.LastEvent != before.LastEvent || e.state.Changes != before.Changes {
			e.tx.Notify(feedTopic)
		}
		return result, nil
	})
}

// do is write for what the chapter does by itself.
func (c *Chapter) do(ctx context.Context, fn func(*edit)) error {
	_, err := write(ctx, c, Caller{}, func(e *edit) (struct{}, error) { fn(e); return struct{}{}, nil })
	return err
}

// peek is read for what needs no caller, and cannot refuse.
func peek[T any](ctx context.Context, c *Chapter, fn func(store.Reader) T) (T, error) {
	return store.Read(ctx, c.reg.DB, func(r store.Reader) (T, error) { return fn(r), nil })
}

func stateOf(r store.Reader) store.ChapterState {
	return store.ChapterStates.Ref(r, store.ChapterAccount)
}
