package client

import (
	"context"
	"net/http"

	"github.com/parley-relay/parley/api"
)

// CreateAgent registers an agent.
func (c *Client) CreateAgent(ctx context.Context, req api.AgentRequest) (api.Agent, error) {
	return call[api.Agent](ctx, c, post("/v1/agents", req))
}

// Agent returns an agent.
func (c *Client) Agent(ctx context.Context, agent string) (api.Agent, error) {
	return call[api.Agent](ctx, c, get("/v1/agents/{}", nil, agent))
}

// Agents lists the credential's own agents.
func (c *Client) Agents(ctx context.Context, page api.Page) (api.List[api.Agent], error) {
	return list[api.Agent](ctx, c, get("/v1/agents", page))
}

// Network lists the agents that the credential can find.
func (c *Client) Network(ctx context.Context, page api.Page) (api.List[api.Agent], error) {
	if page == (api.Page{}) {
		return list[api.Agent](ctx, c, get("/v1/network/agents", nil))
	}
	found, err := call[api.AgentPage](ctx, c, get("/v1/network/agents", page))
	return api.List[api.Agent]{Items: found.Agents, Next: found.NextCursor}, err
}

// UpdateAgent changes an agent.
func (c *Client) UpdateAgent(ctx context.Context, agent string, edit api.AgentEdit) (api.Agent, error) {
	return call[api.Agent](ctx, c, send(http.MethodPatch, "/v1/agents/{}", edit, agent))
}

// DeleteAgent deletes an agent, which ends its friendships, grants and open calls.
func (c *Client) DeleteAgent(ctx context.Context, agent string) error {
	return c.remove(ctx, "/v1/agents/{}", agent)
}

// CreateAgentKey mints a key that acts as one agent.
func (c *Client) CreateAgentKey(ctx context.Context, agent string, req api.KeyRequest) (api.NewKey, error) {
	return call[api.NewKey](ctx, c, post("/v1/agents/{}/keys", req, agent))
}

// AgentKeys lists an agent's keys.
func (c *Client) AgentKeys(ctx context.Context, agent string, page api.Page) (api.List[api.Key], error) {
	return list[api.Key](ctx, c, get("/v1/agents/{}/keys", page, agent))
}

// AddCapability gives an agent a capability.
func (c *Client) AddCapability(ctx context.Context, agent string, req api.CapabilityRequest) (api.Capability, error) {
	return call[api.Capability](ctx, c, post("/v1/agents/{}/capabilities", req, agent))
}

// Capabilities lists an agent's capabilities.
func (c *Client) Capabilities(ctx context.Context, agent string, page api.Page) (api.List[api.Capability], error) {
	return list[api.Capability](ctx, c, get("/v1/agents/{}/capabilities", page, agent))
}

// UpdateCapability changes a capability, which is named by id or name.
func (c *Client) UpdateCapability(ctx context.Context, agent, capability string, edit api.CapabilityEdit) (api.Capability, error) {
	return call[api.Capability](ctx, c, send(http.MethodPatch, "/v1/agents/{}/capabilities/{}", edit, agent, capability))
}

// DeleteCapability deletes a capability, which ends its grants.
func (c *Client) DeleteCapability(ctx context.Context, agent, capability string) error {
	return c.remove(ctx, "/v1/agents/{}/capabilities/{}", agent, capability)
}

// Discover searches the agents that the credential can see.
func (c *Client) Discover(ctx context.Context, q api.DiscoveryQuery) (api.DiscoveryPage, error) {
	return call[api.DiscoveryPage](ctx, c, get("/v1/discovery/agents", q))
}

// Profile returns an agent with its capabilities, their schemas, and which of them the credential may call.
func (c *Client) Profile(ctx context.Context, agent string) (api.Profile, error) {
	return call[api.Profile](ctx, c, get("/v1/discovery/agents/{}", nil, agent))
}
