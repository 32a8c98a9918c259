package relay

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/domain/outbox"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// The topics that waiters watch. Events have their own, so that progress does not wake
// those who want only the result.
const (
	PushTopic   store.Topic = "push"
	RecallTopic store.Topic = "recall"
)

func inboxTopic(agentID string) store.Topic { return store.Topic("inbox/" + agentID) }

// CallTopic is signalled when a call stops, or gets a reply.
func CallTopic(invocationID string) store.Topic { return store.Topic("call/" + invocationID) }

// EventTopic is signalled when a call gets an event or, if its caller follows it, changes at all.
func EventTopic(invocationID string) store.Topic { return store.Topic("events/" + invocationID) }

func save(e *txn.Editor, inv *store.Invocation) {
	e.Tx.SaveInvocation(*inv)
	announce(e, inv)
}

// announce wakes whoever can act on the call's new phase.
func announce(e *txn.Editor, inv *store.Invocation) {
	if inv.Stopped() {
		e.Tx.Notify(CallTopic(inv.ID))
		tellWebhooks(e, inv, nil)
		return
	}
	if inv.Detail.Followed {
		e.Tx.Notify(EventTopic(inv.ID))
	}
	if inv.Phase == store.Pending && inv.Push {
		e.Tx.Notify(PushTopic)
	} else if inv.Phase == store.Pending {
		e.Tx.Notify(inboxTopic(inv.Target))
		outbox.Wake(e, store.Agents.Ref(e, inv.Target))
	}
}

// wasDelivered allows for a reply, which begins the count of deliveries again.
func wasDelivered(inv *store.Invocation) bool { return inv.Deliveries > 0 || len(inv.Turns()) > 0 }

// requeue saves a call that waits for a delivery again, by whichever way its target now takes calls.
func requeue(e *txn.Editor, inv *store.Invocation) {
	inv.Push = store.Agents.Ref(e, inv.Target).Mode() == api.Push
	if !inv.Push && inv.Detail.TaskID != "" {
		finish(e, inv, failure(api.OutcomeUnknown, "the agent stopped being a gateway while its task was running"))
		return
	}
	save(e, inv)
}

var endingMoves = map[api.Status]move{api.Succeeded: moveSucceed, api.Failed: moveFail, api.Rejected: moveReject, api.Timeout: moveTimeOut}

// finish ends an open call.
func finish(e *txn.Editor, inv *store.Invocation, res result) {
	if res.output.value != nil { // otherwise a draft stays
		inv.Output = res.output.store(e)
	}
	inv.EndedAt = e.Now
	inv.Detail.ErrorCode, inv.Detail.ErrorMessage, inv.Detail.Cause = res.code, clip(res.reason), clip(res.cause)
	grants.Vacate(e, inv.GrantID)

	ending, note := endingMoves[res.status], string(res.status)
	if res.code != "" {
		note += " (" + string(res.code) + ")"
	}
	if inv.Phase == store.Unreleased {
		ending.from, ending.to = moveWithhold.from, moveWithhold.to
	}
	ending.apply(e, inv, note, inv.Output)
	save(e, inv)
}

// interrupt ends an open call from outside, and has its gateway told to stop.
func interrupt(e *txn.Editor, inv *store.Invocation, res result) {
	finish(e, inv, res)
	recallTask(e, inv)
}

// withdraw interrupts a call whose caller, or whose authority, has gone.
func withdraw(e *txn.Editor, inv *store.Invocation, code api.Code, reason string) {
	res := result{status: api.Rejected, code: code, reason: reason}
	if wasDelivered(inv) {
		res.status = api.Failed
	}
	interrupt(e, inv, res)
}

// recallTask has some node ask the gateway to cancel an interrupted call's task, if it has one.
func recallTask(e *txn.Editor, inv *store.Invocation) {
	if inv.Detail.TaskID != "" {
		store.Recalls.Put(e.Tx, store.Recall{InvocationID: inv.ID, Target: inv.Target})
		e.Tx.Notify(RecallTopic)
	}
}

// audit records a step in the trails of both parties. A payload appears only as a salted hash.
func audit(e *txn.Editor, inv *store.Invocation, action store.Action, what string, payload store.Payload) {
	caller, target := store.Agents.Ref(e, inv.Caller), store.Agents.Ref(e, inv.Target)
	entry := store.AuditEntry{
		Action: action, Account: caller.AccountID, PeerAccount: target.AccountID, ResourceID: inv.ID, TargetID: target.ID,
		Summary: caller.Ref() + " → " + target.Ref() + " " + store.Capabilities.Ref(e, inv.CapabilityID).Name + ": " + what,
	}
	if payload.SHA256 != nil {
		digest := sha256.Sum256(slices.Concat(inv.Salt, payload.SHA256))
		entry.Digest = digest[:]
	}
	e.Log(entry)
}

// clip bounds an error message, which is stored in the call's own row.
func clip(message string) string {
	const limit = 8000
	if len(message) <= limit {
		return message
	}
	return fmt.Sprintf("%.*s…", limit, message)
}
