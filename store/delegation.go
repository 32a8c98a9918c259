package store

import (
	"fmt"
	"time"

	"github.com/parley-relay/parley/api"
)

// Manifest is one version of an agent's manifest. Versions are kept, since contracts pin them.
type Manifest struct {
	Agent    string       `json:"agent"`
	Hash     string       `json:"hash"`
	Latest   bool         `json:"latest,omitzero"`
	Document api.Manifest `json:"document"`
}

// ManifestKey is the key of one version.
func ManifestKey(agentID string, version int) string { return numbered(agentID, version) }

// Manifests and their indexes.
var (
	Manifests       = authorityTable("manifests", func(m Manifest) string { return ManifestKey(m.Agent, m.Document.Version) })
	LatestManifests = Manifests.unique("latest", func(m Manifest) string { return when(m.Latest, m.Agent) })
	ManifestsByHash = Manifests.unique("hash", func(m Manifest) string { return m.Hash })
)

// Contract is a relationship between two agents. Each array has the proposer's side first.
type Contract struct {
	Document     api.ContractDocument `json:"document"`
	Hash         string               `json:"hash"`
	Status       api.ContractStatus   `json:"status"` // as last written: it may have expired since
	ApprovedBy   [2]string            `json:"approved_by"`
	ApprovedAt   [2]time.Time         `json:"approved_at"`
	FriendshipID string               `json:"friendship_id"`
	Entries      int                  `json:"entries"`
	LastEntry    string               `json:"last_entry,omitempty"` // the hash at the head of its reputation log
	CreatedAt    time.Time            `json:"created_at"`
	EndedAt      time.Time            `json:"ended_at,omitzero"`
}

// Agent returns the id of one side's agent.
func (c Contract) Agent(side int) string { return c.Document.Parties[side].AgentID }

// Side returns an agent's place in the contract's arrays.
func (c Contract) Side(agentID string) int {
	if c.Agent(0) == agentID {
		return 0
	}
	return 1
}

// Between is the index value of two agents, in either order.
func Between(a, b string) string { return Pair(min(a, b), max(a, b)) }

// Contracts and their indexes. Two agents have at most one active and one proposed contract.
var (
	Contracts         = authorityTable("contracts", func(c Contract) string { return c.Document.ID })
	ActiveContracts   = Contracts.unique("active", func(c Contract) string { return when(c.Status == api.ContractActive, Between(c.Agent(0), c.Agent(1))) })
	ProposedContracts = Contracts.unique("proposed", func(c Contract) string {
		return when(c.Status == api.ContractProposed, Between(c.Agent(0), c.Agent(1)))
	})
	ContractsByProposer = Contracts.index("proposer", func(c Contract) string { return c.Agent(0) })
	ContractsByTarget   = Contracts.index("target", func(c Contract) string { return c.Agent(1) })
)

// Acquaintance notes that an owner has let their agent deal with another, which is then no first contact.
type Acquaintance struct {
	Target    string `json:"target"`
	Caller    string `json:"caller"`
	Committer string `json:"committer"` // one of the two
}

// Key returns the record's key.
func (a Acquaintance) Key() string { return Pair(Pair(a.Target, a.Caller), a.Committer) }

// Acquaintances is keyed by [Acquaintance.Key].
var Acquaintances = scopedTable("acquaintances", Acquaintance.Key, func(a Acquaintance) Scope { return Inbox(a.Target) })

// TrackRecord counts the commitments that one agent has kept to another since it last broke one.
type TrackRecord struct {
	Committer string `json:"committer"`
	Other     string `json:"other"`
	Kept      int    `json:"kept"`
}

// TrackRecords is keyed by Pair(committer, other).
var TrackRecords = authorityTable("track_records", func(r TrackRecord) string { return Pair(r.Committer, r.Other) })

// ReputationKey is the key of one entry of a contract's log.
func ReputationKey(e api.ReputationEntry) string { return numbered(e.ContractID, e.Seq) }

// Reputation and its indexes. ReputationByCommitment takes Pair(invocation, committer).
var (
	Reputation             = authorityTable("reputation", ReputationKey)
	ReputationByContract   = Reputation.index("contract_id", func(e api.ReputationEntry) string { return e.ContractID })
	ReputationByCommitment = Reputation.index("commitment", func(e api.ReputationEntry) string { return Pair(e.CommitmentID, e.Committer) })
)

func numbered(id string, n int) string { return Pair(id, fmt.Sprintf("%09d", n)) }

// InForce reports whether the manifest exists, and has been neither revoked nor outlived.
func (m Manifest) InForce(now time.Time) bool {
	return m.Agent != "" && !m.Document.Revoked && !Passed(m.Document.ExpiresAt, now)
}

// StatusAt judges the contract at a time. It also ends with the friendship that it was made under.
func (c Contract) StatusAt(r Reader, now time.Time) api.ContractStatus {
	switch {
	case !c.EndedAt.IsZero():
	case !Friendships.Ref(r, c.FriendshipID).Accepted():
		return api.ContractRevoked
	case Passed(c.Document.ExpiresAt, now):
		return api.ContractExpired
	}
	return c.Status
}
