package api

import (
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"time"
)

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
	Profiles   []string      `json:"profiles,omitempty"` // message formats that it speaks, besides pan.json.v1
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

// ManifestQuery selects a version of a manifest.
type ManifestQuery struct {
	Version int `query:"version"` // the latest if zero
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

// UnmarshalJSON refuses a constraint that is unknown, repeated or blank, which would otherwise pass as none.
func (c *ContractConstraints) UnmarshalJSON(data []byte) error {
	type fields ContractConstraints
	if err := jsonv2.Unmarshal(data, (*fields)(c), jsonv2.RejectUnknownMembers(true)); err != nil {
		return err
	}
	var given map[string]jsontext.Value
	if err := jsonv2.Unmarshal(data, &given); err != nil {
		return err
	}
	for name, value := range given {
		if value.Kind() == 'n' || (name == "channels" && len(c.Channels) == 0) {
			return Errorf(InvalidRequest, "has no value for %s; give it one, or leave it out for no such limit", name)
		}
	}
	return nil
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

// Contract is a contract as either party sees it.
type Contract struct {
	ID          string           `json:"id"`
	Status      ContractStatus   `json:"status"`
	Hash        string           `json:"hash"` // of Document: what each principal approves
	Purpose     string           `json:"purpose"`
	Profile     string           `json:"profile"`
	Proposer    ContractSide     `json:"proposer"`
	Target      ContractSide     `json:"target"`
	Terms       []string         `json:"terms"`       // in plain words
	Differences []Difference     `json:"differences"` // between the two manifests
	Document    ContractDocument `json:"document"`
	CreatedAt   time.Time        `json:"created_at"`
	EndedAt     *time.Time       `json:"ended_at"`
}

// AwaitsMe reports whether the reader has yet to approve the contract.
func (c Contract) AwaitsMe() bool {
	return c.Status == ContractProposed && ((c.Proposer.IsMine && c.Proposer.ApprovedAt == nil) || (c.Target.IsMine && c.Target.ApprovedAt == nil))
}

// ContractSide is one party to a contract.
type ContractSide struct {
	AgentSummary
	IsMine     bool       `json:"is_mine"`
	Manifest   Manifest   `json:"manifest"` // as the contract pinned it
	ApprovedAt *time.Time `json:"approved_at"`
	Kept       int        `json:"kept"` // commitments to the other, since it last broke one
}

// Difference is one point on which two manifests disagree, in plain words.
type Difference struct {
	Topic    string `json:"topic"`
	Proposer string `json:"proposer"`
	Target   string `json:"target"`
}

// ContractApproval names the exact contract that a principal has read.
type ContractApproval struct {
	Hash string `json:"hash"`
}

// Outcome is what became of a commitment.
type Outcome string

// The other party reports Kept or Broken. The committer reports the other two.
const (
	Kept      Outcome = "kept"
	Broken    Outcome = "broken"
	CalledOff Outcome = "cancelled" // with the notice that the contract asks for
	Disputed  Outcome = "disputed"  // answers Broken
)

// OutcomeReport adds to a contract's reputation log.
type OutcomeReport struct {
	CommitmentID string  `json:"commitment_id"` // the call that carried it
	Outcome      Outcome `json:"outcome"`
	By           string  `json:"agent_id,omitempty"` // the reporter's agent; needed only if it owns both
}

// ReputationEntry is one link of a contract's signed log.
type ReputationEntry struct {
	Type         string    `json:"type"`
	ContractID   string    `json:"contract_id"`
	Seq          int       `json:"seq"`
	Prev         *string   `json:"prev"` // the hash of the entry before
	CommitmentID string    `json:"commitment_id"`
	Committer    string    `json:"committer"`
	Outcome      Outcome   `json:"outcome"`
	ReportedBy   string    `json:"reported_by"`
	At           time.Time `json:"at"`
	Sig          string    `json:"sig,omitempty"`
}
