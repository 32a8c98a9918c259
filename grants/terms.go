package grants

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/delegation/manifest"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/schema"
	"github.com/parley-relay/parley/store"
)

// MaxPurpose is the limit of a purpose, in characters.
const MaxPurpose = 500

// CheckTerms checks terms and puts them into the form to store, all but their
// constraints, which [Grants.vetConstraints] checks.
func CheckTerms(terms *api.Terms) error {
	terms.Purpose, terms.ExpiresAt = strings.TrimSpace(terms.Purpose), terms.ExpiresAt.UTC().Truncate(time.Microsecond)
	switch {
	case terms.MaxCalls < 0 || terms.MaxConcurrent < 0:
		return api.Errorf(api.InvalidRequest, "max_calls and max_concurrent must be at least 1").WithHint("leave one out for no limit")
	case terms.Per != "" && terms.MaxCalls == 0:
		return api.Errorf(api.InvalidRequest, "per needs a max_calls of at least 1")
	case terms.MaxCalls > 0:
		terms.Per = cmp.Or(terms.Per, api.InTotal)
	}
	return cmp.Or(
		txn.CheckText("purpose", terms.Purpose, MaxPurpose),
		txn.CheckChoice("per", terms.Per, api.PerHour, api.PerDay, api.PerWeek, api.PerMonth, api.InTotal))
}

// Inspection is an input judged against a call's schemas. That can take a while, so it is
// done before the call's transaction, which checks that the schemas are still the same.
type Inspection struct {
	schema, constraints string
	refusal             *api.Error
}

// Inspect judges an input that has been through wire.Compact.
func Inspect(call Call, input json.RawMessage) *Inspection {
	in := &Inspection{schema: string(call.Capability.InputSchema), constraints: string(call.Grant.Constraints)}
	if misfit := schema.Check(call.Capability.InputSchema, input); misfit != nil {
		in.refusal = api.Errorf(api.InvalidInput, "the input does not fit the schema of %s: %v", call.Capability.Name, misfit).
			WithStep(api.ReadSchema, call.Target.Ref())
	} else if misfit := call.CheckConstraints(input); misfit != nil {
		in.refusal = api.Errorf(api.GrantConstraint, "the input is outside the terms of the grant: %v", misfit).
			WithStep(api.ReadTerms)
	}
	return in
}

// Passed reports whether the input was inspected, and fits.
func (in *Inspection) Passed() bool { return in != nil && in.refusal == nil }

// Covers reports whether the inspection was made against the call's present schemas.
func (in *Inspection) Covers(call Call) bool {
	return in != nil && in.schema == string(call.Capability.InputSchema) && in.constraints == string(call.Grant.Constraints)
}

// IsPublic reports whether any agent may call the capability without a grant.
func IsPublic(agent store.Agent, c store.Capability) bool {
	return c.PublicQuota > 0 && c.Live() && agent.Visibility == api.Network
}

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
