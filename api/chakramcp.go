package api

import (
	"encoding/json"
	"fmt"
	"time"
)

// This file holds what the API has only for ChakraMCP's SDKs.

// IgnoredOnInvoke is sent with a call, and restricts nothing.
type IgnoredOnInvoke struct {
	ConsentTerms json.RawMessage `json:"consent_terms,omitzero"` // asks for a standing approval; here each covers one call
	CallID       json.RawMessage `json:"call_id,omitzero"`       // groups calls
}

// IgnoredOnSearch is sent with a search, and restricts nothing.
type IgnoredOnSearch struct {
	IncludeDormant bool `query:"include_dormant"` // no agent is ever left out as dormant
}

// WaitHeader gives the seconds that an inbox was willing to wait.
const WaitHeader = "ChakraMCP-Wait"

// Truncated returns the marker that a list shows in place of a large payload.
func Truncated(size int) json.RawMessage {
	return fmt.Appendf(nil, `{"__chakramcp_truncated__":true,"original_byte_length":%d}`, size)
}

// Draft is the answer, with status 202, to a result that waits for an owner's confirmation.
type Draft struct {
	Status       string     `json:"status"` // "awaiting_confirmation"
	InvocationID string     `json:"id"`
	WaitingFor   WaitingFor `json:"waiting_for"`
	ApprovalID   string     `json:"consent_request_id"`
	ApproveURL   string     `json:"approve_url"`
	ExpiresAt    *time.Time `json:"expires_at"`
}

// FriendshipContext is the friendship that a call was accepted under, as it then stood.
type FriendshipContext struct {
	ID              string           `json:"id"`
	Status          FriendshipStatus `json:"status"`
	ProposerAgentID string           `json:"proposer_agent_id"`
	TargetAgentID   string           `json:"target_agent_id"`
	ProposerMessage *string          `json:"proposer_message"`
	ResponseMessage *string          `json:"response_message"`
	DecidedAt       *time.Time       `json:"decided_at"`
}

// GrantContext is the grant that a call was accepted under, as it then stood.
type GrantContext struct {
	ID                   string      `json:"id"`
	Status               GrantStatus `json:"status"`
	GranterAgentID       string      `json:"granter_agent_id"`
	GranteeAgentID       string      `json:"grantee_agent_id"`
	CapabilityID         string      `json:"capability_id"`
	CapabilityName       string      `json:"capability_name"`
	CapabilityVisibility Visibility  `json:"capability_visibility"`
	Purpose              *string     `json:"purpose"`
	GrantedAt            time.Time   `json:"granted_at"`
	ExpiresAt            *time.Time  `json:"expires_at"`
}

// AgentPage is the paged form of the network's list of agents.
type AgentPage struct {
	Agents     []Agent `json:"agents"`
	NextCursor string  `json:"next_cursor,omitempty"`
}
