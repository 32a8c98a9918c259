package proofrest

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/proof/identity"
	"github.com/parley-relay/parley/internal/server/door"
	"github.com/parley-relay/parley/internal/server/rest"
)

// MountIdentities adds agents' own keys, their subagents, and the check of an envelope.
func MountIdentities(a *rest.API, ids *identity.Identities) {
	a.ServeAt(op.RegisterIdentity, ids.Register)
	a.ServeID(op.GetIdentity, ids.OfAgent)
	a.ServeAt(op.UpdateIdentity, ids.Update)
	a.Remove(op.RetireIdentity, ids.Retire)
	a.ServeID(op.FindIdentity, ids.Lookup)

	a.ServeAt(op.Delegate, ids.Delegate)
	a.ServeAt(op.ListSubagents, ids.Delegations)
	a.Handle(op.RevokeSubagent, func(v *door.Visit, _ op.None) ([]api.Delegation, error) {
		return ids.Revoke(v.Ctx, v.Actor, v.PathValue("id"), v.PathValue("subagent"))
	})

	a.Serve(op.CheckEnvelope, ids.Check)
}
