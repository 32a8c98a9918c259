package op

import "github.com/parley-relay/parley/api"

// The audit log, receipts and agents' own keys.
var (
	GetCheckpoint  = declare[None, api.Checkpoint]("GET /v1/audit/checkpoint", Anyone, "Get the signed head of the audit log")
	GetConsistency = declare[api.ConsistencyRequest, api.Consistency]("GET /v1/audit/consistency", Anyone, "Prove that the audit log has only grown")
	ExportAudit    = declare[api.ExportRequest, api.AuditExport]("GET /v1/audit/export", Owner, "Export your accounts' audit entries, with their proofs")
	CheckAudit     = declare[api.AuditCheckRequest, api.AuditCheck]("GET /v1/admin/audit/check", Admin, "Compare the stored audit entries with the sealed tree")
	GetReceipt     = declare[None, api.Receipt]("GET /v1/invocations/:id/receipt", AnyKey, "Get the signed proof of a finished call")

	RegisterIdentity = declare[api.IdentityRequest, api.Identity]("POST /v1/agents/:id/identity", AnyKey, "Register an agent's own key")
	GetIdentity      = declare[None, api.Identity]("GET /v1/agents/:id/identity", AnyKey, "Get an agent's identity")
	UpdateIdentity   = declare[api.IdentityEdit, api.Identity]("PATCH /v1/agents/:id/identity", Owner, "Change how an identity receives envelopes")
	RetireIdentity   = declare[None, None]("DELETE /v1/agents/:id/identity", Owner, "Retire an agent's identity")
	FindIdentity     = declare[None, api.Identity]("GET /v1/identities/:id", AnyKey, "Find an identity by token id or did:key")
	Delegate         = declare[api.DelegationRequest, api.Delegation]("POST /v1/agents/:id/subagents", AnyKey, "Let a subagent sign for an identity")
	ListSubagents    = declare[api.Page, api.List[api.Delegation]]("GET /v1/agents/:id/subagents", AnyKey, "List an identity's subagents")
	RevokeSubagent   = declare[None, []api.Delegation]("POST /v1/agents/:id/subagents/:subagent/revoke", AnyKey, "Revoke a subagent, by id or name")
	CheckEnvelope    = declare[api.EnvelopeCheckRequest, api.EnvelopeCheck]("POST /v1/envelopes/verify", AnyKey, "Run the receiver's gate on a message").payload()
)
