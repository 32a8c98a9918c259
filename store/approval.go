package store

import (
	"time"

	"github.com/parley-relay/parley/api"
)

// Approval is a decision about one call that waits for an owner, or that one has made.
type Approval struct {
	ID           string             `json:"id"`
	Kind         api.ApprovalKind   `json:"kind"`
	Status       api.ApprovalStatus `json:"status"`
	InvocationID string             `json:"invocation_id"`
	Target       string             `json:"target"`
	Approver     string             `json:"approver"` // the agent whose owners decide
	AccountID    string             `json:"account_id"`
	Reasons      []string           `json:"reasons"`
	Explanations []string           `json:"explanations"`
	SHA256       []byte             `json:"sha256"`          // of the input or the output that is approved
	Error        string             `json:"error,omitempty"` // set if a draft fails the call
	CreatedAt    time.Time          `json:"created_at"`
	DecidedAt    time.Time          `json:"decided_at,omitzero"`
	DecidedBy    string             `json:"decided_by,omitempty"`
}

// Approvals and their indexes. ApprovalsByStatus takes Pair(account, status).
var (
	Approvals             = scopedTable("approvals", func(a Approval) string { return a.ID }, func(a Approval) Scope { return Inbox(a.Target) })
	ApprovalsByStatus     = Approvals.index("status", func(a Approval) string { return Pair(a.AccountID, string(a.Status)) })
	ApprovalsByInvocation = Approvals.index("invocation_id", func(a Approval) string { return a.InvocationID })
)
