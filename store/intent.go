package store

import "time"

// Intent is what a chapter's member is privately looking for.
type Intent struct {
	ID        string      `json:"id"`
	Member    string      `json:"member"`
	Text      string      `json:"text"`
	Tags      []string    `json:"tags,omitempty"`
	Status    string      `json:"status"`
	Peers     []PeerMatch `json:"peers,omitempty"`
	CreatedAt time.Time   `json:"created_at"`
	ExpiresAt time.Time   `json:"expires_at"`
}

// PeerMatch is what another chapter said of an intent.
type PeerMatch struct {
	ChapterID string   `json:"chapter_id"`
	Name      string   `json:"name"`
	Endpoint  string   `json:"endpoint"`
	Count     int      `json:"count"`
	Skills    []string `json:"skills"`
}

// Intents and their indexes.
var (
	Intents         = chapterTable("intents", func(i Intent) string { return i.ID })
	IntentsByMember = Intents.index("member", func(i Intent) string { return i.Member })
	IntentsByStatus = Intents.index("status", func(i Intent) string { return i.Status })
	IntentsByExpiry = Intents.byTime("expires_at", func(i Intent) time.Time { return i.ExpiresAt })
)

// Match offers an intent to one member.
type Match struct {
	ID        string    `json:"id"`
	Intent    string    `json:"intent"`
	Member    string    `json:"member"`
	Response  string    `json:"response,omitempty"`
	Counter   string    `json:"counter,omitempty"`
	CreatedAt time.Time `json:"created_at"`
}

// Matches and their indexes. UnansweredMatches takes a member.
var (
	Matches           = chapterTable("matches", func(m Match) string { return m.ID })
	MatchesByIntent   = Matches.index("intent", func(m Match) string { return m.Intent })
	UnansweredMatches = Matches.index("unanswered", func(m Match) string { return when(m.Response == "", m.Member) })
)

// Introduction records that two members have agreed to know each other.
type Introduction struct {
	ID         string    `json:"id"` // of the match
	Intent     string    `json:"intent"`
	Requester  string    `json:"requester"`
	Responder  string    `json:"responder"`
	Text       string    `json:"text"`
	Tags       []string  `json:"tags,omitempty"`
	Bridging   bool      `json:"bridging,omitzero"` // their relay agents are yet to be proposed as friends
	Friendship string    `json:"friendship,omitempty"`
	CreatedAt  time.Time `json:"created_at"`
}

// Introductions and their indexes. IntroductionsToBridge takes ChapterAccount.
var (
	Introductions            = chapterTable("introductions", func(i Introduction) string { return i.ID })
	IntroductionsByRequester = Introductions.index("requester", func(i Introduction) string { return i.Requester })
	IntroductionsByResponder = Introductions.index("responder", func(i Introduction) string { return i.Responder })
	IntroductionsToBridge    = Introductions.index("bridging", func(i Introduction) string { return when(i.Bridging, ChapterAccount) })
	IntroductionsByTime      = Introductions.byTime("created_at", func(i Introduction) time.Time { return i.CreatedAt })
)

// OpenCall is a member's request to the whole chapter. It is no invocation.
type OpenCall struct {
	ID        string    `json:"id"`
	Member    string    `json:"member"`
	Title     string    `json:"title"`
	Body      string    `json:"body,omitempty"`
	Tags      []string  `json:"tags,omitempty"`
	Closed    bool      `json:"closed,omitzero"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
}

// OpenCalls and their indexes. Only OpenCallsByExpiry holds closed ones, and
// StandingCalls takes ChapterAccount.
var (
	OpenCalls         = chapterTable("calls", func(c OpenCall) string { return c.ID })
	OpenCallsByMember = OpenCalls.index("member", func(c OpenCall) string { return when(!c.Closed, c.Member) })
	StandingCalls     = OpenCalls.index("standing", func(c OpenCall) string { return when(!c.Closed, ChapterAccount) })
	OpenCallsByExpiry = OpenCalls.byTime("expires_at", func(c OpenCall) time.Time { return c.ExpiresAt })
)

// CallResponse is one member's answer to an open call.
type CallResponse struct {
	ID        string    `json:"id"`
	Call      string    `json:"call"`
	Member    string    `json:"member"`
	Response  string    `json:"response"`
	Message   string    `json:"message,omitempty"`
	Status    string    `json:"status"`
	CreatedAt time.Time `json:"created_at"`
}

// CallResponses and their indexes. CallResponsesByMember takes Pair(call, member).
var (
	CallResponses         = chapterTable("call_responses", func(r CallResponse) string { return r.ID })
	CallResponsesByCall   = CallResponses.index("call_id", func(r CallResponse) string { return r.Call })
	CallResponsesByMember = CallResponses.unique("member", func(r CallResponse) string { return Pair(r.Call, r.Member) })
)
