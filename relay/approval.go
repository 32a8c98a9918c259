package relay

import (
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

var approvalActions = map[api.ApprovalStatus]store.Action{
	api.ApprovalPending:  store.NewAction("approval.request"),
	api.ApprovalApproved: store.NewAction("approval.approve"),
	api.ApprovalDenied:   store.NewAction("approval.deny"),
}

// ask makes a call wait for the owners of its target. The caller then saves the call.
func ask(e *registry.Editor, inv *store.Invocation, approval store.Approval, subject store.Payload) {
	approver := store.Agents.Ref(e, inv.Target)
	approval.ID, approval.Status, approval.CreatedAt, approval.SHA256 = store.NewID(), api.ApprovalPending, e.Now, subject.SHA256
	approval.InvocationID, approval.Target, approval.Approver, approval.AccountID = inv.ID, inv.Target, approver.ID, approver.AccountID
	store.Approvals.Put(e.Tx, approval)
	inv.Detail.WaitingFor, inv.Detail.ApprovalID = api.WaitingForApproval, approval.ID
	audit(e, inv, approvalActions[api.ApprovalPending], "its "+string(approval.Kind)+" waits for approval", subject)
	e.Tell(approver, api.ApprovalWaiting, approval.ID)
}

// hold keeps a new call from being delivered.
func hold(e *registry.Editor, inv *store.Invocation, reasons []string) {
	ask(e, inv, store.Approval{Kind: api.HeldCall, Reasons: reasons}, inv.Input)
}

// conclude ends a call with its agent's own result. Under human_in_loop, a result that no
// owner has confirmed is kept from the caller, as a draft.
func conclude(e *registry.Editor, inv *store.Invocation, o outcome, confirmed bool) {
	fromAgent := o.status == api.Succeeded || o.code == api.AgentFailed
	switch {
	case confirmed || !fromAgent || !needsHuman(e.Viewer, inv):
		if inv.Output.ID != "" { // an owner is answering in place of a draft
			e.Tx.DeletePayload(inv.Output.ID)
			inv.Output = store.Payload{}
		}
		finish(e, inv, o)
	case !isDraft(inv):
		inv.Status, inv.LeaseUntil, inv.Output = api.InProgress, time.Time{}, o.output.store(e)
		ask(e, inv, store.Approval{
			Kind: api.DraftResult, Error: clip(o.message), Reasons: []string{"The capability is human_in_loop, so its result needs your confirmation."},
		}, inv.Output)
		save(e, inv)
	}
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
		if approval.Error = ""; whole {
			store.Approvals.Delete(e.Tx, approval.ID)
		} else {
			store.Approvals.Put(e.Tx, approval)
		}
	}
}
