package client

import (
	"context"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
)

// ProposeFriendship asks another agent for friendship.
func (c *Client) ProposeFriendship(ctx context.Context, req api.FriendshipRequest) (api.Friendship, error) {
	return c.Do(ctx, op.ProposeFriendship, req)
}

// Friendship returns a friendship, once it is decided or the wait is over.
func (c *Client) Friendship(ctx context.Context, id string, wait time.Duration) (api.Friendship, error) {
	return c.Do(ctx, op.GetFriendship, waitFor(wait), id)
}

// Friendships lists the credential's friendships.
func (c *Client) Friendships(ctx context.Context, filter api.Filter) (api.List[api.Friendship], error) {
	return c.Do(ctx, op.ListFriendships, filter)
}

// Move is something that a party can do to a friendship.
type Move string

// A proposal's target accepts, rejects or counters it, and its proposer cancels it.
// Either side can end an accepted friendship.
const (
	Accept  Move = "accept"
	Reject  Move = "reject"
	Counter Move = "counter"
	Cancel  Move = "cancel"
	End     Move = "end"
)

// MoveFriendship makes a move. For Counter it returns the new proposal.
func (c *Client) MoveFriendship(ctx context.Context, id string, move Move, reply api.FriendshipReply) (api.Friendship, error) {
	moves := map[Move]op.Op[api.FriendshipReply, api.Friendship]{
		Accept: op.AcceptFriendship, Reject: op.RejectFriendship, Counter: op.CounterFriendship, Cancel: op.CancelFriendship, End: op.EndFriendship,
	}
	o, known := moves[move]
	if !known {
		return api.Friendship{}, api.Errorf(api.InvalidRequest, "%q is not a move of a friendship", move)
	}
	return c.Do(ctx, o, reply, id)
}

// CreateGrant lets a friend call a capability.
func (c *Client) CreateGrant(ctx context.Context, req api.GrantRequest) (api.Grant, error) {
	return c.Do(ctx, op.CreateGrant, req)
}

// Grant returns a grant.
func (c *Client) Grant(ctx context.Context, id string) (api.Grant, error) {
	return c.Do(ctx, op.GetGrant, op.None{}, id)
}

// Grants lists the grants that the credential gave or holds.
func (c *Client) Grants(ctx context.Context, filter api.Filter) (api.List[api.Grant], error) {
	return c.Do(ctx, op.ListGrants, filter)
}

// RevokeGrant ends a grant and its open calls.
func (c *Client) RevokeGrant(ctx context.Context, id, reason string) (api.Grant, error) {
	return c.Do(ctx, op.RevokeGrant, api.RevokeRequest{Reason: reason}, id)
}

// Access says what an agent still needs before it can call a capability.
func (c *Client) Access(ctx context.Context, q api.AccessQuery) (api.Access, error) {
	return c.Do(ctx, op.GetAccess, q)
}
