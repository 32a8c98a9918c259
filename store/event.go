package store

import (
	"encoding/binary"
	"time"

	"github.com/google/uuid"

	"github.com/parley-relay/parley/api"
)

// EventLog is what a call's row knows of its events. Each event is a payload, under an id
// that follows from its number, so retention and backups treat it as they do the input.
type EventLog struct {
	Events       int       `json:"events,omitzero"` // numbered from 1
	EventBytes   int       `json:"event_bytes,omitzero"`
	Parts        int       `json:"parts,omitzero"` // in those events
	LastArtifact string    `json:"last_artifact,omitempty"`
	ChangedAt    time.Time `json:"changed_at,omitzero"` // by the latest event
	Answered     *[]Turn   `json:"turns,omitzero"`      // a pointer, so that engines can compare a Detail with its zero
}

// Turns returns the replies that the call has had.
func (inv *Invocation) Turns() []Turn { return api.OrZero(inv.Detail.Answered) }

// Turn is a reply, and the question that it answered, if there was one.
type Turn struct {
	Question int    `json:"question,omitzero"`
	Reply    int    `json:"reply"`
	Key      string `json:"key,omitempty"`  // a hash of its idempotency key
	Hash     []byte `json:"hash,omitempty"` // of its input, if it has a key
}

// EventID returns the id of the payload that holds an event. It differs from the call's
// own id only in bits that are random, and so from every other id as well.
func (inv *Invocation) EventID(seq int) string {
	id := uuid.MustParse(inv.ID)
	binary.BigEndian.PutUint32(id[12:], binary.BigEndian.Uint32(id[12:])+uint32(seq)+1)
	return id.String()
}

// TaskWebhooks is where a caller wants news of one call.
type TaskWebhooks struct {
	InvocationID string `json:"invocation_id"`
	Target       string `json:"target"`
	Sealed       []byte `json:"sealed"` // the list, whose URLs and tokens are secrets
}

// WebhooksOfTasks is keyed by invocation.
var WebhooksOfTasks = scopedTable("task_webhooks",
	func(w TaskWebhooks) string { return w.InvocationID },
	func(w TaskWebhooks) Scope { return Inbox(w.Target) })
