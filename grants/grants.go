// Package grants owns who may call what: friendships and grants, the access requests and
// share links that make them, and [Authorize], the one decision
// that every call passes through whichever door it came in by.
package grants

import (
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// Grants manages the friendships and grants of one relay.
type Grants struct {
	// Revoked runs in the transaction that revokes a grant, for whatever reason.
	Revoked txn.Hook[store.Grant]

	reg *registry.Registry
}

// New returns a Grants that follows the registry's deletions.
func New(reg *registry.Registry) *Grants {
	g := &Grants{reg: reg}
	reg.AgentDeleted.Add(func(e *txn.Editor, agent store.Agent) {
		for _, f := range store.FriendshipsOf(e, agent.ID) {
			if f.Live() {
				g.dissolve(e, f, agent.Ref()+" was deleted")
			}
		}
	})
	reg.CapabilityDeleted.Add(func(e *txn.Editor, c store.Capability) {
		for _, grant := range store.GrantsByGranter.All(e, c.AgentID) {
			if grant.CapabilityID == c.ID {
				g.revoke(e, grant, "the capability was deleted")
			}
		}
	})
	return g
}

// Audit records a change in the trails of both agents' accounts.
func Audit(e *txn.Editor, action store.Action, resourceID, fromID, toID string, summary func(from, to string) string) {
	from, to := store.Agents.Ref(e, fromID), store.Agents.Ref(e, toID)
	e.Log(store.AuditEntry{
		Action: action, Account: from.AccountID, PeerAccount: to.AccountID,
		ResourceID: resourceID, TargetID: to.ID, Summary: summary(from.Ref(), to.Ref()),
	})
}
