package proofrest

import (
	"net/http"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/proof/audit"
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
