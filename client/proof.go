package client

import (
	"context"
	"encoding/json"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
)

// Signed documents are returned raw, since a signature also covers fields that this version does not know.

// JWKS returns the relay's public keys. It needs no credential.
func (c *Client) JWKS(ctx context.Context) (json.RawMessage, error) {
	return c.Do(ctx, op.GetJWKS, op.None{})
}

// Checkpoint returns the audit log's latest [api.Checkpoint]. It needs no credential.
func (c *Client) Checkpoint(ctx context.Context) (json.RawMessage, error) {
	return call[json.RawMessage](ctx, c, newRequest(op.GetCheckpoint.Spec, op.None{}))
}

// Consistency returns the proof that the audit log only grew between two sizes. It needs no credential.
func (c *Client) Consistency(ctx context.Context, req api.ConsistencyRequest) (api.Consistency, error) {
	return c.Do(ctx, op.GetConsistency, req)
}

// ExportAudit returns one [api.AuditExport].
func (c *Client) ExportAudit(ctx context.Context, req api.ExportRequest) (json.RawMessage, error) {
	return call[json.RawMessage](ctx, c, newRequest(op.ExportAudit.Spec, req))
}

// CheckAudit has the relay compare a stretch of its stored entries with its tree. It is for admins.
func (c *Client) CheckAudit(ctx context.Context, req api.AuditCheckRequest) (api.AuditCheck, error) {
	return c.Do(ctx, op.CheckAudit, req)
}

// Receipt returns the [api.Receipt] of a finished call.
func (c *Client) Receipt(ctx context.Context, invocationID string) (json.RawMessage, error) {
	return call[json.RawMessage](ctx, c, newRequest(op.GetReceipt.Spec, op.None{}, invocationID))
}

// Audit lists the audit trail of the user's accounts, newest first.
func (c *Client) Audit(ctx context.Context, filter api.AuditFilter) (api.AuditPage, error) {
	return c.Do(ctx, op.ListAudit, filter)
}
