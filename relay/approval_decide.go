package relay

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/delegation"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// Approvals lists the decisions that wait for the actor, newest first, or with a status, those that have it.
func (r *Relay) Approvals(ctx context.Context, actor txn.Actor, filter api.Filter) (api.List[api.Approval], error) {
	return r.reg.Read(ctx, actor, func(v *txn.Viewer) (list api.List[api.Approval], err error) {
		status := cmp.Or(api.ApprovalStatus(filter.Status), api.ApprovalPending)
		page, badPage := txn.HistoryPage(filter.Page, txn.MaxPage)
		if err := cmp.Or(actor.RequireOwner(), badPage,
			txn.CheckChoice("status", status, api.ApprovalPending, api.ApprovalApproved, api.ApprovalDenied, api.ApprovalLapsed)); err != nil {
			return list, err
		}
		var found []store.Approval
		for _, m := range v.Memberships() {
			run := store.Range{After: page.Cursor, Desc: true, Limit: page.Limit + 1}
			found = append(found, store.ApprovalsByStatus.Scan(v, store.Pair(m.AccountID, string(status)), run)...)
		}
		newestFirst := txn.Order[store.Approval]{Key: func(a store.Approval) string { return a.ID }, Desc: true}
		return txn.Paginate(found, newestFirst, page, func(a store.Approval) api.Approval { return showApproval(v, a, listedPayload) }), nil
	})
}

// Approval returns one approval, with the whole of what it would let through.
func (r *Relay) Approval(ctx context.Context, actor txn.Actor, id string) (api.Approval, error) {
	return r.reg.Read(ctx, actor, func(v *txn.Viewer) (api.Approval, error) {
		approval, err := findApproval(v, id)
		if err != nil {
			return api.Approval{}, err
		}
		return showApproval(v, approval, api.MaxPayload), nil
	})
}

func findApproval(v *txn.Viewer, id string) (store.Approval, error) {
	approval, found := store.Approvals.Get(v, id)
	if !found || !v.ActsAsID(approval.Approver) {
		return approval, cmp.Or[error](v.Actor.RequireOwner(),
			api.Errorf(api.NotFound, "you have no approval %.80q", id).WithStep(api.FindID, "approvals"))
	}
	return approval, v.Actor.RequireOwner()
}

// Decide approves or denies, once. Only an owner credential can.
func (r *Relay) Decide(ctx context.Context, actor txn.Actor, id string, approve bool, decision api.Decision) (api.Approval, error) {
	seen, err := r.reg.Read(ctx, actor, func(v *txn.Viewer) (store.Approval, error) { return findApproval(v, id) })
	err = cmp.Or(err, txn.CheckText("reason", decision.Reason, 500))
	if err != nil {
		return api.Approval{}, err
	}
	var refusal error
	shown, err := r.reg.Write(ctx, actor, store.Inbox(seen.Target), func(e *txn.Editor) (api.Approval, error) {
		if _, err := findApproval(e.Viewer, id); err != nil {
			return api.Approval{}, err
		}
		inv, _ := e.Invocation(seen.InvocationID)
		expire(e, &inv)
		approval := store.Approvals.Ref(e, id)
		refusal = checkDecidable(e.Viewer, approval, &inv)
		if refusal == nil && approve {
			approval = letThrough(e, &inv)
		} else if refusal == nil {
			approval = closeApproval(e, &inv, api.ApprovalDenied)
			withdraw(e, &inv, api.Denied, strings.TrimSuffix("the owner said no: "+decision.Reason, ": "))
		}
		return showApproval(e.Viewer, approval, listedPayload), nil
	})
	err = cmp.Or(err, refusal)
	if err != nil {
		return api.Approval{}, err
	}
	return shown, nil
}

func checkDecidable(v *txn.Viewer, approval store.Approval, inv *store.Invocation) error {

	switch {
	case approval.Status == api.ApprovalLapsed:
		return api.Errorf(api.Conflict, "the approval has lapsed, since its call ended as %s (%s)", inv.Status(), cmp.Or(inv.Detail.ErrorCode, "answered"))
	case approval.Status != api.ApprovalPending:
		return api.Errorf(api.Conflict, "the approval is already %s", approval.Status)
	case !bytes.Equal(approval.SHA256, subjectOf(approval, inv).SHA256):
		return api.Errorf(api.Conflict, "the approval is not for what the call now holds")
	}
	if refusal := grants.Standing(v, callOf(v, inv)); refusal != nil {
		return refusal
	}
	return nil
}

// letThrough queues a held call, or ends a call with its draft.
func letThrough(e *txn.Editor, inv *store.Invocation) store.Approval {
	approval := closeApproval(e, inv, api.ApprovalApproved)
	call := callOf(e, inv)
	if slices.Contains(approval.Reasons, api.Escalation) {
		delegation.Acquaint(e, call, approval.Approver)
	}
	switch {
	case inv.Phase == store.Draft && approval.Error != "":
		finish(e, inv, failure(api.AgentFailed, "%s", approval.Error))
	case inv.Phase == store.Draft:
		finish(e, inv, result{status: api.Succeeded})
	default:
		byCallersOwner := inv.Phase == store.Unreleased
		moveApprove.apply(e, inv, "", store.Payload{})
		inv.Deadline = deadlineFrom(e.Now, call, inv) // a slow owner must not use up the agent's time
		if byCallersOwner {
			inv.Detail.ReleasedBy = e.Actor.UserID
			holdIfNeeded(e, inv, call)
		}
		requeue(e, inv)
	}
	return approval
}

func showApproval(v *txn.Viewer, a store.Approval, limit int) api.Approval {
	inv, _ := v.Invocation(a.InvocationID)
	if a.Kind != api.DraftResult || !bytes.Equal(a.SHA256, inv.Output.SHA256) {
		inv.Output = store.Payload{}
	}
	call := showAll(v, limit, viewOf(v, inv))[0]
	commitment := call.Commitment
	if a.Kind == api.DraftResult {
		commitment = call.ResultCommitment
	}
	return api.Approval{
		Explanations: a.Explanations, Commitment: commitment,
		ID: a.ID, Kind: a.Kind, Status: a.Status, InvocationID: a.InvocationID, Reasons: a.Reasons,
		Caller: v.Summary(inv.Caller), Target: v.Summary(a.Target), CapabilityName: call.CapabilityName,
		Input: call.Input, Output: call.Output, Error: api.OrNil(a.Error), Shortened: call.Shortened,
		CreatedAt: a.CreatedAt, ExpiresAt: inv.Deadline, DecidedAt: api.OrNil(a.DecidedAt), DecidedBy: api.OrNil(a.DecidedBy),
	}
}

// ApprovalsOf returns those of the actor's approvals that concern one call, oldest first
// and without their payloads.
func (r *Relay) ApprovalsOf(ctx context.Context, actor txn.Actor, invocationID string) ([]api.Approval, error) {
	return r.reg.Read(ctx, actor, func(v *txn.Viewer) (shown []api.Approval, _ error) {
		for _, approval := range store.ApprovalsByInvocation.All(v, invocationID) {
			if _, err := findApproval(v, approval.ID); err == nil {
				shown = append(shown, showApproval(v, approval, 0))
			}
		}
		return shown, nil
	})
}
