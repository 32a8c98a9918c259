package api

import "time"

// Reach is how much a connection may do.
type Reach string

// The reaches, from narrowest to widest.
const (
	AgentReach   Reach = "agent"   // an agent credential
	AccountReach Reach = "account" // an owner credential, confined to its agent's account
	UserReach    Reach = "user"    // all that its user can do
)

// Connection is an application or a machine that an owner has let in.
type Connection struct {
	ID         string        `json:"id"`
	Kind       string        `json:"kind"` // "oauth" or "device"
	Name       string        `json:"name"` // as the client gave it
	Origin     string        `json:"origin"`
	Reach      Reach         `json:"reach"`
	Agent      *AgentSummary `json:"agent"`
	Resource   *string       `json:"resource"` // the one URL at which it works, if there is one
	ApprovedBy string        `json:"approved_by"`
	CreatedAt  time.Time     `json:"created_at"`
	LastUsedAt *time.Time    `json:"last_used_at"`
	ExpiresAt  time.Time     `json:"expires_at"` // unless it is refreshed first
}
