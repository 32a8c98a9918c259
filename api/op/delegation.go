package op

import "github.com/parley-relay/parley/api"

// Manifests and contracts.
var (
	SetManifest     = declare[File, api.Manifest]("PUT /v1/agents/:agent/manifest", Owner, "Sign a new version of an agent's manifest, given as JSON or YAML")
	GetManifest     = declare[api.ManifestQuery, api.Manifest]("GET /v1/agents/:agent/manifest", AnyKey, "Get an agent's signed manifest")
	RevokeManifest  = declare[None, api.Manifest]("DELETE /v1/agents/:agent/manifest", Owner, "Revoke an agent's manifest")
	ProposeContract = declare[api.ContractRequest, api.Contract]("POST /v1/contracts", AnyKey, "Propose a contract between two friends")
	ListContracts   = declare[api.Filter, api.List[api.Contract]]("GET /v1/contracts", AnyKey, "List your contracts")
	GetContract     = declare[None, api.Contract]("GET /v1/contracts/:id", AnyKey, "Get a contract, with both manifests and their differences")
	ApproveContract = declare[api.ContractApproval, api.Contract]("POST /v1/contracts/:id/approve", Owner, "Approve the contract that has this hash")
	ReportOutcome   = declare[api.OutcomeReport, api.ReputationEntry]("POST /v1/contracts/:id/reputation", Owner, "Report what became of a commitment")
	ListReputation  = declare[api.Page, api.List[api.ReputationEntry]]("GET /v1/contracts/:id/reputation", AnyKey, "List a contract's signed log of outcomes")
	EndContract     = declare[None, api.Contract]("POST /v1/contracts/:id/end", Owner, "Reject a proposed contract, or revoke an active one")
	RejectContract  = declare[None, api.Contract]("POST /v1/contracts/:id/reject", Owner, "The same as end")
	RevokeContract  = declare[None, api.Contract]("POST /v1/contracts/:id/revoke", Owner, "The same as end")
)
