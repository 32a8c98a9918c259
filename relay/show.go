package relay

import (
	"cmp"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// show returns a call in the REST API's terms, without its payloads.
func show(v *txn.Viewer, inv View) api.Invocation {
	target, caller := store.Agents.Ref(v, inv.Target), store.Agents.Ref(v, inv.Caller)
	capability := store.Capabilities.Ref(v, inv.CapabilityID)
	shown := api.Invocation{
		ID: inv.ID, Status: inv.Status(), GrantID: api.OrNil(inv.GrantID), Tier: "friend",
		WaitingFor: api.OrNil(inv.WaitingFor()), Envelope: inv.Detail.Envelope,
		ErrorCode: api.OrNil(inv.Detail.ErrorCode), PayloadsExpired: inv.Detail.PayloadsExpired,
		GranterAgentID: target.ID, GranterAgent: target.Ref(), GranterDisplayName: target.Name,
		GranteeAgentID: caller.ID, GranteeAgent: caller.Ref(), GranteeDisplayName: caller.Name, GranteeAccountID: caller.AccountID,
		CapabilityID: capability.ID, CapabilityName: capability.Name, Semantics: capability.Semantics,
		ContextID: inv.Detail.ContextID, ParentID: inv.Detail.ParentID, Hops: inv.Detail.Hops, Traceparent: inv.Detail.Traceparent,
		Deliveries: inv.Deliveries,
		CreatedAt:  inv.CreatedAt, ClaimedAt: api.OrNil(inv.ClaimedAt), ExpiresAt: api.OrNil(inv.Deadline),
		IServed: inv.Serving, IInvoked: inv.Calling,
		Events: inv.Detail.Events, Follow: inv.Detail.Followed, ErrorMessage: api.OrNil(inv.errorText()),
		Commitment: inv.Detail.Commitment, ResultCommitment: inv.Detail.ResultCommitment,
	}

	if inv.Phase == store.InProgress {
		shown.LeaseUntil = api.OrNil(inv.Until)
	}
	if inv.Ended() {
		shown.ElapsedMS = int32(inv.EndedAt.Sub(inv.CreatedAt).Milliseconds())
	}

	if inv.WaitingFor() == api.WaitingForApproval {
		shown.ApprovalID = inv.Detail.ApprovalID
	}
	if inv.GrantID == "" && (capability.PublicQuota > 0 || inv.Phase != store.Refused) {
		shown.Tier = "public"
	} else if inv.Phase != store.Refused {
		shown.Friendship, shown.Grant = showAuthority(v, inv.GrantID, capability)
	}
	return shown
}

// withPeers tells a caller whether the targets of its open calls are around. Only a view can read that.
func withPeers(v *txn.Viewer, shown []api.Invocation) []api.Invocation {
	for i, inv := range shown {
		if inv.IInvoked && !inv.Status.Final() {
			shown[i].Peer = new(v.Presence(store.Agents.Ref(v, inv.GranterAgentID)))
		}
	}
	return shown
}

// showAuthority returns what a call was accepted under. Only the statuses of those
// records can have changed since, and what they were then is known.
func showAuthority(v *txn.Viewer, grantID string, capability store.Capability) (*api.FriendshipContext, *api.GrantContext) {
	g := store.Grants.Ref(v, grantID)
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
func showAll(v *txn.Viewer, limit int, views ...View) []api.Invocation {
	fits := func(size int) bool { return limit >= api.MaxPayload || size <= limit }
	var ids []string
	for _, view := range views {
		for _, p := range [...]store.Payload{view.Input, view.Output} {
			if p.ID != "" && fits(max(p.Size, p.MessageSize)) {
				ids = append(ids, p.ID)
			}
		}
	}
	bodies := v.Payloads(ids...)
	shown := make([]api.Invocation, len(views))
	for i, view := range views {
		shown[i] = show(v, view)
		read := func(p store.Payload) content {
			if p.ID == "" || fits(max(p.Size, p.MessageSize)) {
				return decodeContent(p, bodies[p.ID])
			}
			shown[i].Shortened = true
			return content{value: api.Truncated(p.Size)}
		}
		showInput(view, read(view.Input), &shown[i])
		shown[i].Output = read(view.Output).value
		if fits(view.Detail.EventBytes) {
			showTurns(v, view, &shown[i])
		} else {
			shown[i].Shortened = true
		}
	}
	return shown
}

func showInput(view View, input content, shown *api.Invocation) {
	shown.Input = input.value
	expired := view.Detail.PayloadsExpired && view.Input.MessageSize > 0
	if view.Serving && view.Detail.MessageID != "" && len(view.Turns()) == 0 && !expired {
		shown.Message = cmp.Or(input.message, &api.Message{ID: view.Detail.MessageID})
	}
}

// acknowledge returns the answer to a call, without its output.
func acknowledge(view View) api.InvokeAnswer {
	answer := api.InvokeAnswer{
		InvocationID: view.ID, Status: view.Status(), WaitingFor: api.OrNil(view.WaitingFor()),
		Error: api.OrNil(view.Detail.ErrorMessage), ErrorCode: api.OrNil(view.Detail.ErrorCode), PayloadsExpired: view.Detail.PayloadsExpired,
	}
	if view.Phase == store.Succeeded {
		answer.ResultCommitment = view.Detail.ResultCommitment
	}
	if view.Phase == store.Succeeded && answer.PayloadsExpired {
		answer.Error, answer.ErrorCode = new(api.OutputExpiredMessage), new(api.OutputExpired)
	}
	return answer
}

func showAnswer(v *txn.Viewer, view View) api.InvokeAnswer {
	answer := acknowledge(view)
	if view.Phase == store.Asking {
		answer.Output = view.Question(v).Value
	} else {
		_, answer.Output = view.OutputMessage(v)
	}
	return answer
}

// showTurns adds what has been said since the input.
func showTurns(v *txn.Viewer, view View, shown *api.Invocation) {
	if view.hidesEvents {
		return
	}
	if view.Phase == store.Asking {
		shown.Output = view.Question(v).Value
	}
	for _, turn := range view.Turns() {
		reply := view.Event(v, turn.Reply)
		shown.Reply = reply.Value
		shown.Turns = append(shown.Turns, api.Turn{Question: view.Event(v, turn.Question).Value, Reply: reply.Value})
		if view.Serving {
			shown.Message = reply.Original
		}
	}
	shown.Checkpoint = view.Detail.Checkpoint
	if shown.Checkpoint != "" && !view.Ended() {
		shown.Artifacts = a2a.ArtifactsOf(view.Events(v, 0, view.Detail.Events))
	}
}

// markDelivered adds what only the answer that delivers a call has. A worker gets the serving
// side's context id even if its credential is also good for the caller.
func markDelivered(shown *api.Invocation, inv *store.Invocation) {
	shown.LeaseID, shown.ContextID = inv.LeaseID, servedContext(inv)
}
