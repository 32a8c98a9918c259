package relay

import (
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

var approvalActions = map[api.ApprovalStatus]store.Action{
	api.ApprovalPending:  store.NewAction("approval.request"),
	api.ApprovalApproved: store.NewAction("approval.approve"),
	api.ApprovalDenied:   store.NewAction("approval.deny"),
}

// ask makes a call wait for the owners of one of its agents. The caller then saves the call.
func ask(e *registry.Editor, inv *store.Invocation, approval store.Approval, subject store.Payload) {
	approver := store.Agents.Ref(e, approval.Approver)
	approval.ID, approval.Status, approval.CreatedAt, approval.SHA256 = store.NewID(), api.ApprovalPending, e.Now, subject.SHA256
	approval.InvocationID, approval.Target, approval.AccountID = inv.ID, inv.Target, approver.AccountID
	store.Approvals.Put(e.Tx, approval)
	inv.Detail.WaitingFor, inv.Detail.ApprovalID = api.WaitingForApproval, approval.ID
	audit(e, inv, approvalActions[api.ApprovalPending], "its "+string(approval.Kind)+" waits for approval", subject)
	e.Tell(approver, api.ApprovalWaiting, approval.ID)
}

// hold keeps a call from being delivered until its target's owner approves.
func hold(e *registry.Editor, inv *store.Invocation) {
	ask(e, inv, heldCall(callOf(e, inv)), inv.Input)
}

// heldCall returns the approval that a call needs from its target's owner, with every reason.
func heldCall(call grants.Call) store.Approval {
	return withHolds(store.Approval{Kind: api.HeldCall, Approver: call.Target.ID}, grants.Ruling{Holds: call.Holds()})
}

// conclude ends a call with its agent's own result, unless it returns the denial of the
// result's commitment. A result that needs an owner and is not confirmed by one is kept
// from the caller, as a draft.
func conclude(e *registry.Editor, inv *store.Invocation, o outcome, confirmed bool) *api.Error {
	if isDraft(inv) && !confirmed {
		return nil
	}
	var ruling grants.Ruling
	if o.status == api.Succeeded {
		call := callOf(e, inv)
		ruling = grants.Rule(e.Viewer, call, call.Target, o.commitment)
		if logRuling(e, inv, call.Target, ruling); ruling.Denial != nil {
			return ruling.Denial
		}
	}
	if (o.code == api.UpstreamFailed || o.code == api.OutcomeUnknown) && !confirmed && needsHuman(e.Viewer, inv) {
		// It may quote the agent, and no person has read that.
		o.message, o.cause = "the agent's server gave no result", strings.TrimSuffix(o.message+": "+o.cause, ": ")
	}
	approval := withHolds(store.Approval{Kind: api.DraftResult, Approver: inv.Target, Error: clip(o.message)}, ruling)
	if (o.status == api.Succeeded || o.code == api.AgentFailed) && needsHuman(e.Viewer, inv) {
		approval.Reasons, approval.Explanations = append(approval.Reasons, api.NeedsHuman), append(approval.Explanations, "Results of this capability need your confirmation.")
	}
	if isDraft(inv) && inv.Output.ID != "" { // an owner is answering in its place
		e.Tx.DeletePayload(inv.Output.ID)
		inv.Output = store.Payload{}
	}
	inv.Detail.ResultCommitment = ruling.Commitment
	if approval.Reasons == nil || confirmed {
		if approval.Reasons != nil {
			inv.Detail.ApprovedBy = e.Actor.UserID
		}
		finish(e, inv, o)
		return nil
	}
	inv.Status, inv.LeaseUntil, inv.Output = api.InProgress, time.Time{}, o.output.store(e)
	if ruling.Holds != nil {
		hurry(e, inv)
	}
	ask(e, inv, approval, inv.Output)
	save(e, inv)
	return nil
}

func isDraft(inv *store.Invocation) bool {
	return inv.Status == api.InProgress && inv.Detail.WaitingFor == api.WaitingForApproval
}

// closeApproval records the end of the approval that a call is waiting for.
func closeApproval(e *registry.Editor, inv *store.Invocation, status api.ApprovalStatus) store.Approval {
	approval := store.Approvals.Ref(e, inv.Detail.ApprovalID)
	approval.Status, approval.DecidedAt, inv.Detail.WaitingFor = status, e.Now, ""
	if status != api.ApprovalLapsed {
		approval.DecidedBy = e.Actor.UserID
		audit(e, inv, approvalActions[status], "its "+string(approval.Kind)+" was "+string(status), store.Payload{SHA256: approval.SHA256})
	}
	if status == api.ApprovalApproved {
		inv.Detail.ApprovedBy = e.Actor.UserID
	}
	store.Approvals.Put(e.Tx, approval)
	return approval
}

// forgetApprovals goes with retention: whole if the call is deleted, and otherwise the text of its drafts.
func forgetApprovals(e *registry.Editor, inv *store.Invocation, whole bool) {
	if inv.Detail.ApprovalID == "" {
		return
	}
	for _, approval := range store.ApprovalsByInvocation.All(e, inv.ID) {
		if len(inv.Turns()) > 0 { // they may quote a reply
			approval.Explanations = nil
		}
		if approval.Error = ""; whole {
			store.Approvals.Delete(e.Tx, approval.ID)
		} else {
			store.Approvals.Put(e.Tx, approval)
		}
	}
}
