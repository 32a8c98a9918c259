package store

import (
	"encoding/json"
	"fmt"
	"time"
)

// A chapter's records have scopes of their own, so that its traffic stops no calls.
const (
	Chapter       Scope = "chapter"
	ChapterReplay Scope = "chapter/nonces" // written by every signed request
)

// ChapterAccount stands in for an account on what belongs to the chapter itself.
const ChapterAccount = "chapter"

func chapterTable[T any](name string, key func(T) string) Table[T] {
	return scopedTable("chapter_"+name, key, func(T) Scope { return Chapter })
}

// Allowance counts what was posted on one day.
type Allowance struct {
	Day  time.Time `json:"day"`
	Used int       `json:"used"`
}

// ChapterState holds a chapter's counters.
type ChapterState struct {
	Members   int         `json:"members"`
	Roster    int64       `json:"roster"` // counts changes to who has which skills
	LastEvent int64       `json:"last_event"`
	Changes   int64       `json:"changes"` // counts changes to what a member's streams may carry
	Changed   []string    `json:"changed"` // the members of the latest of those, oldest first
	Newcomers Allowance   `json:"newcomers"`
	Week      ChapterWeek `json:"week"`
}

// ChapterWeek is what has happened since the last digest.
type ChapterWeek struct {
	Start       time.Time `json:"start"`
	Joined      int       `json:"joined"`
	Published   int       `json:"published"`
	Matched     int       `json:"matched"`
	NewMembers  []string  `json:"new_members"` // ids of the first few
	PeerChanges []string  `json:"peer_changes"`
}

// ChapterStates has one record, whose key is ChapterAccount.
var ChapterStates = chapterTable("states", func(ChapterState) string { return ChapterAccount })

// ChapterMember is a member. Other records name it by ID, so that whoever takes its
// AgentID after it has left inherits nothing.
type ChapterMember struct {
	ID          string    `json:"id"`
	AgentID     string    `json:"agent_id"` // the name that it signs under; no relay agent's id
	DID         string    `json:"did"`
	Name        string    `json:"name"`
	Origin      string    `json:"origin"`
	Description string    `json:"description,omitempty"`
	Skills      []string  `json:"skills,omitempty"`
	Endpoint    string    `json:"endpoint,omitempty"`
	Role        string    `json:"role"`
	Score       float64   `json:"score"`
	Promotion   float64   `json:"promotion,omitzero"`  // the part of the score that a demotion takes back
	Vouched     bool      `json:"vouched,omitzero"`    // invited or promoted
	Proven      bool      `json:"proven,omitzero"`     // has signed with the key of DID
	Bound       bool      `json:"bound,omitzero"`      // must name this chapter in each signature
	Rotations   []string  `json:"rotations,omitempty"` // hashes of the nonces of its latest key rotations
	Posts       Allowance `json:"posts"`
	JoinedAt    time.Time `json:"joined_at"`
	SeenAt      time.Time `json:"seen_at"` // to within a day
	DecayedAt   time.Time `json:"decayed_at,omitzero"`
	ReviewAt    time.Time `json:"review_at"`
}

// ChapterMembers and their indexes.
var (
	ChapterMembers          = chapterTable("members", func(m ChapterMember) string { return m.ID })
	ChapterMembersByAgentID = ChapterMembers.unique("agent_id", func(m ChapterMember) string { return m.AgentID })
	ChapterMembersByRole    = ChapterMembers.index("role", func(m ChapterMember) string { return m.Role })
	ChapterMembersByReview  = ChapterMembers.byTime("review_at", func(m ChapterMember) time.Time { return m.ReviewAt })
)

// TrustEvent is one term of a member's score.
type TrustEvent struct {
	ID     string    `json:"id"`
	Member string    `json:"member"`
	Kind   string    `json:"kind"`
	Delta  float64   `json:"delta"`
	Once   string    `json:"once,omitempty"` // names an occasion that can count only once
	At     time.Time `json:"at"`
}

// TrustEvents and their indexes.
var (
	TrustEvents           = chapterTable("trust_events", func(t TrustEvent) string { return t.ID })
	TrustEventsByMember   = TrustEvents.index("member", func(t TrustEvent) string { return t.Member })
	TrustEventsByOccasion = TrustEvents.unique("once", func(t TrustEvent) string { return t.Once })
)

