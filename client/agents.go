package client

import (
	"context"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
)

// CreateAgent registers an agent.
func (c *Client) CreateAgent(ctx context.Context, req api.AgentRequest) (api.Agent, error) {
	return c.Do(ctx, op.CreateAgent, req)
}

// Agent returns an agent.
func (c *Client) Agent(ctx context.Context, agent string) (api.Agent, error) {
	return c.Do(ctx, op.GetAgent, op.None{}, agent)
}

// Agents lists the credential's own agents.
func (c *Client) Agents(ctx context.Context, page api.Page) (api.List[api.Agent], error) {
	return c.Do(ctx, op.ListAgents, page)
}

// Network lists the agents that the credential can find.
func (c *Client) Network(ctx context.Context, page api.Page) (api.List[api.Agent], error) {
	if page == (api.Page{}) {
		return call[api.List[api.Agent]](ctx, c, newRequest(op.ListNetwork.Spec, api.Page{}))
	}
	found, err := call[api.AgentPage](ctx, c, newRequest(op.ListNetwork.Spec, page))
	return api.List[api.Agent]{Items: found.Agents, Next: found.NextCursor}, err
}

// UpdateAgent changes an agent.
func (c *Client) UpdateAgent(ctx context.Context, agent string, edit api.AgentEdit) (api.Agent, error) {
	return c.Do(ctx, op.UpdateAgent, edit, agent)
}

// DeleteAgent deletes an agent, which ends its friendships, grants and open calls.
func (c *Client) DeleteAgent(ctx context.Context, agent string) error {
	return onlyError(c.Do(ctx, op.DeleteAgent, op.None{}, agent))
}

// CreateAgentKey mints a key that acts as one agent.
func (c *Client) CreateAgentKey(ctx context.Context, agent string, req api.KeyRequest) (api.NewKey, error) {
	return c.Do(ctx, op.CreateAgentKey, req, agent)
}

// AgentKeys lists an agent's keys.
func (c *Client) AgentKeys(ctx context.Context, agent string, page api.Page) (api.List[api.Key], error) {
	return c.Do(ctx, op.ListAgentKeys, page, agent)
}

// AddCapability gives an agent a capability.
func (c *Client) AddCapability(ctx context.Context, agent string, req api.CapabilityRequest) (api.Capability, error) {
	return c.Do(ctx, op.AddCapability, req, agent)
}

// Capabilities lists an agent's capabilities.
func (c *Client) Capabilities(ctx context.Context, agent string, page api.Page) (api.List[api.Capability], error) {
	return c.Do(ctx, op.ListCapabilities, page, agent)
}

// UpdateCapability changes a capability, which is named by id or name.
func (c *Client) UpdateCapability(ctx context.Context, agent, capability string, edit api.CapabilityEdit) (api.Capability, error) {
	return c.Do(ctx, op.UpdateCapability, edit, agent, capability)
}

// DeleteCapability deletes a capability, which ends its grants.
func (c *Client) DeleteCapability(ctx context.Context, agent, capability string) error {
	return onlyError(c.Do(ctx, op.DeleteCapability, op.None{}, agent, capability))
}

// Discover searches the agents that the credential can see.
func (c *Client) Discover(ctx context.Context, q api.DiscoveryQuery) (api.DiscoveryPage, error) {
	return c.Do(ctx, op.Discover, q)
}

// Profile returns an agent with its capabilities, their schemas, and which of them the credential may call.
func (c *Client) Profile(ctx context.Context, agent string) (api.Profile, error) {
	return c.Do(ctx, op.GetProfile, op.None{}, agent)
}
