package protocol

import "time"

// The statuses of intents and of responses to calls.
const (
	AwaitingLeader = "pending_leader_approval"
	Matching       = "matching"
	Active         = "active" // nobody fits it yet
	Matched        = "matched"
	Fulfilled      = "fulfilled"
	Cancelled      = "cancelled"
	Recorded       = "recorded"
)

// The responses to an intent. A call takes the first two.
const (
	Accept  = "accept"
	Decline = "decline"
	Counter = "counter"
)

// IntentRequest submits an intent. Clients differ on the name of its text.
type IntentRequest struct {
	Requester  string   `json:"requester_agent_id,omitempty"` // ignored: the signer is the requester
	IntentText string   `json:"intent_text"`
	Text       string   `json:"text,omitempty"`
	Intent     string   `json:"intent,omitempty"`
	Tags       []string `json:"intent_tags"`
	Federate   bool     `json:"federate,omitzero"` // show it to the peers too
}

// Submitted answers an [IntentRequest].
type Submitted struct {
	IntentID    string      `json:"intent_id"`
	Status      string      `json:"status"`
	ApprovalID  string      `json:"approval_id,omitempty"`
	PeerMatches []PeerMatch `json:"peer_matches,omitzero"`
}

// Intent is an intent as its submitter or one of its matches sees it.
type Intent struct {
	ID          string      `json:"intent_id"`
	Requester   string      `json:"requester_agent_id"` // empty for a match that has not accepted
	Text        string      `json:"intent_text"`
	Tags        []string    `json:"intent_tags"`
	Status      string      `json:"status"`
	Matches     []Match     `json:"matches"` // for a match, only its own
	PeerMatches []PeerMatch `json:"peer_matches,omitzero"`
	CreatedAt   time.Time   `json:"created_at"`
	ExpiresAt   time.Time   `json:"expires_at"`
}

// Match is how one member has answered an intent.
type Match struct {
	ResponseID  string `json:"response_id"`
	AgentID     string `json:"agent_id"` // empty unless it has accepted
	Response    string `json:"response"`
	CounterText string `json:"counter_text,omitempty"`
}

// Intents lists a member's own, newest first.
type Intents struct {
	Intents []Intent `json:"intents"`
}

// Offer is an intent that waits for the reader's answer.
type Offer struct {
	ResponseID string    `json:"response_id"`
	IntentID   string    `json:"intent_id"`
	Text       string    `json:"intent_text"`
	Tags       []string  `json:"intent_tags"`
	ReceivedAt time.Time `json:"received_at"`
}

// Offers lists them, newest first.
type Offers struct {
	Pending []Offer `json:"pending"`
}

// IntentResponse answers an [Offer].
type IntentResponse struct {
	IntentID    string `json:"intent_id"`
	Response    string `json:"response"`
	CounterText string `json:"counter_text,omitempty"`
}

// Consent is what came of an [IntentResponse].
type Consent struct {
	Mutual       bool          `json:"mutual_consent"`
	Response     string        `json:"response,omitempty"`
	Introduction *Introduction `json:"introduction,omitzero"`
}

// Introduction names two members to each other.
type Introduction struct {
	IntentID     string    `json:"intent_id"`
	Requester    Party     `json:"requester"`
	Responder    Party     `json:"responder"`
	Text         string    `json:"intent_text"`
	Tags         []string  `json:"intent_tags"`
	FriendshipID string    `json:"friendship_id,omitempty"` // between their relay agents
	CreatedAt    time.Time `json:"created_at"`
}

// Party is one side of an [Introduction]. It is empty once the member has left.
type Party struct {
	AgentID string   `json:"agent_id"`
	Name    string   `json:"name"`
	Skills  []string `json:"skills"`
}

// Introductions lists a member's, newest first.
type Introductions struct {
	Introductions []Introduction `json:"introductions"`
}

// CallRequest opens a call.
type CallRequest struct {
	Title string   `json:"title"`
	Body  string   `json:"body"`
	Tags  []string `json:"tags"`
}

// Call is a member's request to the whole chapter.
type Call struct {
	ID        string         `json:"id"`
	Author    string         `json:"author_agent_id"`
	Title     string         `json:"title"`
	Body      string         `json:"body"`
	Tags      []string       `json:"tags"`
	Status    string         `json:"status"` // open or closed
	Responses []CallResponse `json:"responses,omitzero"`
	CreatedAt time.Time      `json:"created_at"`
	ExpiresAt time.Time      `json:"expires_at"`
}

// OneCall wraps a call.
type OneCall struct {
	Call Call `json:"call"`
}

// Calls lists the open ones, newest first.
type Calls struct {
	Calls []Call `json:"calls"`
}

// CallResponse answers a call. A request needs only Response and Message.
type CallResponse struct {
	ID         string `json:"response_id,omitempty"`
	AgentID    string `json:"agent_id,omitempty"`
	Response   string `json:"response"`
	Message    string `json:"message"`
	Status     string `json:"status,omitempty"`
	ApprovalID string `json:"approval_id,omitempty"`
}
