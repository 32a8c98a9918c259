package rest

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
)

func (a *API) mountDelegation() {
	g := a.Grants
	handle(a, "PUT /v1/agents/:agent/manifest", "Sign a new version of an agent's manifest, given as JSON or YAML", func(v *door.Visit, body file) (api.Manifest, error) {
		return g.SetManifest(v.Ctx, v.Actor, v.PathValue("agent"), body)
	})
	handle(a, "GET /v1/agents/:agent/manifest", "Get an agent's signed manifest", func(v *door.Visit, q api.ManifestQuery) (api.Manifest, error) {
		return g.Manifest(v.Ctx, v.Actor, v.PathValue("agent"), q.Version)
	})
	handle(a, "DELETE /v1/agents/:agent/manifest", "Revoke an agent's manifest", func(v *door.Visit, _ nothing) (api.Manifest, error) {
		return g.RevokeManifest(v.Ctx, v.Actor, v.PathValue("agent"))
	})

	handle(a, "POST /v1/contracts", "Propose a contract between two friends", func(v *door.Visit, req api.ContractRequest) (api.Contract, error) {
		return g.ProposeContract(v.Ctx, v.Actor, req)
	})
	list(a, "GET /v1/contracts", "List your contracts", func(v *door.Visit, filter api.Filter) (api.List[api.Contract], error) {
		return g.Contracts(v.Ctx, v.Actor, filter)
	})
	handle(a, "GET /v1/contracts/:id", "Get a contract, with both manifests and their differences", func(v *door.Visit, _ nothing) (api.Contract, error) {
		return g.Contract(v.Ctx, v.Actor, v.PathValue("id"))
	})
	handle(a, "POST /v1/contracts/:id/approve", "Approve the contract that has this hash", func(v *door.Visit, approval api.ContractApproval) (api.Contract, error) {
		return g.ApproveContract(v.Ctx, v.Actor, v.PathValue("id"), approval)
	})
	end := func(v *door.Visit, _ nothing) (api.Contract, error) {
		return g.EndContract(v.Ctx, v.Actor, v.PathValue("id"))
	}
	handle(a, "POST /v1/contracts/:id/end", "Reject a proposed contract, or revoke an active one", end)
	handle(a, "POST /v1/contracts/:id/reject", "The same as end", end)
	handle(a, "POST /v1/contracts/:id/revoke", "The same as end", end)
	handle(a, "POST /v1/contracts/:id/reputation", "Report what became of a commitment", func(v *door.Visit, report api.OutcomeReport) (api.ReputationEntry, error) {
		return g.ReportOutcome(v.Ctx, v.Actor, v.PathValue("id"), report)
	})
	list(a, "GET /v1/contracts/:id/reputation", "List a contract's signed log of outcomes", func(v *door.Visit, page api.Page) (api.List[api.ReputationEntry], error) {
		return g.Reputation(v.Ctx, v.Actor, v.PathValue("id"), page)
	})
}
