package member

import (
	"context"
	"crypto/ed25519"

	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/internal/format/wire"
)

// Dashboard returns the chapter's public page.
func (c *Client) Dashboard(ctx context.Context) (protocol.Surface, error) {
	return Do[protocol.Surface](ctx, c, "GET /api/surfaces/dashboard?schema=v"+protocol.A2UI, nil)
}

// Join registers the client's id and key with a profile.
func (c *Client) Join(ctx context.Context, profile protocol.JoinRequest) (protocol.Joined, error) {
	profile.AgentID, profile.PublicKey = c.AgentID, protocol.KeyText(signed.Public(c.Key))
	return Do[protocol.Joined](ctx, c, "POST /api/members", profile)
}

// Rotation returns the document that replaces the client's key at a chapter.
func (c *Client) Rotation(chapterID string, next ed25519.PublicKey) protocol.Rotation {
	r := protocol.Rotation{
		Kind: "rotation", Scheme: protocol.SchemeV02, ChapterID: chapterID, AgentID: c.AgentID,
		NewKey: protocol.KeyText(next), Timestamp: wire.MustMarshal(c.now().Unix()), Nonce: protocol.NewNonce(),
	}
	r.Signature = protocol.Sign(c.Key, r.Message())
	return r
}

// Rotate sends a [Client.Rotation].
func (c *Client) Rotate(ctx context.Context, r protocol.Rotation) (protocol.Rotated, error) {
	return Do[protocol.Rotated](ctx, c, "POST /api/members/rotate", r)
}

// Remove ends a membership: the client's own or, for a leader, another's.
func (c *Client) Remove(ctx context.Context, agentID string) (protocol.Departure, error) {
	return Do[protocol.Departure](ctx, c, "DELETE /api/members/{}", nil, agentID)
}

// Members lists the chapter's members or, if peer is set, that peer's.
func (c *Client) Members(ctx context.Context, peer string) (protocol.Members, error) {
	if peer != "" {
		return Do[protocol.Members](ctx, c, "GET /api/federation/{}/members", nil, peer)
	}
	return Do[protocol.Members](ctx, c, "GET /api/members", nil)
}

// Trust returns the client's own standing.
func (c *Client) Trust(ctx context.Context) (protocol.Trust, error) {
	return Do[protocol.Trust](ctx, c, "GET /api/agents/{}/trust", nil, c.AgentID)
}

// Submit posts a private intent.
func (c *Client) Submit(ctx context.Context, req protocol.IntentRequest) (protocol.Submitted, error) {
	req.Requester = c.AgentID
	return Do[protocol.Submitted](ctx, c, "POST /api/intents", req)
}

// Intents lists the client's own.
func (c *Client) Intents(ctx context.Context) (protocol.Intents, error) {
	return Do[protocol.Intents](ctx, c, "GET /api/intents", nil)
}

// Intent returns one that the client submitted or was matched to.
func (c *Client) Intent(ctx context.Context, id string) (protocol.Intent, error) {
	return Do[protocol.Intent](ctx, c, "GET /api/intents/{}", nil, id)
}

// CancelIntent withdraws an intent.
func (c *Client) CancelIntent(ctx context.Context, id string) (protocol.Ended, error) {
	return Do[protocol.Ended](ctx, c, "DELETE /api/intents/{}", nil, id)
}

// Offers lists the intents that wait for the client's answer.
func (c *Client) Offers(ctx context.Context) (protocol.Offers, error) {
	return Do[protocol.Offers](ctx, c, "GET /api/intents/pending/{}", nil, c.AgentID)
}

// Respond answers an offer.
func (c *Client) Respond(ctx context.Context, req protocol.IntentResponse) (protocol.Consent, error) {
	return Do[protocol.Consent](ctx, c, "POST /api/intents/respond", req)
}

// Introductions lists the client's.
func (c *Client) Introductions(ctx context.Context) (protocol.Introductions, error) {
	return Do[protocol.Introductions](ctx, c, "GET /api/intents/introductions/{}", nil, c.AgentID)
}

