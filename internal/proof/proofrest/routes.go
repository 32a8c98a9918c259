// Package proofrest binds the operations on the audit log and on identities.
package proofrest

import (
	"net/http"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/proof/audit"
	"github.com/parley-relay/parley/internal/proof/identity"
	"github.com/parley-relay/parley/internal/server/door"
	"github.com/parley-relay/parley/internal/server/rest"
)

// MountAudit adds checkpoints, exports and receipts.
func MountAudit(a *rest.API, log *audit.Log) {
	a.Handle(op.GetCheckpoint, func(v *door.Visit, _ op.None) (api.Checkpoint, error) {
		checkpoint, err := log.Checkpoint(v.Ctx)
		if err != nil {
			return api.Checkpoint{}, err
		}
		v.Response().Header().Set("Cache-Control", "no-cache")
		return api.Checkpoint{}, door.WriteJSON(v, http.StatusOK, checkpoint) // as it was signed, perhaps by another version
	})
	a.Handle(op.GetConsistency, func(v *door.Visit, req api.ConsistencyRequest) (api.Consistency, error) {
		return log.Consistency(v.Ctx, req)
	})
	a.Handle(op.ExportAudit, func(v *door.Visit, req api.ExportRequest) (api.AuditExport, error) {
		page, err := log.Export(v.Ctx, v.Actor, req)
		a.LinkNext(v, page.NextCursor)
		return page, err
	})
	a.Serve(op.CheckAudit, log.Check)
	a.ServeID(op.GetReceipt, log.Receipt)
}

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
