package client

import (
	"context"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
)

// RegisterIdentity registers an agent's own public key.
func (c *Client) RegisterIdentity(ctx context.Context, agent string, req api.IdentityRequest) (api.Identity, error) {
	return c.Do(ctx, op.RegisterIdentity, req, agent)
}

// Identity returns an agent's identity.
func (c *Client) Identity(ctx context.Context, agent string) (api.Identity, error) {
	return c.Do(ctx, op.GetIdentity, op.None{}, agent)
}

// FindIdentity returns the identity with a token id or a did:key.
func (c *Client) FindIdentity(ctx context.Context, ref string) (api.Identity, error) {
	return c.Do(ctx, op.FindIdentity, op.None{}, ref)
}

// UpdateIdentity changes how an agent receives envelopes.
func (c *Client) UpdateIdentity(ctx context.Context, agent string, edit api.IdentityEdit) (api.Identity, error) {
	return c.Do(ctx, op.UpdateIdentity, edit, agent)
}

// RetireIdentity ends an agent's identity.
func (c *Client) RetireIdentity(ctx context.Context, agent string) error {
	return onlyError(c.Do(ctx, op.RetireIdentity, op.None{}, agent))
}

// Delegate lets a subagent sign for an agent's identity.
func (c *Client) Delegate(ctx context.Context, agent string, req api.DelegationRequest) (api.Delegation, error) {
	return c.Do(ctx, op.Delegate, req, agent)
}

// Subagents lists an identity's delegations.
func (c *Client) Subagents(ctx context.Context, agent string, page api.Page) (api.List[api.Delegation], error) {
	return c.Do(ctx, op.ListSubagents, page, agent)
}

// RevokeSubagent ends the delegation with an id, or all those with a delegate id.
func (c *Client) RevokeSubagent(ctx context.Context, agent, subagent string) ([]api.Delegation, error) {
	return c.Do(ctx, op.RevokeSubagent, op.None{}, agent, subagent)
}

// CheckEnvelope has the relay run the receiver's gate on a message. A message passes only once.
func (c *Client) CheckEnvelope(ctx context.Context, req api.EnvelopeCheckRequest) (api.EnvelopeCheck, error) {
	return c.Do(ctx, op.CheckEnvelope, req)
}
