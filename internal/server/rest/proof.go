package rest

import (
	"net/http"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/audit"
	"github.com/parley-relay/parley/internal/server/door"
)

// MountAudit adds checkpoints, exports and receipts.
func (a *API) MountAudit(log *audit.Log) {
	handle(a, "GET /v1/audit/checkpoint", "Get the signed head of the audit log", func(v *door.Visit, _ nothing) (api.Checkpoint, error) {
		checkpoint, err := log.Checkpoint(v.Ctx)
		if err != nil {
			return api.Checkpoint{}, err
		}
		v.Response().Header().Set("Cache-Control", "no-cache")
		return api.Checkpoint{}, door.WriteJSON(v, http.StatusOK, checkpoint) // as it was signed, perhaps by another version
	}).open()
	handle(a, "GET /v1/audit/consistency", "Prove that the audit log has only grown", func(v *door.Visit, req api.ConsistencyRequest) (api.Consistency, error) {
		return log.Consistency(v.Ctx, req)
	}).open()
	handle(a, "GET /v1/audit/export", "Export your accounts' audit entries, with their proofs", func(v *door.Visit, req api.ExportRequest) (api.AuditExport, error) {
		page, err := log.Export(v.Ctx, v.Actor, req)
		a.linkNext(v, page.NextCursor)
		return page, err
	})
	handle(a, "GET /v1/admin/audit/check", "Compare the stored audit entries with the sealed tree", func(v *door.Visit, req api.AuditCheckRequest) (api.AuditCheck, error) {
		return log.Check(v.Ctx, v.Actor, req)
	})
	handle(a, "GET /v1/invocations/:id/receipt", "Get the signed proof of a finished call", func(v *door.Visit, _ nothing) (api.Receipt, error) {
		return log.Receipt(v.Ctx, v.Actor, v.PathValue("id"))
	})
}
