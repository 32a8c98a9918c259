package grants

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/schema"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

func constraintsOn(capability store.Capability, constraints json.RawMessage) schema.Constraints {
	return schema.Constraints{Text: constraints, InputSchema: capability.InputSchema}
}

// CheckConstraints reports where an input is outside the constraints of the call's grant.
func (c Call) CheckConstraints(input json.RawMessage) error {
	if c.Grant.Constraints == nil {
		return nil
	}
	return constraintsOn(c.Capability, c.Grant.Constraints).Check(input)
}

// vetConstraints refuses constraints that would restrict less than they seem to, and puts
// others into the form to store. granted must find the capabilities that they are for, or
// fail if the actor may not grant those: nothing is compiled until it has passed.
func (g *Grants) vetConstraints(
	ctx context.Context, actor txn.Actor, terms *api.Terms, granted func(*txn.Viewer) ([]store.Capability, error),
) error {
	if wire.IsNull(terms.Constraints) {
		terms.Constraints = nil
		return nil
	}
	capabilities, err := g.reg.Read(ctx, actor, granted)
	if err != nil {
		return err
	}
	if err := registry.ParseSchema("constraints", &terms.Constraints); err != nil {
		return err
	}
	for _, capability := range capabilities {
		if doubt := constraintsOn(capability, terms.Constraints).Doubt(); doubt != nil {
			return api.Errorf(api.InvalidRequest, "the constraints on %s would not bind as they read: %v", capability.Name, doubt)
		}
	}
	return nil
}

// grantable finds a capability that the actor may grant.
func grantable(v *txn.Viewer, granterRef, capabilityRef string) ([]store.Capability, error) {
	granter, err := v.OwnAgent(granterRef)
	if err != nil {
		return nil, err
	}
	capability, found := txn.FindCapability(v, granter, capabilityRef)
	if !found {
		return nil, noCapabilityToGrant(granter, capabilityRef)
	}
	return []store.Capability{capability}, nil
}

// constraintHolds holds the calls under constraints that would be refused today. An earlier
// release may have stored them, or the capability's schema may have changed since.
func constraintHolds(capability store.Capability, constraints json.RawMessage) []Hold {
	if constraints == nil {
		return nil
	}
	doubt := constraintsOn(capability, constraints).Doubt()
	if doubt == nil {
		return nil
	}
	explanation := fmt.Sprintf("The constraints on %s do not bind as they read (%v). Each call waits for you until you replace them.", capability.Name, doubt)
	return []Hold{{Reason: api.UnclearConstraints, Explanation: explanation}}
}
