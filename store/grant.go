package store

import (
	"time"

	"github.com/parley-relay/parley/api"
)

// Friendship joins two agents. An accepted one counts both ways.
type Friendship struct {
	ID        string               `json:"id"`
	Proposer  string               `json:"proposer"`
	Target    string               `json:"target"`
	Status    api.FriendshipStatus `json:"status"`
	Message   string               `json:"message,omitempty"`
	Response  string               `json:"response,omitempty"`
	CounterOf string               `json:"counter_of,omitempty"`
	CreatedAt time.Time            `json:"created_at"`
	UpdatedAt time.Time            `json:"updated_at"`
	DecidedAt time.Time            `json:"decided_at,omitzero"`
	EndedAt   time.Time            `json:"ended_at,omitzero"`
}

// Live reports whether the friendship is proposed or accepted.
func (f Friendship) Live() bool {
	return f.Status == api.FriendshipProposed || f.Status == api.FriendshipAccepted
}

// Accepted reports whether the two are friends.
func (f Friendship) Accepted() bool { return f.Status == api.FriendshipAccepted }

func (f Friendship) writtenStatus() string { return string(f.Status) }

// FriendshipsBetween returns the live friendships of two agents: at most one each way.
func FriendshipsBetween(r Reader, a, b string) []Friendship {
	return append(LiveFriendships.All(r, Pair(a, b)), LiveFriendships.All(r, Pair(b, a))...)
}

// FriendshipsOf returns every friendship that the agent has been a party to.
func FriendshipsOf(r Reader, agentID string) []Friendship {
	return append(FriendshipsByProposer.All(r, agentID), FriendshipsByTarget.All(r, agentID)...)
}

// Friendships and their indexes. LiveFriendships takes Pair(proposer, target).
var (
	Friendships           = authorityTable("friendships", func(f Friendship) string { return f.ID })
	LiveFriendships       = Friendships.unique("live_pair", func(f Friendship) string { return when(f.Live(), Pair(f.Proposer, f.Target)) })
	FriendshipsByProposer = Friendships.side("proposer", func(f Friendship) string { return f.Proposer }, Friendship.writtenStatus)
	FriendshipsByTarget   = Friendships.side("target", func(f Friendship) string { return f.Target }, Friendship.writtenStatus)
)

// Grant lets Grantee call one capability of Granter.
type Grant struct {
	ID           string    `json:"id"`
	Granter      string    `json:"granter"`
	Grantee      string    `json:"grantee"`
	CapabilityID string    `json:"capability_id"`
	FriendshipID string    `json:"friendship_id"`
	Purpose      string    `json:"purpose,omitempty"`
	GrantedAt    time.Time `json:"granted_at"`
	ExpiresAt    time.Time `json:"expires_at,omitzero"`
	RevokedAt    time.Time `json:"revoked_at,omitzero"`
	RevokeReason string    `json:"revoke_reason,omitempty"`
	Superseded   bool      `json:"superseded,omitzero"` // it had ended, and was granted anew
	Restored     bool      `json:"restored,omitzero"`   // it came back from a backup, and its owner has not confirmed it
	api.Limits
}

// Status judges the grant at a time: expiry is never written down.
func (g Grant) Status(now time.Time) api.GrantStatus {
	switch {
	case !g.RevokedAt.IsZero():
		return api.GrantStatusRevoked
	case Passed(g.ExpiresAt, now):
		return api.GrantStatusExpired
	}
	return api.GrantStatusActive
}

// writtenStatus is active for a grant that has only expired.
func (g Grant) writtenStatus() string { return string(g.Status(time.Time{})) }

// Grants and their indexes. LatestGrants takes Pair(capability, grantee).
var (
	Grants             = authorityTable("grants", func(g Grant) string { return g.ID })
	LatestGrants       = Grants.unique("latest", func(g Grant) string { return when(!g.Superseded, Pair(g.CapabilityID, g.Grantee)) })
	GrantsByGranter    = Grants.side("granter", func(g Grant) string { return g.Granter }, Grant.writtenStatus)
	GrantsByGrantee    = Grants.side("grantee", func(g Grant) string { return g.Grantee }, Grant.writtenStatus)
	GrantsByFriendship = Grants.index("friendship_id", func(g Grant) string { return g.FriendshipID })
)

// Tally counts the calls made under a grant that has limits, or by one caller of a public capability.
type Tally struct {
	Key    string    `json:"key"` // the grant, or Pair(capability, caller)
	Target string    `json:"target"`
	Period time.Time `json:"period,omitzero"` // the start of the period that Calls is for
	Calls  int       `json:"calls"`
	Open   int       `json:"open,omitzero"`
}

// Tallies is keyed by Tally.Key.
var Tallies = scopedTable("tallies", func(t Tally) string { return t.Key }, func(t Tally) Scope { return Inbox(t.Target) })

// GrantSecret is what the relay shows a gateway for the calls under one grant.
type GrantSecret struct {
	GrantID string `json:"grant_id"`
	Sealed  []byte `json:"sealed"`
	Origin  string `json:"origin"` // the only one that it goes to
}

// GrantSecrets is keyed by grant.
var GrantSecrets = authorityTable("grant_secrets", func(s GrantSecret) string { return s.GrantID })

// Restoration says that an account came back from a backup, and that no owner has confirmed it since.
type Restoration struct {
	AccountID  string    `json:"account_id"`
	BackupAt   time.Time `json:"backup_at"`
	RestoredAt time.Time `json:"restored_at"`
}

// Restorations is keyed by account.
var Restorations = authorityTable("restorations", func(r Restoration) string { return r.AccountID })

// Key returns the key under which the table holds a record.
func (t Table[T]) Key(record T) string { return t.kind.Key(record) }
