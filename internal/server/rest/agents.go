package rest

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
)

func (a *API) mountAgents() {
	reg := a.Registry
	list(a, "GET /v1/agents", "List your agents", func(v *door.Visit, page api.Page) (api.List[api.Agent], error) {
		return reg.Agents(v.Ctx, v.Actor, page)
	})
	handle(a, "POST /v1/agents", "Register an agent", func(v *door.Visit, req api.AgentRequest) (api.Agent, error) {
		return reg.CreateAgent(v.Ctx, v.Actor, req)
	})
	handle(a, "GET /v1/agents/:agent", "Get an agent", func(v *door.Visit, _ nothing) (api.Agent, error) {
		return reg.Agent(v.Ctx, v.Actor, v.PathValue("agent"))
	})
	handle(a, "PATCH /v1/agents/:agent", "Change an agent", func(v *door.Visit, edit api.AgentEdit) (api.Agent, error) {
		return reg.UpdateAgent(v.Ctx, v.Actor, v.PathValue("agent"), edit)
	})
	remove(a, "DELETE /v1/agents/:agent", "Delete an agent, which ends its friendships and grants", func(v *door.Visit) error {
		return reg.DeleteAgent(v.Ctx, v.Actor, v.PathValue("agent"))
	})
	handle(a, "POST /v1/agents/:agent/keys", "Mint a key that acts as one agent", func(v *door.Visit, req api.KeyRequest) (api.NewKey, error) {
		return reg.CreateAgentKey(v.Ctx, v.Actor, v.PathValue("agent"), req)
	})
	list(a, "GET /v1/agents/:agent/keys", "List an agent's keys", func(v *door.Visit, page api.Page) (api.List[api.Key], error) {
		return reg.Keys(v.Ctx, v.Actor, v.PathValue("agent"), page)
	})
	handle(a, "POST /v1/agents/:agent/diagnose", "Check that calls can reach an agent, without making one", func(v *door.Visit, _ nothing) ([]api.Finding, error) {
		return a.diagnose(v.Ctx, v.Actor, v.PathValue("agent"))
	})
	handle(a, "GET /v1/network/agents", "List the agents that you can find", a.network)

	list(a, "GET /v1/agents/:agent/capabilities", "List an agent's capabilities", func(v *door.Visit, page api.Page) (api.List[api.Capability], error) {
		return reg.Capabilities(v.Ctx, v.Actor, v.PathValue("agent"), page)
	})
	handle(a, "POST /v1/agents/:agent/capabilities", "Add a capability", func(v *door.Visit, req api.CapabilityRequest) (api.Capability, error) {
		return reg.AddCapability(v.Ctx, v.Actor, v.PathValue("agent"), req)
	})
	handle(a, "PATCH /v1/agents/:agent/capabilities/:capability", "Change a capability", func(v *door.Visit, edit api.CapabilityEdit) (api.Capability, error) {
		return reg.UpdateCapability(v.Ctx, v.Actor, v.PathValue("agent"), v.PathValue("capability"), edit)
	})
	remove(a, "DELETE /v1/agents/:agent/capabilities/:capability", "Delete a capability, which ends its grants", func(v *door.Visit) error {
		return reg.DeleteCapability(v.Ctx, v.Actor, v.PathValue("agent"), v.PathValue("capability"))
	})
}

// network answers with an array unless it is asked for a page, since ChakraMCP's
// earlier SDKs read only the one shape and its later ones the other.
func (a *API) network(v *door.Visit, page api.Page) (any, error) {
	paged := v.QueryParams().Has("limit") || v.QueryParams().Has("cursor")
	if paged && page.Limit <= 0 {
		page.Limit = 20
	}
	found, err := a.Registry.Network(v.Ctx, v.Actor, page)
	if !paged {
		return found.Items, err
	}
	a.linkNext(v, found.Next)
	return api.AgentPage{Agents: found.Items, NextCursor: found.Next}, err
}