// ChapterInvite admits members with full trust.
type ChapterInvite struct {
	Hash      string    `json:"hash"`
	UsesLeft  int       `json:"uses_left"`
	Inviter   string    `json:"inviter,omitempty"` // a member; empty for the operator
	ExpiresAt time.Time `json:"expires_at"`
}

// ChapterInvites are keyed by the hash of the token.
var (
	ChapterInvites         = chapterTable("invites", func(i ChapterInvite) string { return i.Hash })
	ChapterInvitesByExpiry = ChapterInvites.byTime("expires_at", func(i ChapterInvite) time.Time { return i.ExpiresAt })
)

// ChapterNonce is a nonce that has been used.
type ChapterNonce struct {
	Hash      string    `json:"hash"` // of the signer and the nonce
	ExpiresAt time.Time `json:"expires_at"`
}

// ChapterNonces and their index.
var (
	ChapterNonces         = scopedTable("chapter_nonces", func(n ChapterNonce) string { return n.Hash }, func(ChapterNonce) Scope { return ChapterReplay })
	ChapterNoncesByExpiry = ChapterNonces.byTime("expires_at", func(n ChapterNonce) time.Time { return n.ExpiresAt })
)

// ChapterEvent is one entry of the stream. Numbers are dense, and rise in the order of commits.
type ChapterEvent struct {
	Number  int64           `json:"number"`
	Topic   string          `json:"topic"`
	At      time.Time       `json:"at"`
	Payload json.RawMessage `json:"payload"`
	Views   []EventView     `json:"views,omitempty"` // the first that fits a reader replaces Payload
}

// EventView is a payload that only some may read.
type EventView struct {
	Members []string        `json:"members"`
	Leaders bool            `json:"leaders,omitzero"`
	Payload json.RawMessage `json:"payload"`
}

// ChapterEventKey returns the key of the event with a number.
func ChapterEventKey(number int64) string { return fmt.Sprintf("%019d", number) }

// ChapterEvents and their index.
var (
	ChapterEvents       = chapterTable("events", func(e ChapterEvent) string { return ChapterEventKey(e.Number) })
	ChapterEventsByTime = ChapterEvents.byTime("at", func(e ChapterEvent) time.Time { return e.At })
)

// Subscription is a member's standing wish for events.
type Subscription struct {
	ID        string    `json:"id"`
	Member    string    `json:"member"`
	Topics    []string  `json:"topics"`
	After     int64     `json:"after"` // the last event before it was made
	Cancelled bool      `json:"cancelled,omitzero"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Subscriptions and their indexes. SubscriptionsByMember leaves out cancelled ones.
var (
	Subscriptions         = chapterTable("subscriptions", func(s Subscription) string { return s.ID })
	SubscriptionsByMember = Subscriptions.index("member", func(s Subscription) string { return when(!s.Cancelled, s.Member) })
	SubscriptionsByExpiry = Subscriptions.byTime("expires_at", func(s Subscription) time.Time { return s.ExpiresAt })
)

// ChapterPeer is what polling has found of a pinned peer.
type ChapterPeer struct {
	DID       string    `json:"did"`
	ChapterID string    `json:"chapter_id,omitempty"`
	Name      string    `json:"name,omitempty"`
	Members   int       `json:"members"`
	Online    bool      `json:"online"`
	Failures  int       `json:"failures"` // in a row
	Posts     Allowance `json:"posts"`
	SeenAt    time.Time `json:"seen_at,omitzero"`
	PollAt    time.Time `json:"poll_at"`
}

// ChapterPeers is keyed by did:key.
var ChapterPeers = chapterTable("peers", func(p ChapterPeer) string { return p.DID })

// HeardBroadcast keeps a peer's broadcast from being published twice.
type HeardBroadcast struct {
	Key string    `json:"key"` // Pair(the peer's did:key, the broadcast's id)
	At  time.Time `json:"at"`
}

// HeardBroadcasts and their index.
var (
	HeardBroadcasts       = chapterTable("heard_broadcasts", func(b HeardBroadcast) string { return b.Key })
	HeardBroadcastsByTime = HeardBroadcasts.byTime("at", func(b HeardBroadcast) time.Time { return b.At })
)
