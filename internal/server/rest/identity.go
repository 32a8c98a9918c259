package rest

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/identity"
	"github.com/parley-relay/parley/internal/server/door"
)

// MountIdentities adds agents' own keys, their subagents, and the check of an envelope.
func (a *API) MountIdentities(ids *identity.Identities) {
	handle(a, "POST /v1/agents/:id/identity", "Register an agent's own key", func(v *door.Visit, req api.IdentityRequest) (api.Identity, error) {
		return ids.Register(v.Ctx, v.Actor, v.PathValue("id"), req)
	})
	handle(a, "GET /v1/agents/:id/identity", "Get an agent's identity", func(v *door.Visit, _ nothing) (api.Identity, error) {
		return ids.OfAgent(v.Ctx, v.Actor, v.PathValue("id"))
	})
	handle(a, "PATCH /v1/agents/:id/identity", "Change how an identity receives envelopes", func(v *door.Visit, edit api.IdentityEdit) (api.Identity, error) {
		return ids.Update(v.Ctx, v.Actor, v.PathValue("id"), edit)
	})
	remove(a, "DELETE /v1/agents/:id/identity", "Retire an agent's identity", func(v *door.Visit) error {
		return ids.Retire(v.Ctx, v.Actor, v.PathValue("id"))
	})
	handle(a, "GET /v1/identities/:id", "Find an identity by token id or did:key", func(v *door.Visit, _ nothing) (api.Identity, error) {
		return ids.Lookup(v.Ctx, v.Actor, v.PathValue("id"))
	})

	handle(a, "POST /v1/agents/:id/subagents", "Let a subagent sign for an identity", func(v *door.Visit, req api.DelegationRequest) (api.Delegation, error) {
		return ids.Delegate(v.Ctx, v.Actor, v.PathValue("id"), req)
	})
	list(a, "GET /v1/agents/:id/subagents", "List an identity's subagents", func(v *door.Visit, page api.Page) (api.List[api.Delegation], error) {
		return ids.Delegations(v.Ctx, v.Actor, v.PathValue("id"), page)
	})
	handle(a, "POST /v1/agents/:id/subagents/:subagent/revoke", "Revoke a subagent, by id or name", func(v *door.Visit, _ nothing) ([]api.Delegation, error) {
		return ids.Revoke(v.Ctx, v.Actor, v.PathValue("id"), v.PathValue("subagent"))
	})

	handle(a, "POST /v1/envelopes/verify", "Run the receiver's gate on a message", func(v *door.Visit, req api.EnvelopeCheckRequest) (api.EnvelopeCheck, error) {
		return ids.Check(v.Ctx, v.Actor, req)
	}).withPayload()
}
