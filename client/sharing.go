package client

import (
	"context"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
)

// RequestAccess asks an agent's owner for a capability. Asking again returns the request that is pending.
func (c *Client) RequestAccess(ctx context.Context, ask api.AccessAsk) (api.AccessRequest, error) {
	return c.Do(ctx, op.RequestAccess, ask)
}

// AccessRequest returns a request, once it is decided or the wait is over.
func (c *Client) AccessRequest(ctx context.Context, id string, wait time.Duration) (api.AccessRequest, error) {
	return c.Do(ctx, op.GetAccessRequest, waitFor(wait), id)
}

// AccessRequests lists the requests that the credential made or received.
func (c *Client) AccessRequests(ctx context.Context, filter api.Filter) (api.List[api.AccessRequest], error) {
	return c.Do(ctx, op.ListAccessRequests, filter)
}

// AcceptRequest makes the friendship and the grant that a request asks for.
func (c *Client) AcceptRequest(ctx context.Context, id string, reply api.AccessReply) (api.AccessRequest, error) {
	return c.Do(ctx, op.AcceptRequest, reply, id)
}

// DenyRequest refuses a request. The requester sees the message.
func (c *Client) DenyRequest(ctx context.Context, id, message string) (api.AccessRequest, error) {
	return c.Do(ctx, op.DenyRequest, api.AccessReply{Message: message}, id)
}

// CancelRequest withdraws a request.
func (c *Client) CancelRequest(ctx context.Context, id string) (api.AccessRequest, error) {
	return c.Do(ctx, op.CancelRequest, op.None{}, id)
}

// CreateShare makes a link that gives whoever accepts it a friendship and grants.
func (c *Client) CreateShare(ctx context.Context, req api.ShareRequest) (api.Share, error) {
	return c.Do(ctx, op.CreateShare, req)
}

// Shares lists the links to the credential's agents.
func (c *Client) Shares(ctx context.Context, filter api.Filter) (api.List[api.Share], error) {
	return c.Do(ctx, op.ListShares, filter)
}

// RevokeShare stops a link from being accepted.
func (c *Client) RevokeShare(ctx context.Context, id string) (api.Share, error) {
	return c.Do(ctx, op.RevokeShare, op.None{}, id)
}

// PreviewShare shows what the link with a token offers.
func (c *Client) PreviewShare(ctx context.Context, token string) (api.SharePreview, error) {
	return c.Do(ctx, op.PreviewShare, op.None{}, token)
}

// AcceptShare accepts the link with a token. A client with no credential does so as a new guest.
func (c *Client) AcceptShare(ctx context.Context, token string, reply api.ShareReply) (api.ShareWelcome, error) {
	return c.Do(ctx, op.AcceptShare, reply, token)
}
