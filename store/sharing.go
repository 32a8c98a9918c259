package store

import (
	"time"

	"github.com/parley-relay/parley/api"
)

// AccessRequest asks the owner of Target to let Requester call a capability. It holds
// the name that was asked for, so that asking cannot tell a private one from a missing one.
type AccessRequest struct {
	ID           string            `json:"id"`
	Requester    string            `json:"requester"`
	Target       string            `json:"target"`
	Capability   string            `json:"capability"`
	Reason       string            `json:"reason,omitempty"`
	Status       api.RequestStatus `json:"status"`
	FriendshipID string            `json:"friendship_id,omitempty"` // the proposal that was made for it, if one was
	GrantID      string            `json:"grant_id,omitempty"`
	Response     string            `json:"response,omitempty"`
	CreatedAt    time.Time         `json:"created_at"`
	DecidedAt    time.Time         `json:"decided_at,omitzero"`
}

// Pending reports whether the request waits for a decision.
func (r AccessRequest) Pending() bool { return r.Status == api.RequestPending }

func (r AccessRequest) writtenStatus() string { return string(r.Status) }

// AccessRequests and their indexes.
var (
	AccessRequests       = authorityTable("access_requests", func(r AccessRequest) string { return r.ID })
	RequestsByRequester  = AccessRequests.side("requester", func(r AccessRequest) string { return r.Requester }, AccessRequest.writtenStatus)
	RequestsByTarget     = AccessRequests.side("target", func(r AccessRequest) string { return r.Target }, AccessRequest.writtenStatus)
	PendingRequestsByAge = AccessRequests.index("pending_since", func(r AccessRequest) string { return when(r.Pending(), SortableTime(r.CreatedAt)) })
)

// PendingRequests returns those of a requester's requests that wait for a decision.
func PendingRequests(r Reader, requester string) []AccessRequest {
	return RequestsByRequester.Having(string(api.RequestPending)).All(r, requester)
}

// Share offers capabilities, on terms, to whoever holds its link. The link is stored as its hash.
type Share struct {
	ID            string    `json:"id"`
	Hash          string    `json:"hash"`
	AgentID       string    `json:"agent_id"`
	CapabilityIDs []string  `json:"capability_ids"`
	Terms         api.Terms `json:"terms"`
	MaxUses       int       `json:"max_uses"`
	AcceptedBy    []string  `json:"accepted_by,omitempty"` // an agent for each use
	CreatedBy     string    `json:"created_by"`
	CreatedAt     time.Time `json:"created_at"`
	ExpiresAt     time.Time `json:"expires_at"`
	RevokedAt     time.Time `json:"revoked_at,omitzero"`
	Maker         Maker     `json:"maker,omitzero"`
}

// Shares and their indexes.
var (
	Shares        = authorityTable("shares", func(s Share) string { return s.ID })
	SharesByHash  = Shares.unique("hash", func(s Share) string { return s.Hash })
	SharesByAgent = Shares.index("agent_id", func(s Share) string { return s.AgentID })
)