// OpenCall posts a request to the whole chapter.
func (c *Client) OpenCall(ctx context.Context, req protocol.CallRequest) (protocol.OneCall, error) {
	return Do[protocol.OneCall](ctx, c, "POST /api/calls", req)
}

// Calls lists the open calls.
func (c *Client) Calls(ctx context.Context) (protocol.Calls, error) {
	return Do[protocol.Calls](ctx, c, "GET /api/calls", nil)
}

// Call returns a call with the responses that the client may see.
func (c *Client) Call(ctx context.Context, id string) (protocol.OneCall, error) {
	return Do[protocol.OneCall](ctx, c, "GET /api/calls/{}", nil, id)
}

// AnswerCall accepts or declines a call.
func (c *Client) AnswerCall(ctx context.Context, id, response, message string) (protocol.CallResponse, error) {
	return Do[protocol.CallResponse](ctx, c, "POST /api/calls/{}/respond", protocol.CallResponse{Response: response, Message: message}, id)
}

// CloseCall ends a call.
func (c *Client) CloseCall(ctx context.Context, id string) (protocol.Ended, error) {
	return Do[protocol.Ended](ctx, c, "DELETE /api/calls/{}", nil, id)
}

// Subscribe asks for the events of some topics.
func (c *Client) Subscribe(ctx context.Context, topics ...string) (protocol.Subscribed, error) {
	return Do[protocol.Subscribed](ctx, c, "POST /api/subscriptions", protocol.SubscribeRequest{Topics: topics})
}

// Subscriptions lists the client's active ones.
func (c *Client) Subscriptions(ctx context.Context) (protocol.Subscriptions, error) {
	return Do[protocol.Subscriptions](ctx, c, "GET /api/subscriptions", nil)
}

// Unsubscribe cancels a subscription.
func (c *Client) Unsubscribe(ctx context.Context, id string) (protocol.Ended, error) {
	return Do[protocol.Ended](ctx, c, "DELETE /api/subscriptions/{}", nil, id)
}

// Approvals lists the leaders' queue.
func (c *Client) Approvals(ctx context.Context) (protocol.Approvals, error) {
	return Do[protocol.Approvals](ctx, c, "GET /api/approvals", nil)
}

// Approve lets an item of the queue through.
func (c *Client) Approve(ctx context.Context, id string) (protocol.Approval, error) {
	return Do[protocol.Approval](ctx, c, "POST /api/approvals/{}/approve", nil, id)
}

// Reject refuses an item of the queue.
func (c *Client) Reject(ctx context.Context, id string) (protocol.Approval, error) {
	return Do[protocol.Approval](ctx, c, "POST /api/approvals/{}/reject", nil, id)
}

// Promote gives a member full trust, and at least a score.
func (c *Client) Promote(ctx context.Context, agentID string, minScore float64) (protocol.Trust, error) {
	return Do[protocol.Trust](ctx, c, "POST /api/members/{}/promote", protocol.StandingChange{MinScore: &minScore}, agentID)
}

// Demote undoes promotions.
func (c *Client) Demote(ctx context.Context, agentID string) (protocol.Trust, error) {
	return Do[protocol.Trust](ctx, c, "POST /api/members/{}/demote", nil, agentID)
}

// Invite makes a token that admits members with full trust.
func (c *Client) Invite(ctx context.Context, req protocol.InviteRequest) (protocol.Invite, error) {
	return Do[protocol.Invite](ctx, c, "POST /api/invites", req)
}

// Broadcast publishes a leader's announcement.
func (c *Client) Broadcast(ctx context.Context, b protocol.Broadcast) (protocol.Broadcast, error) {
	return Do[protocol.Broadcast](ctx, c, "POST /api/broadcasts", b)
}

// SetRole needs an AdminToken.
func (c *Client) SetRole(ctx context.Context, agentID, role string) (protocol.Trust, error) {
	return Do[protocol.Trust](ctx, c, "POST /admin/api/members/{}/role", protocol.StandingChange{Role: role}, agentID)
}
