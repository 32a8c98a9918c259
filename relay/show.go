package relay

import (
	"encoding/json"
	"fmt"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// show returns a call as the actor may see it, without its payloads.
func show(v *registry.Viewer, stored store.Invocation) api.Invocation {
	inv := viewOf(v, stored)
	target, caller := store.Agents.Ref(v, inv.Target), store.Agents.Ref(v, inv.Caller)
	capability := store.Capabilities.Ref(v, inv.CapabilityID)
	shown := api.Invocation{
		ID: inv.ID, Status: inv.Status, GrantID: api.OrNil(inv.GrantID), Tier: "friend",
		WaitingFor: api.OrNil(inv.Detail.WaitingFor), Envelope: inv.Detail.Envelope,
		ErrorCode: api.OrNil(inv.Detail.ErrorCode), PayloadsExpired: inv.Detail.PayloadsExpired,
		GranterAgentID: target.ID, GranterAgent: target.Ref(), GranterDisplayName: target.Name,
		GranteeAgentID: caller.ID, GranteeAgent: caller.Ref(), GranteeDisplayName: caller.Name, GranteeAccountID: caller.AccountID,
		CapabilityID: capability.ID, CapabilityName: capability.Name, Semantics: capability.Semantics,
		ContextID: inv.Detail.ContextID, ParentID: inv.Detail.ParentID, Hops: inv.Detail.Hops, Traceparent: inv.Detail.Traceparent,
		Deliveries: inv.Deliveries, LeaseUntil: api.OrNil(inv.LeaseUntil),
		CreatedAt: inv.CreatedAt, ClaimedAt: api.OrNil(inv.ClaimedAt), ExpiresAt: api.OrNil(inv.Deadline),
		IServed: inv.Serving, IInvoked: inv.Calling,
		Events: inv.Detail.Events, Follow: inv.Detail.Followed, ErrorMessage: api.OrNil(inv.errorText()),
		Commitment: inv.Detail.Commitment, ResultCommitment: inv.Detail.ResultCommitment,
	}

	if inv.Status.Final() {
		shown.ElapsedMS = int32(inv.EndedAt.Sub(inv.CreatedAt).Milliseconds())
	}

	if inv.Detail.WaitingFor == api.WaitingForApproval {
		shown.ApprovalID = inv.Detail.ApprovalID
	}
	if inv.GrantID == "" && (capability.PublicQuota > 0 || !inv.Detail.Refused) {
		shown.Tier = "public"
	} else if !inv.Detail.Refused {
		shown.Friendship, shown.Grant = showAuthority(v, stored, capability)
	}
	return shown
}

// withPeers tells a caller whether the targets of its open calls are around. Only a view can read that.
func withPeers(v *registry.Viewer, shown []api.Invocation) []api.Invocation {
	for i, inv := range shown {
		if inv.IInvoked && !inv.Status.Final() {
			shown[i].Peer = new(v.Presence(store.Agents.Ref(v, inv.GranterAgentID)))
		}
	}
	return shown
}

// showAuthority returns what a call was accepted under. Only the statuses of those
// records can have changed since, and what they were then is known.
func showAuthority(v *registry.Viewer, inv store.Invocation, capability store.Capability) (*api.FriendshipContext, *api.GrantContext) {
	g := store.Grants.Ref(v, inv.GrantID)
	f := store.Friendships.Ref(v, g.FriendshipID)
	friendship := &api.FriendshipContext{
		ID: f.ID, Status: api.FriendshipAccepted, ProposerAgentID: f.Proposer, TargetAgentID: f.Target,
		ProposerMessage: api.OrNil(f.Message), ResponseMessage: api.OrNil(f.Response), DecidedAt: api.OrNil(f.DecidedAt),
	}
	return friendship, &api.GrantContext{
		ID: g.ID, Status: api.GrantStatusActive, GranterAgentID: g.Granter, GranteeAgentID: g.Grantee,
		CapabilityID: capability.ID, CapabilityName: capability.Name, CapabilityVisibility: capability.Visibility,
		Purpose: api.OrNil(g.Purpose), GrantedAt: g.GrantedAt, ExpiresAt: api.OrNil(g.ExpiresAt),
	}
}

// showAll returns calls with their payloads. One larger than limit gives way to a marker.
func showAll(v *registry.Viewer, invs []store.Invocation, limit int) []api.Invocation {
	shown := make([]api.Invocation, len(invs))
	var ids []string
	var fields []*json.RawMessage
	for i, stored := range invs {
		inv := viewOf(v, stored)
		shown[i] = show(v, stored)
		want := func(p store.Payload, field *json.RawMessage) {
			if p.ID != "" && p.Size <= limit {
				ids, fields = append(ids, p.ID), append(fields, field)
			} else if p.ID != "" {
				*field = fmt.Appendf(nil, `{"__chakramcp_truncated__":true,"original_byte_length":%d}`, p.Size)
				shown[i].Shortened = true
			}
		}
		want(inv.Input, &shown[i].Input)
		want(inv.Output, &shown[i].Output)
		if limit >= api.MaxPayload || inv.Detail.EventBytes <= limit {
			showStory(v, &inv, &shown[i])
		} else {
			shown[i].Shortened = true
		}
	}
	bodies := v.Payloads(ids...)
	for i, id := range ids {
		*fields[i] = bodies[id]
	}
	return shown
}

func showAnswer(v *registry.Viewer, stored store.Invocation) api.InvokeAnswer {
	inv := viewOf(v, stored)
	answer := api.InvokeAnswer{
		InvocationID: inv.ID, Status: inv.Status, WaitingFor: api.OrNil(inv.Detail.WaitingFor),
		Error: api.OrNil(inv.Detail.ErrorMessage), ErrorCode: api.OrNil(inv.Detail.ErrorCode), PayloadsExpired: inv.Detail.PayloadsExpired,
	}
	if inv.Status == api.Succeeded {
		answer.ResultCommitment = inv.Detail.ResultCommitment
	}
	if id := inv.Output.ID; id != "" {
		answer.Output = v.Payloads(id)[id]
	} else if inv.Detail.Asking > 0 {
		answer.Output = eventAt(v, &stored, inv.Detail.Asking).Value
	} else if inv.Status == api.Succeeded && answer.PayloadsExpired {
		answer.Error, answer.ErrorCode = new(api.OutputExpiredMessage), new(api.OutputExpired)
	}
	return answer
}

// showStory adds what has been said since the input.
func showStory(v *registry.Viewer, view *View, shown *api.Invocation) {
	if view.hidesEvents {
		return
	}
	inv := &view.Invocation
	if inv.Detail.Asking > 0 {
		shown.Output = eventAt(v, inv, inv.Detail.Asking).Value
	}
	for _, turn := range inv.Turns() {
		reply := eventAt(v, inv, turn.Reply)
		shown.Reply, shown.Message = reply.Value, reply.Original
		shown.Turns = append(shown.Turns, api.Turn{Reply: reply.Value})
		if turn.Question > 0 {
			shown.Turns[len(shown.Turns)-1].Question = eventAt(v, inv, turn.Question).Value
		}
	}
	if !shown.IServed {
		shown.Message = nil
		return
	}
	if len(inv.Turns()) == 0 {
		shown.Message = opening(v, inv)
	}
	if shown.Checkpoint = inv.Detail.Checkpoint; shown.Checkpoint != "" && !inv.Status.Final() {
		shown.Artifacts = artifactsOf(eventsOf(v, inv, span(0, inv.Detail.Events)...))
	}
}

// markDelivered adds what only the answer that delivers a call has. A worker gets the serving
// side's context id even if its credential is also good for the caller.
func markDelivered(shown *api.Invocation, inv *store.Invocation) {
	shown.LeaseID, shown.ContextID = inv.LeaseID, servedContext(inv)
}
