package relay

import (
	"slices"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/domain/outbox"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

var (
	approvalRequested = store.NewAction("approval.request")
	approvalDecisions = map[api.ApprovalStatus]store.Action{
		api.ApprovalApproved: store.NewAction("approval.approve"),
		api.ApprovalDenied:   store.NewAction("approval.deny"),
	}
)

// requestApproval moves a call to a phase in which it waits for an owner. Its caller then saves the call.
func requestApproval(e *txn.Editor, inv *store.Invocation, m move, approval store.Approval, holds []grants.Hold) {
	approver, subject := store.Agents.Ref(e, approval.Approver), subjectOf(approval, inv)
	m.apply(e, inv, "its "+string(approval.Kind)+" waits for approval", subject)

	approval.ID, approval.Status, approval.CreatedAt, approval.SHA256 = store.NewID(), api.ApprovalPending, e.Now, subject.SHA256
	approval.InvocationID, approval.Target, approval.AccountID = inv.ID, inv.Target, approver.AccountID
	approval.Reasons = reasonsOf(holds)
	for _, hold := range holds {
		approval.Explanations = append(approval.Explanations, hold.Explanation)
	}
	store.Approvals.Put(e.Tx, approval)
	inv.Detail.ApprovalID = approval.ID
	outbox.Tell(e, approver, api.ApprovalWaiting, approval.ID)
}

// subjectOf returns what an approval would let through.
func subjectOf(approval store.Approval, inv *store.Invocation) store.Payload {
	if approval.Kind == api.DraftResult {
		return inv.Output
	}
	return inv.Input
}

func reasonsOf(holds []grants.Hold) (reasons []string) {
	for _, hold := range holds {
		if !slices.Contains(reasons, hold.Reason) {
			reasons = append(reasons, hold.Reason)
		}
	}
	return reasons
}

// holdIfNeeded keeps a pending call from being delivered, if its target's owner must approve it first.
func holdIfNeeded(e *txn.Editor, inv *store.Invocation, call grants.Call, explanations ...string) {
	if holds := call.Holds(); holds != nil {
		requestApproval(e, inv, moveHold, store.Approval{Kind: api.HeldCall, Approver: inv.Target, Explanations: explanations}, holds)
	}
}

// closeApproval records the end of the approval that a call waits for, unless that is recorded already.
func closeApproval(e *txn.Editor, inv *store.Invocation, status api.ApprovalStatus) store.Approval {
	approval := store.Approvals.Ref(e, inv.Detail.ApprovalID)
	if approval.Status != api.ApprovalPending {
		return approval
	}
	approval.Status, approval.DecidedAt = status, e.Now
	if status != api.ApprovalLapsed {
		approval.DecidedBy = e.Actor.UserID
		audit(e, inv, approvalDecisions[status], "its "+string(approval.Kind)+" was "+string(status), store.Payload{SHA256: approval.SHA256})
	}
	if status == api.ApprovalApproved {
		inv.Detail.ApprovedBy = e.Actor.UserID
	}
	store.Approvals.Put(e.Tx, approval)
	return approval
}

// forgetApprovals goes with retention: whole if the call is deleted, and otherwise the text of its drafts.
func forgetApprovals(e *txn.Editor, inv *store.Invocation, whole bool) {
	if inv.Detail.ApprovalID == "" {
		return
	}
	for _, approval := range store.ApprovalsByInvocation.All(e, inv.ID) {
		if len(inv.Turns()) > 0 { // they may quote a reply
			approval.Explanations = nil
		}
		approval.Error = ""
		if whole {
			store.Approvals.Delete(e.Tx, approval.ID)
		} else {
			store.Approvals.Put(e.Tx, approval)
		}
	}
}
