package store

import (
	"slices"
	"strings"
	"time"
)

// Action names a kind of change, as "resource.verb".
type Action string

var actions []Action

// NewAction declares an action. The audit log is indexed by action and read by
// naming them, so keep a declaration for as long as its entries may exist.
func NewAction(name string) Action {
	actions = append(actions, Action(name))
	return Action(name)
}

// Actions returns every declared action.
func Actions() []Action { return slices.Clone(actions) }

// ResourceType returns the part before the dot.
func (a Action) ResourceType() string {
	resource, _, _ := strings.Cut(string(a), ".")
	return resource
}

// AuditEntry records one change, in the transaction that makes it. It holds no payload.
type AuditEntry struct {
	ID          string            `json:"id"`
	At          time.Time         `json:"at"`
	Action      Action            `json:"action"`
	ActorUser   string            `json:"actor_user,omitempty"`
	ActorAgent  string            `json:"actor_agent,omitempty"`
	Account     string            `json:"account"`                // whose trail it is in
	PeerAccount string            `json:"peer_account,omitempty"` // the other party, if that is another account
	ResourceID  string            `json:"resource_id,omitempty"`
	TargetID    string            `json:"target_id,omitempty"`
	Summary     string            `json:"summary"`
	Digest      []byte            `json:"digest,omitempty"` // the salted hash of a payload
	Metadata    map[string]string `json:"metadata,omitempty"`
}

// AuditQuery selects the entries with any of Actions in the trail of any of Accounts.
type AuditQuery struct {
	Accounts []string
	Actions  []Action
	Before   string // an id; "" starts at the newest
	Limit    int
}
