package grants

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/delegation/manifest"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// Hold is one reason why a call waits for an owner, with an explanation for that owner.
type Hold = manifest.Hold

// Holds returns every reason why the target's owner must approve the call first.
// Each call asks this several times, so it must stay cheap when there is none.
func (c Call) Holds() []Hold {
	var holds []Hold
	if c.Grant.RequireApproval {
		holds = append(holds, Hold{Reason: api.ApprovalRequired, Explanation: "You asked to approve each such call."})
	} else if c.Capability.RequireApproval {
		holds = append(holds, Hold{Reason: api.ApprovalRequired, Explanation: "You asked to approve each call to this capability."})
	}
	if c.restored() {
		holds = append(holds, restoredHold)
	}
	return append(holds, constraintHolds(c.Capability, c.Grant.Constraints)...)
}

// NeedsApproval reports whether the target's owner must approve the call first.
func (c Call) NeedsApproval() bool { return len(c.Holds()) > 0 }

// heldBecause says why the calls under a grant are held. The grantee learns only that they are.
func heldBecause(v *txn.Viewer, grant store.Grant, capability store.Capability) []string {
	if grant.Status(v.Now) != api.GrantStatusActive {
		return nil
	}
	call := Call{Caller: store.Agents.Ref(v, grant.Grantee), Target: store.Agents.Ref(v, grant.Granter), Capability: capability, Grant: grant}
	var explanations []string
	for _, hold := range call.Holds() {
		explanations = append(explanations, hold.Explanation)
	}
	if explanations != nil && !v.ActsAsID(grant.Granter) {
		return []string{"The agent's owner approves each call first."}
	}
	return explanations
}
