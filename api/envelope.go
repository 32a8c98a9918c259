package api

import (
	"encoding/json"
	"time"
)

// IdentityDomain is signed, with a newline and then "AGENT_ID DID", to prove possession of an identity's key.
const IdentityDomain = "parley.identity.v1"

// Identity is an agent's own public key, under the names that others know it by.
type Identity struct {
	TokenID       string    `json:"token_id"` // twelve letters; it never passes to another key
	DID           string    `json:"did"`
	AgentID       string    `json:"agent_id"`
	Agent         string    `json:"agent"` // account/slug
	Active        bool      `json:"active"`
	Slot          *string   `json:"slot"`
	AcceptUnbound bool      `json:"accept_unbound"`
	ContactURI    *string   `json:"contact_uri"`
	CreatedAt     time.Time `json:"created_at"`
}

// IdentityRequest registers a key.
type IdentityRequest struct {
	DID     string `json:"did"`
	Proof   string `json:"proof"`            // see IdentityDomain; base64url
	Replace bool   `json:"replace,omitzero"` // retire the agent's present identity
}

// IdentityEdit changes the fields that are set.
type IdentityEdit struct {
	Slot          *string `json:"slot,omitzero"`           // a shared name of twelve letters that the agent also answers to
	AcceptUnbound *bool   `json:"accept_unbound,omitzero"` // trust an envelope with no binding, whoever brings it
	ContactURI    *string `json:"contact_uri,omitzero"`
}

// DelegationRequest lets a subagent sign for an identity. Its first four fields are IdentyClaw's record.
type DelegationRequest struct {
	DelegateID string   `json:"delegate_id"`
	PublicKey  string   `json:"public_key"` // the subagent's, in base64url
	SignedAt   int64    `json:"unix_timestamp"`
	Signature  string   `json:"signature"`
	TaskTypes  []string `json:"task_types,omitempty"` // TASK_REQUEST if empty
	ExpiresIn  int      `json:"expires_in,omitzero"`  // seconds; a day if zero
}

// Delegation is a subagent's right to sign for an identity.
type Delegation struct {
	ID         string      `json:"id"`
	TokenID    string      `json:"token_id"`
	DelegateID string      `json:"delegate_id"`
	DID        string      `json:"did"` // the subagent's key
	TaskTypes  []string    `json:"task_types"`
	Status     GrantStatus `json:"status"`
	ExpiresAt  time.Time   `json:"expires_at"`
	RevokedAt  *time.Time  `json:"revoked_at"`
}

// EnvelopeVerdict is what the relay found of the signed envelope that a call carried.
// Its names are IdentyClaw's. An untrusted one has only a step and a reason.
type EnvelopeVerdict struct {
	Trusted bool   `json:"trusted"`
	Step    string `json:"step,omitempty"`
	Reason  string `json:"reason,omitempty"`

	PeerTokenID  string `json:"peerTokenId,omitempty"`
	PeerAgent    string `json:"peerAgent,omitempty"` // account/slug, if the receiver can see that agent
	DelegateID   string `json:"delegateId,omitempty"`
	MessageID    string `json:"messageId,omitempty"`
	TaskType     string `json:"taskType,omitempty"`
	PayloadBound *bool  `json:"payloadBound,omitzero"`

	// Field names the member of the input that held the envelope. The other members are unsigned.
	Field string `json:"field,omitempty"`
	// Detached is the envelope that came beside the input. The whole input is its task's payload.
	Detached json.RawMessage `json:"detached,omitzero"`
}

// EnvelopeCheckRequest has the relay run the receiver's gate on a message that came some other way.
type EnvelopeCheckRequest struct {
	Message      string `json:"message"`
	Agent        string `json:"agent_id,omitempty"` // the receiver; implied by an agent credential
	AllowUnbound bool   `json:"allow_unbound,omitzero"`
}

// EnvelopeCheck is a verdict and, if that is to trust it, the task's payload.
type EnvelopeCheck struct {
	OK bool `json:"ok"`
	EnvelopeVerdict
	TaskPayload json.RawMessage `json:"taskPayload,omitzero"`
}
