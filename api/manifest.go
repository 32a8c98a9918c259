package api

import "time"

// The types of signed documents.
const (
	ManifestType   = "pan.manifest.v1"
	ContractType   = "pan.contract.v1"
	ReputationType = "pan.reputation.v1"
)

// Mandate is the part of a manifest that its owner writes: what the agent may do alone.
type Mandate struct {
	Scopes     []string      `json:"scopes"` // "resource:level"; rw includes read, and never beats all
	Limits     MandateLimits `json:"limits"`
	Escalation []string      `json:"escalation"` // categories that need the owner, and "first_contact"
	Ramp       []RampStep    `json:"ramp,omitempty"`
	ExpiresAt  time.Time     `json:"expires_at,omitzero"`
	Revoked    bool          `json:"revoked,omitzero"`
}

// MandateLimits bound firm commitments. Nil is no limit.
type MandateLimits struct {
	MaxMeetingMinutes *int   `json:"max_meeting_minutes,omitzero"`
	MaxCommit         *USD   `json:"max_commit_usd,omitzero"`
	QuietHours        *Hours `json:"quiet_hours,omitzero"`
}

// Hours run from Start up to End on the clocks of a time zone, and may cross midnight.
type Hours struct {
	Zone  string `json:"tz"`
	Start string `json:"start"` // "21:00"
	End   string `json:"end"`
}

// RampStep gives the share of the numeric limits that applies once so many commitments have been kept.
type RampStep struct {
	Kept    int `json:"kept"`
	Percent int `json:"percent"`
}

// Manifest is one signed version of an agent's mandate.
type Manifest struct {
	Type        string `json:"type"`
	PrincipalID string `json:"principal_id"`
	AgentID     string `json:"agent_id"`
	Mandate
	Version  int       `json:"version"`
	Prev     *string   `json:"prev"` // the hash of the version before
	SignedAt time.Time `json:"signed_at"`
	Sig      string    `json:"sig,omitempty"`
}

// ContractStatus is the state of a contract.
type ContractStatus string

// The states of a contract.
const (
	ContractProposed ContractStatus = "proposed"
	ContractActive   ContractStatus = "active"
	ContractRejected ContractStatus = "rejected"
	ContractRevoked  ContractStatus = "revoked"
	ContractExpired  ContractStatus = "expired"
)

// ContractConstraints bind both parties.
type ContractConstraints struct {
	Hours               *Hours   `json:"hours,omitzero"` // when meetings may be
	Channels            []string `json:"channels,omitempty"`
	MaxMeetingMinutes   *int     `json:"max_meeting_minutes,omitzero"`
	CancelNoticeMinutes int      `json:"cancel_notice_minutes,omitzero"`
}

// ContractRequest proposes a contract between two friends.
type ContractRequest struct {
	Proposer    string              `json:"proposer_agent_id,omitempty"` // implied by an agent credential
	Target      string              `json:"target_agent_id"`
	Purpose     string              `json:"purpose"`
	Scopes      []string            `json:"scopes"`
	Constraints ContractConstraints `json:"constraints,omitzero"`
	Profiles    []string            `json:"profiles,omitempty"` // by preference
	ExpiresAt   time.Time           `json:"expires_at,omitzero"`
}

// ContractDocument is what both principals approve. The proposer is the first party.
type ContractDocument struct {
	Type        string              `json:"type"`
	ID          string              `json:"id"`
	Parties     []Party             `json:"parties"`
	Purpose     string              `json:"purpose"`
	Scopes      []string            `json:"scopes"`
	Constraints ContractConstraints `json:"constraints"`
	Profile     string              `json:"profile"`
	ExpiresAt   time.Time           `json:"expires_at,omitzero"`
	Sig         string              `json:"sig,omitempty"` // the relay's, once both have approved
}

// Party is one side of a contract, with the manifest that the other side saw.
type Party struct {
	PrincipalID  string `json:"principal_id"`
	AgentID      string `json:"agent_id"`
	ManifestHash string `json:"manifest_hash"`
}
