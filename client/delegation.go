package client

import (
	"context"
	"net/http"

	"github.com/parley-relay/parley/api"
)

// SetManifest has the relay sign a mandate as the agent's next manifest.
func (c *Client) SetManifest(ctx context.Context, agent string, mandate api.Mandate) (api.Manifest, error) {
	return call[api.Manifest](ctx, c, send(http.MethodPut, "/v1/agents/{}/manifest", mandate, agent))
}

// SetManifestFile is SetManifest for a file of JSON or YAML, as its owner wrote it.
func (c *Client) SetManifestFile(ctx context.Context, agent string, file []byte) (api.Manifest, error) {
	return call[api.Manifest](ctx, c, send(http.MethodPut, "/v1/agents/{}/manifest", file, agent))
}

// Manifest returns a version of an agent's manifest, or with 0, the latest.
func (c *Client) Manifest(ctx context.Context, agent string, version int) (api.Manifest, error) {
	return call[api.Manifest](ctx, c, get("/v1/agents/{}/manifest", api.ManifestQuery{Version: version}, agent))
}

// RevokeManifest stops an agent from calling and answering until it has a new manifest.
func (c *Client) RevokeManifest(ctx context.Context, agent string) (api.Manifest, error) {
	return call[api.Manifest](ctx, c, send(http.MethodDelete, "/v1/agents/{}/manifest", nil, agent))
}

// ProposeContract proposes a contract for both agents' principals to approve.
func (c *Client) ProposeContract(ctx context.Context, req api.ContractRequest) (api.Contract, error) {
	return call[api.Contract](ctx, c, post("/v1/contracts", req))
}

// Contracts lists the credential's contracts.
func (c *Client) Contracts(ctx context.Context, filter api.Filter) (api.List[api.Contract], error) {
	return list[api.Contract](ctx, c, get("/v1/contracts", filter))
}

// Contract returns a contract.
func (c *Client) Contract(ctx context.Context, id string) (api.Contract, error) {
	return call[api.Contract](ctx, c, get("/v1/contracts/{}", nil, id))
}

// ApproveContract approves a contract, if it has that hash.
func (c *Client) ApproveContract(ctx context.Context, id, hash string) (api.Contract, error) {
	return call[api.Contract](ctx, c, post("/v1/contracts/{}/approve", api.ContractApproval{Hash: hash}, id))
}

// EndContract rejects a proposed contract, or revokes an active one.
func (c *Client) EndContract(ctx context.Context, id string) (api.Contract, error) {
	return call[api.Contract](ctx, c, post("/v1/contracts/{}/end", nil, id))
}

// ReportOutcome says what became of a commitment.
func (c *Client) ReportOutcome(ctx context.Context, contractID string, report api.OutcomeReport) (api.ReputationEntry, error) {
	return call[api.ReputationEntry](ctx, c, post("/v1/contracts/{}/reputation", report, contractID))
}

// Reputation returns a contract's signed log, oldest first.
func (c *Client) Reputation(ctx context.Context, contractID string, page api.Page) (api.List[api.ReputationEntry], error) {
	return list[api.ReputationEntry](ctx, c, get("/v1/contracts/{}/reputation", page, contractID))
}
