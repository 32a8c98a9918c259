package nanda

import (
	"context"
	"strconv"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/chapter"
	"github.com/parley-relay/parley/internal/chapter/protocol"
)

// These turn a method of the chapter into a handler, by what it takes besides the caller.

func plain[Out any](method func(context.Context, chapter.Caller) (Out, error)) func(*visit) (any, error) {
	return func(v *visit) (any, error) { return method(v.Ctx, v.caller) }
}

func withID[Out any](method func(context.Context, chapter.Caller, string) (Out, error)) func(*visit) (any, error) {
	return func(v *visit) (any, error) { return method(v.Ctx, v.caller, v.PathValue("id")) }
}

func withBody[In, Out any](method func(context.Context, chapter.Caller, In) (Out, error)) func(*visit) (any, error) {
	return withBoth(func(ctx context.Context, caller chapter.Caller, _ string, body In) (Out, error) {
		return method(ctx, caller, body)
	})
}

func withBoth[In, Out any](method func(context.Context, chapter.Caller, string, In) (Out, error)) func(*visit) (any, error) {
	return func(v *visit) (any, error) {
		body, err := decode[In](v)
		if err != nil {
			return nil, err
		}
		return method(v.Ctx, v.caller, v.PathValue("id"), body)
	}
}

func (n *nanda) mountPublic() {
	c, base := n.chapter, n.Registry.PublicURL
	n.handle("GET /health", anyone, func(v *visit) (any, error) { return c.Health(v.Ctx) })
	n.handle("GET /api/version", anyone, func(*visit) (any, error) { return c.Versions(), nil })
	n.handle("GET /api/federation", anyone, func(v *visit) (any, error) { return c.Federation(v.Ctx) })
	n.handle("GET /api/agents", anyone, func(v *visit) (any, error) {
		page, _ := strconv.Atoi(v.QueryParam("page")) // anything else means the default
		limit, _ := strconv.Atoi(v.QueryParam("limit"))
		return c.Listing(v.Ctx, page, limit)
	})
	n.handle("GET /api/surfaces/dashboard", anyone, func(v *visit) (any, error) {
		if schema := strings.TrimPrefix(v.QueryParam("schema"), "v"); schema != "" && schema != protocol.A2UI {
			return nil, api.Errorf(api.InvalidRequest, "schema can only be v%s", protocol.A2UI)
		}
		return c.Dashboard(v.Ctx)
	})
	n.handle("GET /.well-known/nanda-agent.json", anyone, func(*visit) (any, error) {
		return map[string]string{"agent_id": c.ID, "did": c.DID, "facts_url": base + "/health", "a2a_url": base}, nil
	})
	n.handle("GET /.well-known/did.json", anyone, func(*visit) (any, error) {
		multibase := strings.TrimPrefix(c.DID, "did:key:")
		keyID := c.DID + "#" + multibase
		return map[string]any{
			"@context": []string{"https://www.w3.org/ns/did/v1", "https://w3id.org/security/suites/ed25519-2020/v1"}, "id": c.DID,
			"verificationMethod": []map[string]string{{"id": keyID, "type": "Ed25519VerificationKey2020", "controller": c.DID, "publicKeyMultibase": multibase}},
			"authentication":     []string{keyID},
		}, nil
	})
}

func (n *nanda) mountMembers() {
	c := n.chapter
	n.handle("POST /api/members", anyone, func(v *visit) (any, error) {
		body, err := decodeUnsigned[protocol.JoinRequest](n, v)
		if err != nil {
			return nil, err
		}
		return c.Join(v.Ctx, v.request, body)
	})
	n.handle("POST /api/members/rotate", anyone, func(v *visit) (any, error) {
		body, err := decodeUnsigned[protocol.Rotation](n, v)
		if err != nil {
			return nil, err
		}
		return c.Rotate(v.Ctx, body)
	})
	n.handle("GET /api/members", member|peer|operator|costly, plain(c.Members))
	n.handle("DELETE /api/members/:id", leader, func(v *visit) (any, error) {
		return c.Remove(v.Ctx, v.caller, v.PathValue("id"), v.QueryParam("reason"))
	})
	n.handle("GET /api/agents/:id/trust", anyone|member|operator, withID(c.Trust))
	n.handle("POST /api/members/:id/promote", leader, withBoth(c.Promote))
	n.handle("POST /api/members/:id/demote", leader, withBoth(c.Demote))
	n.handle("POST /api/members/:id/trust", leader, withBoth(c.Judge))
	n.handle("POST /admin/api/members/:id/role", operator, withBoth(c.SetRole))
	n.handle("POST /api/invites", leader, withBody(c.Invite))
	n.handle("GET /api/approvals", leader, plain(c.Approvals))
	n.handle("POST /api/approvals/:id/approve", leader, func(v *visit) (any, error) { return c.Decide(v.Ctx, v.caller, v.PathValue("id"), true) })
	n.handle("POST /api/approvals/:id/reject", leader, func(v *visit) (any, error) { return c.Decide(v.Ctx, v.caller, v.PathValue("id"), false) })
	n.handle("GET /api/federation/:id/members", member|costly, withID(c.PeerMembers))
}

// decodeUnsigned is decode for a write that needs no member's signature, and so is paced by address.
func decodeUnsigned[T any](n *nanda, v *visit) (body T, _ error) {
	if err := n.pace(v, n.joins, v.Network(), "joins and key rotations from your address"); err != nil {
		return body, err
	}
	return decode[T](v)
}

func (n *nanda) mountIntents() {
	c := n.chapter
	n.handle("POST /api/intents", member, withBody(c.Submit))
	n.handle("GET /api/intents", member, plain(c.Intents))
	n.handle("GET /api/intents/:id", member, withID(c.Intent))
	n.handle("DELETE /api/intents/:id", member, withID(c.CancelIntent))
	n.handle("POST /api/intents/respond", member, withBody(c.Respond))
	n.handle("POST /api/intents/match", member|peer, withBody(c.CountMatches))
	// These answer for the signer, whoever the path names.
	n.handle("GET /api/intents/pending/:id", member, plain(c.Offers))
	n.handle("GET /api/intents/introductions/:id", member, plain(c.Introductions))

	n.handle("POST /api/calls", member, withBody(c.OpenCall))
	n.handle("GET /api/calls", member, plain(c.Calls))
	n.handle("GET /api/calls/:id", member, withID(c.Call))
	n.handle("DELETE /api/calls/:id", member|operator, withID(c.CloseCall))
	n.handle("POST /api/calls/:id/respond", member, withBoth(c.AnswerCall))
}

func (n *nanda) mountEvents() {
	c := n.chapter
	n.handle("POST /api/subscriptions", member, withBody(c.Subscribe))
	n.handle("GET /api/subscriptions", member, plain(c.Subscriptions))
	n.handle("DELETE /api/subscriptions/:id", member, withID(c.Unsubscribe))
	n.handle("GET /api/subscriptions/:id/stream", member, n.stream)
	n.handle("POST /api/broadcasts", leader, withBody(c.Broadcast))
	n.handle("POST /api/federation/broadcast/inbox", peer, withBody(c.Hear))
}
