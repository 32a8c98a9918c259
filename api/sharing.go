package api

import (
	"encoding/json"
	"time"
)

// RequestStatus is the state of an access request.
type RequestStatus string

// A request is accepted by any grant of what it asks for, however that is made.
const (
	RequestPending   RequestStatus = "pending"
	RequestAccepted  RequestStatus = "accepted"
	RequestDenied    RequestStatus = "denied"
	RequestCancelled RequestStatus = "cancelled"
)

// AccessAsk asks for a capability, and for friendship too if there is none.
type AccessAsk struct {
	From       string `json:"from,omitempty"` // implied by an agent credential
	Agent      string `json:"agent"`
	Capability string `json:"capability"`
	Reason     string `json:"reason,omitempty"`
}

// AccessRequest waits for, or has had, the decision of its target's owner.
type AccessRequest struct {
	ID              string        `json:"id"`
	Status          RequestStatus `json:"status"`
	Requester       AgentSummary  `json:"requester"`
	Target          AgentSummary  `json:"target"`
	CapabilityName  string        `json:"capability_name"`
	CapabilityID    *string       `json:"capability_id"` // null if it is missing, or hidden from the reader
	Reason          string        `json:"reason"`
	ResponseMessage *string       `json:"response_message"`
	FriendshipID    *string       `json:"friendship_id"` // the friendship that was proposed for it, if one was
	GrantID         *string       `json:"grant_id"`
	CreatedAt       time.Time     `json:"created_at"`
	DecidedAt       *time.Time    `json:"decided_at"`
	IRequested      bool          `json:"i_requested"`
	IReceived       bool          `json:"i_received"`
}

// AccessReply goes with a decision on a request. The terms are those of the grant, if it is accepted.
type AccessReply struct {
	Terms
	Message string `json:"response_message,omitempty"`
}

// SharePath comes between the relay's URL and the token in a share link.
const SharePath = "/share/"

// ShareStatus says whether a link can be accepted.
type ShareStatus string

// A link also counts as revoked once its agent, its capabilities or its maker's authority have gone.
const (
	ShareActive  ShareStatus = "active"
	ShareUsed    ShareStatus = "used"
	ShareExpired ShareStatus = "expired"
	ShareRevoked ShareStatus = "revoked"
)

// ShareRequest makes a link. The terms are those of each grant that it gives.
type ShareRequest struct {
	Agent        string   `json:"agent"`
	Capabilities []string `json:"capabilities"` // names or ids
	Terms
	MaxUses       Ceiling   `json:"max_uses,omitzero"`        // 1 by default
	LinkExpiresAt time.Time `json:"link_expires_at,omitzero"` // in 7 days by default
}

// Share is a link as its owner sees it.
type Share struct {
	ID            string         `json:"id"`
	URL           string         `json:"url,omitempty"`   // shown only when it is made
	Token         string         `json:"token,omitempty"` // the end of the URL
	Status        ShareStatus    `json:"status"`
	Agent         AgentSummary   `json:"agent"`
	Capabilities  []string       `json:"capabilities"`
	Terms         Terms          `json:"terms"`
	HeldBecause   []string       `json:"held_because,omitempty"` // as for the grants that it gives
	MaxUses       int            `json:"max_uses"`
	AcceptedBy    []AgentSummary `json:"accepted_by"`
	CreatedAt     time.Time      `json:"created_at"`
	LinkExpiresAt time.Time      `json:"link_expires_at"`
}

// SharePreview shows the holder of a link what accepting it would give.
type SharePreview struct {
	Agent         AgentSummary       `json:"agent"`
	Description   string             `json:"description"`
	Capabilities  []SharedCapability `json:"capabilities"`
	Terms         Terms              `json:"terms"`
	HeldBecause   []string           `json:"held_because,omitempty"` // as for the grants that it gives
	LinkExpiresAt time.Time          `json:"link_expires_at"`
}

// SharedCapability is a capability that a link offers.
type SharedCapability struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"input_schema"`
}

// ShareReply accepts a link. With no credential it makes a guest.
type ShareReply struct {
	Name  string `json:"name,omitempty"`  // a guest's, which the owner sees
	Agent string `json:"agent,omitempty"` // a user's agent; by default their only one, or a new one if they have none
}

// ShareWelcome is all that someone needs to use a link that they have accepted.
type ShareWelcome struct {
	Guest      bool         `json:"guest"`
	Agent      AgentSummary `json:"agent"` // who holds the grants
	Friendship Friendship   `json:"friendship"`
	Grants     []Grant      `json:"grants"`
	RelayURL   string       `json:"relay_url"`
	CardURL    string       `json:"card_url"` // of the first grant; each has its own
	Key        string       `json:"key"`      // acts as Agent; shown only this once
	Example    ExampleCall  `json:"example"`
}

// ExampleCall is a first call to make.
type ExampleCall struct {
	Capability string          `json:"capability"`
	Input      json.RawMessage `json:"input"`
	NeedsEdit  bool            `json:"needs_edit"` // no input that passes the schema and the terms could be made up
	Curl       string          `json:"curl"`       // for a POSIX shell, with the key in it
}
