package api

import (
	"encoding/json"
	"time"
)

// ApprovalKind says what an approval would let through.
type ApprovalKind string

// A held call has not been delivered yet; a draft result has not been shown to the caller yet.
const (
	HeldCall    ApprovalKind = "call"
	DraftResult ApprovalKind = "result"
)

// What a chapter's leaders decide on.
const (
	Admission    ApprovalKind = "admission"
	HeldIntent   ApprovalKind = "intent"
	HeldResponse ApprovalKind = "call_response"
)

// Besides those of a commitment, these are the reasons for an approval.
const (
	ApprovalRequired   = "require_approval"
	UnclearConstraints = "unclear_constraints" // the grant's constraints restrict less than they seem to
	NeedsHuman         = string(HumanRequired)
)

// ApprovalStatus is the state of an approval.
type ApprovalStatus string

// An approval lapses if its call ends first.
const (
	ApprovalPending  ApprovalStatus = "pending"
	ApprovalApproved ApprovalStatus = "approved"
	ApprovalDenied   ApprovalStatus = "denied"
	ApprovalLapsed   ApprovalStatus = "lapsed"
)

// Approval is a decision that waits for an owner. It is bound to one input or one output.
type Approval struct {
	ID             string          `json:"id"`
	Kind           ApprovalKind    `json:"kind"`
	Status         ApprovalStatus  `json:"status"`
	InvocationID   string          `json:"invocation_id"`
	Caller         AgentSummary    `json:"caller"`
	Target         AgentSummary    `json:"target"`
	CapabilityName string          `json:"capability_name"`
	Reasons        []string        `json:"reasons"`      // codes
	Explanations   []string        `json:"explanations"` // the same, for a person
	Commitment     *Commitment     `json:"commitment"`   // what approving commits you to
	Input          json.RawMessage `json:"input"`
	Output         json.RawMessage `json:"output"`                      // of a draft
	Error          *string         `json:"error"`                       // of a draft that fails the call
	Shortened      bool            `json:"previews_shortened,omitzero"` // in lists: get the approval for its payloads
	CreatedAt      time.Time       `json:"created_at"`
	ExpiresAt      time.Time       `json:"expires_at"`
	DecidedAt      *time.Time      `json:"decided_at"`
	DecidedBy      *string         `json:"decided_by_user_id"`
}

// Decision goes with an approval or a denial.
type Decision struct {
	Reason string `json:"reason,omitempty"` // of a denial; the caller sees it
}
