package store

import (
	"time"

	"github.com/parley-relay/parley/api"
)

// Invocation is the state of one call, in the scope Inbox(Target). It is rewritten at
// each step, so it is small: bodies are payloads, and rare fields are in Detail. A copy
// shares its slices and pointers with a cache: replace such a field, never write through it.
type Invocation struct {
	ID           string     `json:"id"`
	Target       string     `json:"target"`
	Caller       string     `json:"caller"`
	CapabilityID string     `json:"capability_id"`
	GrantID      string     `json:"grant_id,omitempty"`
	Status       api.Status `json:"status"`
	Push         bool       `json:"push,omitzero"` // the relay delivers it, not a worker's claim
	Deliveries   int        `json:"deliveries,omitzero"`
	LeaseID      string     `json:"lease_id,omitempty"` // of the latest delivery
	LeaseSecs    int        `json:"lease_secs,omitzero"`
	LeaseUntil   time.Time  `json:"lease_until,omitzero"`
	CreatedAt    time.Time  `json:"created_at"`
	ClaimedAt    time.Time  `json:"claimed_at,omitzero"`
	EndedAt      time.Time  `json:"ended_at,omitzero"`
	Deadline     time.Time  `json:"deadline,omitzero"`
	Input        Payload    `json:"input,omitzero"`
	Output       Payload    `json:"output,omitzero"`
	Salt         []byte     `json:"salt"` // keeps the audit log's digests from being guessed
	Detail       Detail     `json:"detail,omitzero"`
}

// Detail holds what most calls never need. Engines store it as JSON, so it may grow freely.
type Detail struct {
	ErrorCode        api.Code             `json:"error_code,omitempty"`
	ErrorMessage     string               `json:"error_message,omitempty"`
	Cause            string               `json:"cause,omitempty"` // more of the error, for the serving side only
	WaitingFor       api.WaitingFor       `json:"waiting_for,omitempty"`
	ApprovalID       string               `json:"approval_id,omitempty"` // the latest
	ApprovedBy       string               `json:"approved_by,omitempty"` // a user
	Commitment       *api.Commitment      `json:"commitment,omitzero"`
	ResultCommitment *api.Commitment      `json:"result_commitment,omitzero"`
	Unreleased       bool                 `json:"unreleased,omitzero"`   // the caller's own owner has not let it go
	ReleasedBy       string               `json:"released_by,omitempty"` // that user, once they have
	Envelope         *api.EnvelopeVerdict `json:"envelope,omitzero"`
	Refused          bool                 `json:"refused,omitzero"` // it was never accepted
	IdempotencyKey   string               `json:"idempotency_key,omitempty"`
	ContextID        string               `json:"context_id,omitempty"`
	ParentID         string               `json:"parent_id,omitempty"`
	Hops             int                  `json:"hops,omitzero"`
	Traceparent      string               `json:"traceparent,omitempty"`
	TaskID           string               `json:"task_id,omitempty"` // the gateway's name for the call
	Retries          int                  `json:"retries,omitzero"`
	RetryAt          time.Time            `json:"retry_at,omitzero"`
	CallerDeadline   time.Time            `json:"caller_deadline,omitzero"` // from expires_in; no approval extends the call past it
	PayloadsExpired  bool                 `json:"payloads_expired,omitzero"`

	Story
	ChangedAt   time.Time `json:"changed_at,omitzero"`    // by its latest event
	Followed    bool      `json:"followed,omitzero"`      // its caller wants progress
	TaskContext string    `json:"task_context,omitempty"` // the gateway's, once it has asked a question
	TakenOver   bool      `json:"taken_over,omitzero"`    // the latest lease follows a task, and sends nothing
	Repeats     int       `json:"repeats,omitzero"`       // deliveries of this turn to the worker that had the one before
	Checkpoint  string    `json:"checkpoint,omitempty"`   // a worker's
	HasWebhooks bool      `json:"has_webhooks,omitzero"`
}

// Payload refers to a stored body. A refused call has only its size and hash.
type Payload struct {
	ID     string `json:"id,omitempty"`
	Size   int    `json:"size"`
	SHA256 []byte `json:"sha256"`
}

// Ready reports whether the call can be delivered now.
func (inv *Invocation) Ready() bool {
	return inv.Status == api.Pending && inv.Detail.RetryAt.IsZero() && inv.Detail.WaitingFor == ""
}

// DueAt is when the call next changes by itself, or zero once it is final.
func (inv *Invocation) DueAt() time.Time {
	if inv.Status.Final() {
		return time.Time{}
	}
	due := inv.Deadline
	for _, t := range [...]time.Time{inv.LeaseUntil, inv.Detail.RetryAt} {
		if Passed(t, due) {
			due = t
		}
	}
	return due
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
		if seq > 0 || inv.Detail.Spoken {
			ids = append(ids, inv.EventID(seq))
		}
	}
	return ids
}

// PayloadBytes returns the size of those bodies.
func (inv *Invocation) PayloadBytes() int {
	return inv.Input.Size + inv.Output.Size + inv.Detail.EventBytes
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
