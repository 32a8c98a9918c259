package store

import (
	"time"

	"github.com/parley-relay/parley/api"
)

// Approval is a decision about one call that waits for an owner, or that one has made.
// With a Petition it is a decision for a chapter's leaders, and concerns no call.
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
	Petition     *Petition          `json:"petition,omitzero"`
}

// Petition is what a member or a stranger asks of a chapter's leaders.
type Petition struct {
	From      string         `json:"from"`              // a member's id or, for an admission, Pair(agent id, did:key)
	Subject   string         `json:"subject,omitempty"` // the id of the intent or the response
	Applicant *ChapterMember `json:"applicant,omitzero"`
	LapsesAt  time.Time      `json:"lapses_at"`
}

func (a Approval) scope() Scope {
	if a.Petition != nil {
		return Chapter
	}
	return Inbox(a.Target)
}

func (a Approval) petition() Petition { return api.OrZero(a.Petition) }

// Approvals and their indexes. ApprovalsByStatus takes Pair(account, status).
var (
	Approvals               = scopedTable("approvals", func(a Approval) string { return a.ID }, Approval.scope)
	ApprovalsByStatus       = Approvals.index("status", func(a Approval) string { return Pair(a.AccountID, string(a.Status)) })
	ApprovalsByInvocation   = Approvals.index("invocation_id", func(a Approval) string { return a.InvocationID })
	PendingPetitions        = Approvals.index("petitioner", func(a Approval) string { return when(a.Status == api.ApprovalPending, a.petition().From) })
	PendingPetitionsByLapse = Approvals.index("lapses_at", func(a Approval) string {
		return when(a.Petition != nil && a.Status == api.ApprovalPending, SortableTime(a.petition().LapsesAt))
	})
	DecidedPetitions = Approvals.index("petition_decided_at", func(a Approval) string {
		return when(a.Petition != nil && a.Status != api.ApprovalPending, SortableTime(a.DecidedAt))
	})
)
