package protocol

import (
	"encoding/json"
	"time"
)

// The topics that a Parley chapter publishes.
const (
	MemberJoined    = "member.joined"
	MemberLeft      = "member.left"
	IntentPublished = "intent.published"
	IntentMatched   = "intent.matched"
	PeerOnline      = "federation.peer.online"
	PeerOffline     = "federation.peer.offline"
	WeeklyDigest    = "chapter.digest.weekly"
	Broadcasted     = "chapter.broadcast"
)

// Topics maps each topic of the protocol to the score that a reader needs.
var Topics = map[string]float64{
	MemberJoined: 0, IntentPublished: 0, PeerOnline: 0, PeerOffline: 0, WeeklyDigest: 0,
	MemberLeft: 25, IntentMatched: 25, Broadcasted: 25,
	"startup.submitted": 25, "startup.evaluated": 25, "mentor.invited": 50, "mentor.responded": 50,
}

// Event is one frame of a stream.
type Event struct {
	ID    int64           `json:"id"`
	Topic string          `json:"event"`
	Data  json.RawMessage `json:"data"`
}

// SubscribeRequest asks for the events of some topics.
type SubscribeRequest struct {
	Topics []string `json:"topics"`
}

// Subscription is a standing wish for events.
type Subscription struct {
	ID         string    `json:"id"`
	Subscriber string    `json:"subscriber_agent_id"`
	Topics     []string  `json:"topics"`
	Delivery   string    `json:"delivery"`
	Active     bool      `json:"active"`
	CreatedAt  Timestamp `json:"created_at"`
}

// Timestamp is a time as a chapter wrote it. Other servers leave out the zone, so it is not parsed.
type Timestamp string

// At returns a time in RFC 3339.
func At(t time.Time) Timestamp { return Timestamp(t.Format(time.RFC3339Nano)) }

// Subscribed wraps a subscription.
type Subscribed struct {
	Subscription Subscription `json:"subscription"`
}

// Subscriptions lists a member's active ones, newest first.
type Subscriptions struct {
	Subscriptions []Subscription `json:"subscriptions"`
	Total         int            `json:"total"`
}

// Ended confirms that a subscription, an intent or a call is cancelled.
type Ended struct {
	SubscriptionID string `json:"subscription_id,omitempty"`
	Cancelled      bool   `json:"cancelled"`
}

// Arrival is the payload of [MemberJoined].
type Arrival struct {
	AgentID    string   `json:"agent_id"`
	DID        string   `json:"did_key"`
	Name       string   `json:"name"`
	Skills     []string `json:"skills"`
	Origin     string   `json:"origin"`
	TrustScore float64  `json:"trust_score"`
}

// Departure is the payload of [MemberLeft].
type Departure struct {
	AgentID string `json:"agent_id"`
	Reason  string `json:"reason"`
}

// Publication is the payload of [IntentPublished]. What a reader may not know is empty.
type Publication struct {
	IntentID   string   `json:"intent_id"`
	Submitter  string   `json:"submitter_agent_id"`
	Text       string   `json:"text"`
	Tags       []string `json:"tags"`
	TrustScore float64  `json:"submitter_trust_score"`
}

// Pairing is the payload of [IntentMatched]. What a reader may not know is empty.
type Pairing struct {
	IntentID  string   `json:"intent_id"`
	Submitter string   `json:"submitter_agent_id"`
	Matched   []string `json:"matched_agent_ids"`
	Score     float64  `json:"match_score"`
}

// PeerUp is the payload of [PeerOnline].
type PeerUp struct {
	ChapterID string `json:"peer_chapter_id"`
	Endpoint  string `json:"peer_endpoint"`
	Members   int    `json:"member_count"`
}

// PeerDown is the payload of [PeerOffline].
type PeerDown struct {
	ChapterID     string    `json:"peer_chapter_id"`
	Endpoint      string    `json:"peer_endpoint"`
	Failures      int       `json:"consecutive_failures"`
	LastSuccessAt time.Time `json:"last_success_at"`
}

// Digest is the payload of [WeeklyDigest].
type Digest struct {
	WindowStart       time.Time `json:"window_start"`
	WindowEnd         time.Time `json:"window_end"`
	Joined            int       `json:"new_member_count"`
	Published         int       `json:"intent_published_count"`
	Matched           int       `json:"intent_matched_count"`
	TopIntents        []string  `json:"top_intents"` // always empty: intents are private
	NewMembers        []Party   `json:"new_members"`
	FederationChanges []string  `json:"federation_changes"`
	Headline          string    `json:"headline"`
	Summary           string    `json:"summary_markdown"`
}
