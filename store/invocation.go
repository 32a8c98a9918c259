package store

import (
	"time"

	"github.com/parley-relay/parley/api"
)

// Invocation is the state of one call, in the scope Inbox(Target). It is rewritten at
// each step, so it is small: bodies are payloads, and rare fields are in Detail. A copy
// shares its slices and pointers with a cache: replace such a field, never write through it.
type Invocation struct {
	ID           string    `json:"id"`
	Target       string    `json:"target"`
	Caller       string    `json:"caller"`
	CapabilityID string    `json:"capability_id"`
	GrantID      string    `json:"grant_id,omitempty"`
	Phase        Phase     `json:"status"`
	Push         bool      `json:"push,omitzero"` // the relay delivers it, not a worker's claim
	Deliveries   int       `json:"deliveries,omitzero"`
	LeaseID      string    `json:"lease_id,omitempty"` // of the latest delivery
	LeaseSecs    int       `json:"lease_secs,omitzero"`
	Until        time.Time `json:"lease_until,omitzero"` // when the phase ends by itself: a lease lapses, or a retry is due
	CreatedAt    time.Time `json:"created_at"`
	ClaimedAt    time.Time `json:"claimed_at,omitzero"`
	EndedAt      time.Time `json:"ended_at,omitzero"`
	Deadline     time.Time `json:"deadline,omitzero"`
	Input        Payload   `json:"input,omitzero"`
	Output       Payload   `json:"output,omitzero"`
	Salt         []byte    `json:"salt"` // keeps the audit log's digests from being guessed
	Detail       Detail    `json:"detail,omitzero"`
}

// Detail holds facts that most calls never have. None of them is a state. Engines store
// it as JSON, so it may grow freely.
type Detail struct {
	// What the caller sent besides the input.
	IdempotencyKey string               `json:"idempotency_key,omitempty"`
	MessageID      string               `json:"message_id,omitempty"` // if it came by A2A
	ContextID      string               `json:"context_id,omitempty"`
	ParentID       string               `json:"parent_id,omitempty"`
	Hops           int                  `json:"hops,omitzero"`
	Traceparent    string               `json:"traceparent,omitempty"`
	CallerDeadline time.Time            `json:"caller_deadline,omitzero"` // no approval extends the call past it
	Commitment     *api.Commitment      `json:"commitment,omitzero"`
	Envelope       *api.EnvelopeVerdict `json:"envelope,omitzero"`
	Followed       bool                 `json:"followed,omitzero"` // it wants progress
	HasWebhooks    bool                 `json:"has_webhooks,omitzero"`

	// Who has approved it.
	ApprovalID string `json:"approval_id,omitempty"` // the latest
	ApprovedBy string `json:"approved_by,omitempty"` // a user
	ReleasedBy string `json:"released_by,omitempty"` // the caller's own owner

	// How its delivery has gone.
	Retries    int    `json:"retries,omitzero"`
	Repeats    int    `json:"repeats,omitzero"`     // deliveries of this turn to the worker that had the one before
	Checkpoint string `json:"checkpoint,omitempty"` // a worker's note to the next
	GatewayTask
	EventLog

	// How it ended.
	ErrorCode        api.Code        `json:"error_code,omitempty"`
	ErrorMessage     string          `json:"error_message,omitempty"`
	Cause            string          `json:"cause,omitempty"` // more of the error, for the serving side only
	ResultCommitment *api.Commitment `json:"result_commitment,omitzero"`
	PayloadsExpired  bool            `json:"payloads_expired,omitzero"`

	*Format1 // nil once the call has been upgraded
}

// GatewayTask is what an A2A server has said of a call, apart from its messages.
type GatewayTask struct {
	TaskID      string `json:"task_id,omitempty"`
	TaskContext string `json:"task_context,omitempty"` // once it has asked a question
	TaskState   string `json:"task_state,omitempty"`   // only if the phase does not imply it
	TaskError   int    `json:"task_error,omitzero"`    // the JSON-RPC code of a refusal
	Direct      bool   `json:"direct,omitzero"`        // it answered with a message, and made no task
}

// Payload refers to a stored message. A refused call has only the size and the hash.
type Payload struct {
	ID     string `json:"id,omitempty"`
	Size   int    `json:"size"`   // of the message's JSON value
	SHA256 []byte `json:"sha256"` // of the same

	// MessageSize is the size of a body that is a whole [api.Message]. It is 0 for a
	// message of one plain data part, whose body is only its value.
	MessageSize int `json:"message_size,omitzero"`
}

// Bytes is the memory that the message and its value take.
func (p Payload) Bytes() int { return p.Size + p.MessageSize }

// DueAt is when the call next changes by itself, or zero once it has ended.
func (inv *Invocation) DueAt() time.Time {
	switch {
	case inv.Ended():
		return time.Time{}
	case Passed(inv.Until, inv.Deadline):
		return inv.Until
	}
	return inv.Deadline
}

// PayloadIDs returns the ids of the bodies that the call refers to.
func (inv *Invocation) PayloadIDs() []string {
	var ids []string
	for _, p := range [...]Payload{inv.Input, inv.Output} {
		if p.ID != "" {
			ids = append(ids, p.ID)
		}
	}
	for seq := 0; seq <= inv.Detail.Events && !inv.Detail.PayloadsExpired; seq++ {
		if seq > 0 || (inv.Detail.Format1 != nil && inv.Detail.Spoken) {
			ids = append(ids, inv.EventID(seq))
		}
	}
	return ids
}

// PayloadBytes returns the size of those bodies.
func (inv *Invocation) PayloadBytes() int {
	return inv.Input.Bytes() + inv.Output.Bytes() + inv.Detail.EventBytes
}

// HistoryQuery selects the invocations made to any of Targets or by any of Callers.
type HistoryQuery struct {
	Targets  []string
	Callers  []string
	Statuses []api.Status
	Before   string // an id; "" starts at the newest
	Limit    int
}

// Idempotency ties a caller's key to the call that first used it.
type Idempotency struct {
	Key          string `json:"key"` // a hash of the target, the caller and the caller's key
	Target       string `json:"target"`
	InvocationID string `json:"invocation_id"`
}

// IdempotencyKeys is keyed by Idempotency.Key.
var IdempotencyKeys = scopedTable("idempotency_keys",
	func(i Idempotency) string { return i.Key },
	func(i Idempotency) Scope { return Inbox(i.Target) })

// Refusals remembers one caller's latest refused calls to one target, so that
// repeats share a record and cannot fill the disk.
type Refusals struct {
	Target string    `json:"target"`
	Caller string    `json:"caller"`
	Since  time.Time `json:"since"`
	Recent []Refusal `json:"recent"`
}

// Refusal identifies one recorded refusal.
type Refusal struct {
	InvocationID string   `json:"invocation_id"`
	Code         api.Code `json:"code"`
	CapabilityID string   `json:"capability_id"`
	InputSHA256  []byte   `json:"input_sha256"`
}

// RecentRefusals is keyed by Pair(target, caller).
var RecentRefusals = scopedTable("recent_refusals",
	func(r Refusals) string { return Pair(r.Target, r.Caller) },
	func(r Refusals) Scope { return Inbox(r.Target) })

// Recall is a gateway's task that the relay has yet to cancel.
type Recall struct {
	InvocationID string `json:"invocation_id"`
	Target       string `json:"target"`
}

// Recalls is keyed by invocation.
var Recalls = scopedTable("recalls",
	func(r Recall) string { return r.InvocationID },
	func(r Recall) Scope { return Inbox(r.Target) })
