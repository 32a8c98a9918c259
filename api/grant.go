package api

import "time"

// FriendshipStatus is the state of a friendship.
type FriendshipStatus string

// An accepted friendship that is ended becomes cancelled, with EndedAt set.
const (
	FriendshipProposed  FriendshipStatus = "proposed"
	FriendshipAccepted  FriendshipStatus = "accepted"
	FriendshipRejected  FriendshipStatus = "rejected"
	FriendshipCancelled FriendshipStatus = "cancelled"
	FriendshipCountered FriendshipStatus = "countered"
)

// Friendship lets two agents see each other and exchange grants.
type Friendship struct {
	ID              string           `json:"id"`
	Status          FriendshipStatus `json:"status"`
	Proposer        AgentSummary     `json:"proposer"`
	Target          AgentSummary     `json:"target"`
	ProposerMessage *string          `json:"proposer_message"`
	ResponseMessage *string          `json:"response_message"`
	CounterOfID     *string          `json:"counter_of_id"`
	CreatedAt       time.Time        `json:"created_at"`
	UpdatedAt       time.Time        `json:"updated_at"`
	DecidedAt       *time.Time       `json:"decided_at"`
	EndedAt         *time.Time       `json:"ended_at"`
	IProposed       bool             `json:"i_proposed"`
	IReceived       bool             `json:"i_received"`
}

// FriendshipRequest proposes a friendship. An agent credential implies the proposer.
type FriendshipRequest struct {
	Proposer string `json:"proposer_agent_id,omitempty"`
	Target   string `json:"target_agent_id"`
	Message  string `json:"proposer_message,omitempty"`
}

// FriendshipReply goes with an answer to a proposal.
type FriendshipReply struct {
	Message        string `json:"response_message,omitempty"`
	CounterMessage string `json:"proposer_message,omitempty"` // opens the counter-proposal
}

// GrantStatus is the state of a grant.
type GrantStatus string

// The states of a grant.
const (
	GrantStatusActive  GrantStatus = "active"
	GrantStatusRevoked GrantStatus = "revoked"
	GrantStatusExpired GrantStatus = "expired"
)

// Grant lets the grantee call one capability of the granter.
type Grant struct {
	ID                   string       `json:"id"`
	Status               GrantStatus  `json:"status"`
	Granter              AgentSummary `json:"granter"`
	Grantee              AgentSummary `json:"grantee"`
	CapabilityID         string       `json:"capability_id"`
	CapabilityName       string       `json:"capability_name"`
	CapabilityVisibility Visibility   `json:"capability_visibility"`
	Purpose              *string      `json:"purpose"`
	GrantedAt            time.Time    `json:"granted_at"`
	ExpiresAt            *time.Time   `json:"expires_at"`
	RevokedAt            *time.Time   `json:"revoked_at"`
	RevokeReason         *string      `json:"revoke_reason"`
	IGranted             bool         `json:"i_granted"`
	IReceived            bool         `json:"i_received"`
	CardURL              string       `json:"card_url,omitempty"`     // an A2A card that needs no credential, while the grant lasts
	HeldBecause          []string     `json:"held_because,omitempty"` // why each call waits for approval, in sentences
	Limits
}

// Terms returns the grant's conditions.
func (g Grant) Terms() Terms { return Terms{OrZero(g.Purpose), OrZero(g.ExpiresAt), g.Limits} }

// GrantRequest issues a grant.
type GrantRequest struct {
	Granter    string `json:"granter_agent_id"`
	Grantee    string `json:"grantee_agent_id"`
	Capability string `json:"capability_id"` // id or name
	Terms

	UpstreamAuth *UpstreamAuth `json:"upstream_auth,omitzero"` // for this grant's calls, in place of the agent's
}

// RevokeRequest ends a grant.
type RevokeRequest struct {
	Reason string `json:"reason,omitempty" help:"Why. The grantee sees it."`
}

// Stage is how far an agent has come towards calling a capability.
type Stage string

// The stages, in order.
const (
	Strangers          Stage = "strangers"
	AwaitingFriendship Stage = "waiting_for_friendship"
	AwaitingGrant      Stage = "waiting_for_grant"
	Granted            Stage = "granted"
)

// AccessQuery asks whether From may call a capability of Agent.
type AccessQuery struct {
	From       string `query:"from"` // implied by an agent credential
	Agent      string `query:"agent"`
	Capability string `query:"capability"`
	While      Stage  `query:"while"` // with WaitSecs, hold the answer while this is the stage
	WaitSecs   int    `query:"wait"`
}

// Access answers an AccessQuery.
type Access struct {
	Stage      Stage        `json:"stage"`
	Caller     AgentSummary `json:"caller"`
	Target     AgentSummary `json:"target"`
	Listed     bool         `json:"capability_listed"` // if not, it is private or does not exist
	Public     bool         `json:"public,omitzero"`   // the caller has no grant, and some public quota left
	Friendship *Friendship  `json:"friendship"`
	Grant      *Grant       `json:"grant"`
}
