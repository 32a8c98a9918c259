package api

import "time"

// AuditEvent is one entry of the audit trail.
type AuditEvent struct {
	ID           string            `json:"id"`
	CreatedAt    time.Time         `json:"created_at"`
	ActorUserID  *string           `json:"actor_user_id"`
	ActorAgentID *string           `json:"actor_agent_id"`
	AccountID    *string           `json:"account_id"`
	Action       string            `json:"action"`
	ResourceType string            `json:"resource_type"`
	ResourceID   *string           `json:"resource_id"`
	TargetID     *string           `json:"target_id"`
	Summary      string            `json:"summary"`
	Metadata     map[string]string `json:"metadata"`
}

// AuditFilter selects entries of the audit trail.
type AuditFilter struct {
	ResourceType string `query:"resource_type"`
	Action       string `query:"action"`
	Page
}

// AuditPage is a page of the audit trail, newest first.
type AuditPage struct {
	Events     []AuditEvent `json:"events"`
	NextCursor string       `json:"next_cursor,omitempty"`
}
