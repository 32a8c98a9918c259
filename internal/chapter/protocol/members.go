package protocol

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
)

// Refusal is the body of an error.
type Refusal struct {
	Error          string `json:"error"`
	Detail         string `json:"detail"`
	ExistingOrigin string `json:"existing_origin,omitempty"`
}

// The origins that a member can declare. Neither earns any trust.
const (
	Sovereign = "sovereign"
	OpenClaw  = "openclaw"
)

// The roles of members.
const (
	RoleMember = "member"
	RoleLeader = "leader"
	RoleAdmin  = "admin"
)

// JoinRequest registers a member or, if that member signs it, replaces its profile.
type JoinRequest struct {
	AgentID     string   `json:"agent_id"`
	Name        string   `json:"name"`
	Origin      string   `json:"origin,omitempty"`
	PublicKey   string   `json:"public_key"`
	Description string   `json:"description,omitempty"`
	Skills      []string `json:"skills,omitempty"`
	Endpoint    string   `json:"endpoint,omitempty"`
	InviteToken string   `json:"invite_token,omitempty"`
}

// PendingApproval is the status of a join that waits for a leader.
const PendingApproval = "pending_approval"

// Joined answers a [JoinRequest].
type Joined struct {
	AgentID    string `json:"agent_id"`
	Registered bool   `json:"registered"`
	Chapter    string `json:"chapter"`
	Origin     string `json:"origin"`
	Status     string `json:"status,omitempty"`
	ApprovalID string `json:"approval_id,omitempty"`
}

// Member is a profile, as other members and peers see it.
type Member struct {
	AgentID     string   `json:"agent_id"`
	Name        string   `json:"name"`
	Origin      string   `json:"origin"`
	DID         string   `json:"did_key"`
	Description string   `json:"description"`
	Skills      []string `json:"skills"`
}

// Members lists a chapter's members.
type Members struct {
	Members []Member `json:"members"`
	Total   int      `json:"total"`
}

// Rotation replaces a member's key. The old key signs it.
type Rotation struct {
	Kind      string          `json:"kind"`
	Scheme    string          `json:"scheme"`
	ChapterID string          `json:"chapter_id"`
	AgentID   string          `json:"agent_id"`
	NewKey    string          `json:"new_public_key_b64"`
	Timestamp json.RawMessage `json:"timestamp"` // a number, or one in a string
	Nonce     string          `json:"nonce"`
	Signature string          `json:"signature"`
}

// Seconds returns the timestamp as it is signed.
func (r Rotation) Seconds() string { return strings.Trim(string(r.Timestamp), `"`) }

// Message returns what the old key signs.
func (r Rotation) Message() []byte {
	return []byte(strings.Join([]string{"ROTATE", r.ChapterID, r.AgentID, r.NewKey, r.Seconds(), r.Nonce}, ":"))
}

// Rotated answers a [Rotation].
type Rotated struct {
	AgentID string `json:"agent_id"`
	Rotated bool   `json:"rotated"`
	NewKey  string `json:"new_public_key_b64"`
}

// Tier is what a range of scores allows.
type Tier struct {
	Name        string  `json:"name"`
	MinTrust    float64 `json:"min_trust"`
	CanFederate bool    `json:"can_federate"`
	OpenCalls   int     `json:"open_calls_max"`
	CallDays    int     `json:"ttl_days"`
}

// Tiers are in rising order.
var Tiers = []Tier{{"new", 0, false, 1, 7}, {"established", 20, false, 3, 30}, {"trusted", 50, true, 10, 90}, {"core", 75, true, 30, 180}}

// Trust is a member's standing. Only the member sees RelayAgent, and only it and leaders see History.
type Trust struct {
	AgentID     string       `json:"agent_id"`
	Score       float64      `json:"score"`
	Tier        Tier         `json:"tier"`
	NextTierMin *float64     `json:"next_tier_min"`
	Role        string       `json:"role"`
	Reduced     bool         `json:"reduced_trust"`
	RelayAgent  string       `json:"relay_agent,omitempty"`
	History     []TrustEvent `json:"history"`
}

// TrustEvent is one term of a score.
type TrustEvent struct {
	Kind       string    `json:"event_type"`
	Delta      float64   `json:"delta"`
	OccurredAt time.Time `json:"occurred_at"`
}

// StandingChange is the body of a promotion, a change of role or a leader's trust event. Each takes only its own field.
type StandingChange struct {
	MinScore *float64 `json:"min_score,omitzero"`
	Role     string   `json:"role,omitempty"`
	Event    string   `json:"event_type,omitempty"`
}

// InviteRequest asks for an invite, by default for one use within 7 days.
type InviteRequest struct {
	MaxUses api.Ceiling `json:"max_uses,omitzero"`
	TTLDays api.Ceiling `json:"ttl_days,omitzero"`
}

// Invite is shown once.
type Invite struct {
	Token     string    `json:"invite_token"`
	MaxUses   int       `json:"max_uses"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Approval is an item of the leaders' queue.
type Approval struct {
	ID        string             `json:"id"`
	Kind      api.ApprovalKind   `json:"kind"`
	Status    api.ApprovalStatus `json:"status"`
	Member    Member             `json:"member"`
	SubjectID string             `json:"subject_id,omitempty"`
	Title     string             `json:"title,omitempty"` // of the call that is answered
	Response  string             `json:"response,omitempty"`
	Text      string             `json:"text"`
	Tags      []string           `json:"tags"`
	CreatedAt time.Time          `json:"created_at"`
	ExpiresAt time.Time          `json:"expires_at"`
}

// Approvals lists the leaders' queue, oldest first.
type Approvals struct {
	Approvals []Approval `json:"approvals"`
	Total     int        `json:"total"`
}
