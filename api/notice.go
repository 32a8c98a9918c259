package api

import "time"

// NoticeKind says what a notice is about.
type NoticeKind string

// The kinds of notice. The first five also go to the webhooks of the agent's owners.
const (
	ApprovalWaiting    NoticeKind = "approval_waiting"
	FriendshipProposal NoticeKind = "friendship_proposed"
	AccessRequested    NoticeKind = "access_requested"
	ContractProposal   NoticeKind = "contract_proposed"
	ShareAccepted      NoticeKind = "share_accepted"
	AccessGranted      NoticeKind = "access_granted"
	AccessDenied       NoticeKind = "access_denied"
	InvocationExpired  NoticeKind = "invocation_expired"
)

// The kinds of event that only a webhook gets.
const (
	CallWaiting NoticeKind = "call_waiting" // to a wake URL
	WebhookTest NoticeKind = "test"
)

// Notice is news for an agent.
type Notice struct {
	ID           string     `json:"id"`
	Kind         NoticeKind `json:"kind"`
	ResourceID   string     `json:"resource_id"` // the approval, friendship, request, contract, share or call
	InvocationID string     `json:"invocation_id,omitempty"`
	CreatedAt    time.Time  `json:"created_at"`
}

// NoticeQuery collects an agent's notices.
type NoticeQuery struct {
	Agent    string `query:"agent_id"` // implied by an agent credential
	Limit    int    `query:"limit"`
	WaitSecs int    `query:"wait"`
}

// Wait is how long the relay holds the request while there are no notices.
func (q NoticeQuery) Wait() time.Duration { return Seconds(q.WaitSecs, MaxInboxWait) }

// WebhookRequest sets an owner's webhook, or an agent's wake URL.
type WebhookRequest struct {
	URL    string `json:"url"`
	Bearer string `json:"bearer,omitempty"` // write-only; sent as the Authorization header
}

// Webhook is an owner's webhook, or an agent's wake URL.
type Webhook struct {
	URL         string     `json:"url"`
	HasBearer   bool       `json:"has_bearer"`
	Secret      string     `json:"secret,omitempty"` // verifies its signatures; shown only when it is set
	CreatedAt   time.Time  `json:"created_at"`
	LastTriedAt *time.Time `json:"last_tried_at"`
	LastError   *string    `json:"last_error"`
}

// WebhookEvent is the body of a webhook. It holds nothing that any user wrote.
type WebhookEvent struct {
	Kind       NoticeKind `json:"kind"`
	Text       string     `json:"text"` // fixed for each kind
	URL        string     `json:"url"`  // the relay's
	AgentID    string     `json:"agent_id,omitempty"`
	ResourceID string     `json:"resource_id,omitempty"`
	CreatedAt  time.Time  `json:"created_at"`
}
