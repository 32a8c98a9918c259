package client

import (
	"context"
	"time"

	"github.com/parley-relay/parley/api"
)

// RequestAccess asks an agent's owner for a capability. Asking again returns the request that is pending.
func (c *Client) RequestAccess(ctx context.Context, ask api.AccessAsk) (api.AccessRequest, error) {
	return call[api.AccessRequest](ctx, c, post("/v1/access-requests", ask))
}

// AccessRequest returns a request, once it is decided or the wait is over.
func (c *Client) AccessRequest(ctx context.Context, id string, wait time.Duration) (api.AccessRequest, error) {
	return call[api.AccessRequest](ctx, c, get("/v1/access-requests/{}", waitFor(wait), id))
}

// AccessRequests lists the requests that the credential made or received.
func (c *Client) AccessRequests(ctx context.Context, filter api.Filter) (api.List[api.AccessRequest], error) {
	return list[api.AccessRequest](ctx, c, get("/v1/access-requests", filter))
}

// AcceptRequest makes the friendship and the grant that a request asks for.
func (c *Client) AcceptRequest(ctx context.Context, id string, reply api.AccessReply) (api.AccessRequest, error) {
	return call[api.AccessRequest](ctx, c, post("/v1/access-requests/{}/accept", reply, id))
}

// DenyRequest refuses a request. The requester sees the message.
func (c *Client) DenyRequest(ctx context.Context, id, message string) (api.AccessRequest, error) {
	return call[api.AccessRequest](ctx, c, post("/v1/access-requests/{}/deny", api.AccessReply{Message: message}, id))
}

// CancelRequest withdraws a request.
func (c *Client) CancelRequest(ctx context.Context, id string) (api.AccessRequest, error) {
	return call[api.AccessRequest](ctx, c, post("/v1/access-requests/{}/cancel", nil, id))
}

// CreateShare makes a link that gives whoever accepts it a friendship and grants.
func (c *Client) CreateShare(ctx context.Context, req api.ShareRequest) (api.Share, error) {
	return call[api.Share](ctx, c, post("/v1/shares", req))
}

// Shares lists the links to the credential's agents.
func (c *Client) Shares(ctx context.Context, filter api.Filter) (api.List[api.Share], error) {
	return list[api.Share](ctx, c, get("/v1/shares", filter))
}

// RevokeShare stops a link from being accepted.
func (c *Client) RevokeShare(ctx context.Context, id string) (api.Share, error) {
	return call[api.Share](ctx, c, post("/v1/shares/{}/revoke", nil, id))
}

// PreviewShare shows what the link with a token offers.
func (c *Client) PreviewShare(ctx context.Context, token string) (api.SharePreview, error) {
	return call[api.SharePreview](ctx, c, get("/v1/share-links/{}", nil, token))
}

// AcceptShare accepts the link with a token. A client with no credential does so as a new guest.
func (c *Client) AcceptShare(ctx context.Context, token string, reply api.ShareReply) (api.ShareWelcome, error) {
	return call[api.ShareWelcome](ctx, c, post("/v1/share-links/{}/accept", reply, token))
}
