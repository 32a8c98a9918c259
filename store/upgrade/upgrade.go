// Package upgrade converts the calls of an earlier format, on either engine or from a backup.
//
// Each call is converted in one transaction, and the store is marked only after the last. So
// an upgrade that is interrupted, or that several nodes run at once, loses nothing.
package upgrade

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/message"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/store"
)

const batch = 256

var done = store.Mark{Name: "calls have format 2", Value: "yes"}

// Run brings a store up to date. Nothing may serve its calls before that.
func Run(ctx context.Context, db store.Store) error {
	for cursor := ""; ; {
		var marked bool
		calls, err := store.Read(ctx, db, func(r store.Reader) ([]store.Invocation, error) {
			_, marked = store.Marks.Get(r, done.Name)
			return r.InvocationsAfter(cursor, batch), nil
		})
		if marked || err != nil {
			return err
		}
		if len(calls) == 0 {
			return db.Update(ctx, store.Upkeep, func(tx store.Tx) error {
				store.Marks.Put(tx, done)
				return nil
			})
		}
		if err := convertAll(ctx, db, calls); err != nil {
			return fmt.Errorf("upgrade the stored calls: %w", err)
		}
		cursor = calls[len(calls)-1].ID
	}
}

// convertAll runs its updates at once, so that they share commits.
func convertAll(ctx context.Context, db store.Store, calls []store.Invocation) error {
	var updates errgroup.Group
	updates.SetLimit(32) // each may hold large payloads
	for _, seen := range calls {
		if seen.Detail.Format1 == nil && seen.Ended() {
			continue
		}
		updates.Go(func() error {
			return db.Update(ctx, store.Inbox(seen.Target), func(tx store.Tx) error {
				if inv, found := tx.Invocation(seen.ID); found {
					convert(tx, &inv)
					tx.SaveInvocation(inv)
				}
				return nil
			})
		})
	}
	return updates.Wait()
}

func convert(tx store.Tx, inv *store.Invocation) {
	// Format 1 did not note a caller's deadline. Any but the two usual lengths may be one.
	life := inv.Deadline.Sub(inv.CreatedAt)
	if !inv.Ended() && inv.Detail.CallerDeadline.IsZero() && life != 24*time.Hour && life != 7*24*time.Hour {
		inv.Detail.CallerDeadline = inv.Deadline
	}
	old := inv.Detail.Format1
	if old == nil {
		return
	}
	inv.Phase, inv.Until = phaseOf(inv, old), cmp.Or(inv.Until, old.RetryAt)
	inv.Detail.TaskState, inv.Detail.TaskError, inv.Detail.Direct = old.Ending.State, old.Ending.ErrorCode, old.Ending.Direct
	inv.Detail.Format1 = nil
	if inv.Detail.PayloadsExpired {
		return
	}
	if old.Spoken {
		event, size := readEvent(tx, inv, 0)
		replace(tx, &inv.Input, api.OrZero(event.Original))
		tx.DeletePayload(inv.EventID(0))
		inv.Detail.EventBytes -= size
	}
	if old.Ending.Whole || old.Ending.ArtifactID != "" {
		replace(tx, &inv.Output, resultOf(tx, inv, old))
	}
}

func phaseOf(inv *store.Invocation, old *store.Format1) store.Phase {
	switch {
	case old.Refused:
		return store.Refused
	case old.Unreleased && inv.Ended():
		return store.Withheld
	case old.Unreleased:
		return store.Unreleased
	case old.Asking > 0:
		return store.Asking
	case old.Wait != "" && inv.Phase == store.Pending:
		return store.Held
	case old.Wait != "":
		return store.Draft
	case !old.RetryAt.IsZero():
		return store.Retrying
	}
	return inv.Phase
}

// resultOf gathers the message that format 1 spread over a call's output and its events.
func resultOf(r store.Reader, inv *store.Invocation, old *store.Format1) (result api.Message) {
	if id := old.Ending.ArtifactID; id != "" {
		output := r.Payloads(inv.Output.ID)[inv.Output.ID]
		return api.Message{Artifacts: []api.Artifact{{ID: id, Parts: []api.Part{{Data: output}}}}}
	}
	var events []api.Event
	for seq := 1; seq <= inv.Detail.Events; seq++ {
		event, _ := readEvent(r, inv, seq)
		events = append(events, event)
		if seq == old.Ending.Message {
			result = api.OrZero(event.Original)
			result.ID = cmp.Or(result.ID, inv.ID+"-"+strconv.Itoa(seq))
		}
	}
	result.Artifacts = a2a.ArtifactsOf(events)
	return result
}

func readEvent(r store.Reader, inv *store.Invocation, seq int) (event api.Event, size int) {
	body := r.Payloads(inv.EventID(seq))[inv.EventID(seq)]
	_ = wire.UnmarshalLoosely(body, &event) // replace finds out if anything is missing
	return event, len(body)
}

// replace stores a message in place of its value. Receipts cover the value, so if the
// message does not give exactly that, the value stays.
func replace(tx store.Tx, payload *store.Payload, m api.Message) {
	for _, m.Literal = range []bool{false, true} {
		hash := sha256.Sum256(message.Value(m))
		if payload.ID != "" && bytes.Equal(hash[:], payload.SHA256) {
			body := wire.MustMarshal(m)
			tx.DeletePayload(payload.ID)
			payload.ID, payload.MessageSize = store.NewID(), len(body)
			tx.PutPayload(payload.ID, body)
			return
		}
	}
}
