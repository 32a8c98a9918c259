package client

import (
	"context"
	"encoding/json"

	"github.com/parley-relay/parley/api"
)

// Signed documents are returned raw, since a signature also covers fields that this version does not know.

// JWKS returns the relay's public keys. It needs no credential.
func (c *Client) JWKS(ctx context.Context) (json.RawMessage, error) {
	return call[json.RawMessage](ctx, c, get("/.well-known/jwks.json", nil))
}

// Checkpoint returns the audit log's latest [api.Checkpoint]. It needs no credential.
func (c *Client) Checkpoint(ctx context.Context) (json.RawMessage, error) {
	return call[json.RawMessage](ctx, c, get("/v1/audit/checkpoint", nil))
}

// Consistency returns the proof that the audit log only grew between two sizes. It needs no credential.
func (c *Client) Consistency(ctx context.Context, req api.ConsistencyRequest) (api.Consistency, error) {
	return call[api.Consistency](ctx, c, get("/v1/audit/consistency", req))
}

// ExportAudit returns one [api.AuditExport].
func (c *Client) ExportAudit(ctx context.Context, req api.ExportRequest) (json.RawMessage, error) {
	return call[json.RawMessage](ctx, c, get("/v1/audit/export", req))
}

// CheckAudit has the relay compare a stretch of its stored entries with its tree. It is for admins.
func (c *Client) CheckAudit(ctx context.Context, req api.AuditCheckRequest) (api.AuditCheck, error) {
	return call[api.AuditCheck](ctx, c, get("/v1/admin/audit/check", req))
}

// Receipt returns the [api.Receipt] of a finished call.
func (c *Client) Receipt(ctx context.Context, invocationID string) (json.RawMessage, error) {
	return call[json.RawMessage](ctx, c, get("/v1/invocations/{}/receipt", nil, invocationID))
}

// Audit lists the audit trail of the user's accounts, newest first.
func (c *Client) Audit(ctx context.Context, filter api.AuditFilter) (api.AuditPage, error) {
	return call[api.AuditPage](ctx, c, get("/v1/audit", filter))
}
