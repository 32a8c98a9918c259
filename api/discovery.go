package api

import (
	"encoding/json"
	"time"
)

// DiscoveryQuery searches the agents that the reader can see. An agent must match all that is set.
type DiscoveryQuery struct {
	IgnoredOnSearch
	Text       string `query:"q"`
	Tags       string `query:"tags"`       // separated by commas
	Capability string `query:"capability"` // a whole name
	Scope      string `query:"scope"`      // one that the agent's manifest allows
	Mode       Mode   `query:"mode"`
	Callable   bool   `query:"callable"` // only agents with a capability that is granted to the reader, or public
	Verified   bool   `query:"verified"` // matches nothing: Parley verifies no publishers
	Page
}

// DiscoveryPage is one page of a search, best first.
type DiscoveryPage struct {
	Agents     []Profile `json:"agents"`
	NextCursor *string   `json:"next_cursor"`
	Total      int       `json:"total_estimate"` // exact up to 1,000, where counting stops
}

// Profile is an agent as a search shows it.
type Profile struct {
	AgentSummary
	AgentSlug       string     `json:"agent_slug"`
	Description     string     `json:"description"`
	Mode            Mode       `json:"mode"`
	Tags            []string   `json:"tags"`
	Verified        bool       `json:"verified"`
	FriendCount     int        `json:"friend_count"`
	IsMine          bool       `json:"is_mine"`
	Online          bool       `json:"online"`
	LastSeenAt      *time.Time `json:"last_seen_at"`
	CreatedAt       time.Time  `json:"created_at"`
	Capabilities    []Offer    `json:"capabilities"` // in a search, the first 20
	CapabilityCount int        `json:"capability_count"`
}

// Standing says whether the reader may call a capability.
type Standing string

// With an owner credential, the standing is the best among the owner's agents.
const (
	StandingGranted   Standing = "granted"
	StandingPublic    Standing = "public"    // any agent may call it, within a quota
	StandingRequested Standing = "requested" // its owner has been asked
	StandingAsk       Standing = "ask"
)

// Offer is a capability in a profile. A search leaves out its schemas.
type Offer struct {
	ID           string          `json:"id"`
	Name         string          `json:"name"`
	Description  string          `json:"description"`
	Semantics    Semantics       `json:"semantics"`
	Access       Standing        `json:"access"`
	InputSchema  json.RawMessage `json:"input_schema,omitzero"`
	OutputSchema json.RawMessage `json:"output_schema,omitzero"`
}
