package client

import (
	"context"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
)

// SetManifest has the relay sign a mandate as the agent's next manifest.
func (c *Client) SetManifest(ctx context.Context, agent string, mandate api.Mandate) (api.Manifest, error) {
	return call[api.Manifest](ctx, c, newRequest(op.SetManifest.Spec, mandate, agent))
}

// SetManifestFile is SetManifest for a file of JSON or YAML, as its owner wrote it.
func (c *Client) SetManifestFile(ctx context.Context, agent string, file []byte) (api.Manifest, error) {
	return c.Do(ctx, op.SetManifest, op.File(file), agent)
}

// Manifest returns a version of an agent's manifest, or with 0, the latest.
func (c *Client) Manifest(ctx context.Context, agent string, version int) (api.Manifest, error) {
	return c.Do(ctx, op.GetManifest, api.ManifestQuery{Version: version}, agent)
}

// RevokeManifest stops an agent from calling and answering until it has a new manifest.
func (c *Client) RevokeManifest(ctx context.Context, agent string) (api.Manifest, error) {
	return c.Do(ctx, op.RevokeManifest, op.None{}, agent)
}

// ProposeContract proposes a contract for both agents' principals to approve.
func (c *Client) ProposeContract(ctx context.Context, req api.ContractRequest) (api.Contract, error) {
	return c.Do(ctx, op.ProposeContract, req)
}

// Contracts lists the credential's contracts.
func (c *Client) Contracts(ctx context.Context, filter api.Filter) (api.List[api.Contract], error) {
	return c.Do(ctx, op.ListContracts, filter)
}

// Contract returns a contract.
func (c *Client) Contract(ctx context.Context, id string) (api.Contract, error) {
	return c.Do(ctx, op.GetContract, op.None{}, id)
}

// ApproveContract approves a contract, if it has that hash.
func (c *Client) ApproveContract(ctx context.Context, id, hash string) (api.Contract, error) {
	return c.Do(ctx, op.ApproveContract, api.ContractApproval{Hash: hash}, id)
}

// EndContract rejects a proposed contract, or revokes an active one.
func (c *Client) EndContract(ctx context.Context, id string) (api.Contract, error) {
	return c.Do(ctx, op.EndContract, op.None{}, id)
}

// ReportOutcome says what became of a commitment.
func (c *Client) ReportOutcome(ctx context.Context, contractID string, report api.OutcomeReport) (api.ReputationEntry, error) {
	return c.Do(ctx, op.ReportOutcome, report, contractID)
}

// Reputation returns a contract's signed log, oldest first.
func (c *Client) Reputation(ctx context.Context, contractID string, page api.Page) (api.List[api.ReputationEntry], error) {
	return c.Do(ctx, op.ListReputation, page, contractID)
}
