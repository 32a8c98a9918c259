package store

import "time"

// Identity is an agent's own Ed25519 key. A retired one stays, so that its token id is never reused.
type Identity struct {
	TokenID       string    `json:"token_id"`
	AgentID       string    `json:"agent_id"`
	DID           string    `json:"did"`
	RegisteredBy  string    `json:"registered_by"` // a user, who may hold the private key
	Slot          string    `json:"slot,omitempty"`
	AcceptUnbound bool      `json:"accept_unbound,omitzero"`
	ContactURI    string    `json:"contact_uri,omitempty"`
	CreatedAt     time.Time `json:"created_at"`
	RetiredAt     time.Time `json:"retired_at,omitzero"`
	Maker         Maker     `json:"maker,omitzero"`
}

// Current reports whether the identity exists and has not been retired.
func (i Identity) Current() bool { return i.TokenID != "" && i.RetiredAt.IsZero() }

// Identities is keyed by token id. Only PastIdentities, by agent, holds retired ones.
var (
	Identities        = authorityTable("identities", func(i Identity) string { return i.TokenID })
	IdentitiesByAgent = Identities.unique("agent_id", func(i Identity) string { return when(i.Current(), i.AgentID) })
	IdentitiesByDID   = Identities.unique("did", func(i Identity) string { return when(i.Current(), i.DID) })
	PastIdentities    = Identities.index("past_agent_id", func(i Identity) string { return when(!i.Current(), i.AgentID) })
)

// Subagent lets another key sign envelopes for an identity. It stays when it ends, or the
// parent's signature, which never expires, would be good again.
type Subagent struct {
	ID         string    `json:"id"`
	TokenID    string    `json:"token_id"`
	DelegateID string    `json:"delegate_id"`
	DID        string    `json:"did"`
	SignedAt   int64     `json:"signed_at"` // as in the parent's record
	TaskTypes  []string  `json:"task_types"`
	ExpiresAt  time.Time `json:"expires_at"`
	RevokedAt  time.Time `json:"revoked_at,omitzero"`
}

// Subagents and their indexes. SubagentsByKey takes Pair(token id, did).
var (
	Subagents        = authorityTable("subagents", func(s Subagent) string { return s.ID })
	SubagentsByToken = Subagents.index("token_id", func(s Subagent) string { return s.TokenID })
	SubagentsByKey   = Subagents.unique("signer", func(s Subagent) string { return Pair(s.TokenID, s.DID) })
)

// Nonce is something that one agent accepts only once: a HOLA line's nonce, a message id or a login.
type Nonce struct {
	Key       string    `json:"key"` // a hash of the agent, the use and the value
	AgentID   string    `json:"agent_id"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Nonces and their index.
var (
	Nonces = scopedTable("nonces",
		func(n Nonce) string { return n.Key },
		func(n Nonce) Scope { return Inbox(n.AgentID) })
	NoncesByExpiry = Nonces.byTime("expires_at", func(n Nonce) time.Time { return n.ExpiresAt })
)
