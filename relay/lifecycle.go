package relay

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// maxDeliveries bounds redelivery under "auto", in case the call itself is what kills workers.
const maxDeliveries = 3

var (
	callAccepted = store.NewAction("invocation.create")
	callRefused  = store.NewAction("invocation.refuse")
	callRequeued = store.NewAction("invocation.requeue")
	callEnded    = map[api.Status]store.Action{
		api.Succeeded: store.NewAction("invocation.succeed"),
		api.Failed:    store.NewAction("invocation.fail"),
		api.Rejected:  store.NewAction("invocation.reject"),
		api.Timeout:   store.NewAction("invocation.timeout"),
	}
)

// The topics that waiters watch.
const (
	pushTopic   store.Topic = "push"
	recallTopic store.Topic = "recall"
)

func inboxTopic(agentID string) store.Topic     { return store.Topic("inbox/" + agentID) }
func callTopic(invocationID string) store.Topic { return store.Topic("call/" + invocationID) }

// body is a checked payload and its hash, made before the transaction that stores it.
type body struct {
	json json.RawMessage
	hash []byte
}

func newBody(compact json.RawMessage) body {
	sum := sha256.Sum256(compact)
	return body{compact, sum[:]}
}

func (b body) store(e *registry.Editor) store.Payload {
	if b.json == nil {
		return store.Payload{}
	}
	payload := store.Payload{ID: store.NewID(), Size: len(b.json), SHA256: b.hash}
	e.Tx.PutPayload(payload.ID, b.json)
	return payload
}

// outcome is how a call ends.
type outcome struct {
	status     api.Status
	code       api.Code
	message    string
	cause      string // for the serving side only
	output     body
	commitment *api.Commitment
	ending     *api.Ending
}

func failure(code api.Code, format string, args ...any) outcome {
	return outcome{status: api.Failed, code: code, message: fmt.Sprintf(format, args...)}
}

func save(e *registry.Editor, inv *store.Invocation) {
	e.Tx.SaveInvocation(*inv)
	announce(e, inv)
}

// announce wakes whoever can act on the call's new state.
func announce(e *registry.Editor, inv *store.Invocation) {
	if inv.Detail.Followed && !stopped(inv) {
		e.Tx.Notify(eventTopic(inv.ID))
	}
	switch {
	case stopped(inv):
		e.Tx.Notify(callTopic(inv.ID))
	case inv.Ready() && inv.Push:
		e.Tx.Notify(pushTopic)
	case inv.Ready():
		e.Tx.Notify(inboxTopic(inv.Target))
		e.Wake(store.Agents.Ref(e, inv.Target))
	}
}

// stopped reports whether a call has ended, or can go no further without its caller.
func stopped(inv *store.Invocation) bool { return inv.Status.Final() || inv.Detail.Asking > 0 }

// wasDelivered allows for a reply, which begins the count of deliveries again.
func wasDelivered(inv *store.Invocation) bool { return inv.Deliveries > 0 || len(inv.Turns()) > 0 }

// deliver leases a ready call; the commit that saves this is the delivery. With no
// lease, the claim holds until the deadline.
func deliver(v *registry.Viewer, inv *store.Invocation, lease time.Duration) {
	// Taking over a gateway's task is not another delivery. A reply begins the count again.
	if inv.Detail.TakenOver = inv.Detail.TaskID != "" && inv.Deliveries > 0; !inv.Detail.TakenOver {
		inv.Deliveries++
	}
	inv.LeaseID, inv.ClaimedAt, inv.LeaseSecs = store.NewID(), v.Now, 0
	renew(v, inv, lease)
}

// renew extends a lease, by its own length if no other is given. It also revives one that
// lapsed, as long as nobody else has been given the call.
func renew(v *registry.Viewer, inv *store.Invocation, lease time.Duration) {
	inv.Status, inv.Detail.RetryAt = api.InProgress, time.Time{}
	if !inv.Push && needsHuman(v, inv) {
		return // a person cannot be asked for heartbeats
	}
	if lease > 0 {
		inv.LeaseSecs = int(lease / time.Second)
	}
	if inv.LeaseSecs > 0 {
		inv.LeaseUntil = v.Now.Add(time.Duration(inv.LeaseSecs) * time.Second)
	}
}

// undeliver takes back a delivery that is known not to have run.
func undeliver(inv *store.Invocation) {
	inv.Deliveries--
	inv.LeaseID, inv.ClaimedAt = "", time.Time{}
}

// requeue makes a call pending again, for delivery now or, if it is set, at retryAt.
func requeue(e *registry.Editor, inv *store.Invocation, retryAt time.Time) {
	inv.Push = store.Agents.Ref(e, inv.Target).Mode() == api.Push
	if !inv.Push && inv.Detail.TaskID != "" {
		finish(e, inv, failure(api.OutcomeUnknown, "the agent stopped being a gateway while its task was running"))
		return
	}
	inv.Status, inv.LeaseUntil, inv.Detail.RetryAt = api.Pending, time.Time{}, retryAt
	save(e, inv)
}

// lose handles a delivery that may have run and will never report: its lease lapsed, or
// its connection broke. The call is delivered again only where that is safe or asked for.
func lose(e *registry.Editor, inv *store.Invocation, giveUp outcome, retryAt time.Time) {
	policy := store.Capabilities.Ref(e, inv.CapabilityID).Redelivery
	switch {
	case inv.Detail.TaskID != "", policy == api.RedeliverAlways:
	case inv.Push, policy == api.RedeliverNever:
		finish(e, inv, giveUp)
		return
	case inv.Deliveries-inv.Detail.Repeats >= maxDeliveries:
		finish(e, inv, outcome{status: api.Timeout, code: api.LeaseLapsed,
			message: fmt.Sprintf("the call was delivered %d times, and each lease lapsed", inv.Deliveries)})
		return
	}
	audit(e, inv, callRequeued, "went unanswered, and was queued again", store.Payload{})
	requeue(e, inv, retryAt)
}

// finish ends an open call.
func finish(e *registry.Editor, inv *store.Invocation, o outcome) {
	if inv.Detail.WaitingFor == api.WaitingForApproval {
		closeApproval(e, inv, api.ApprovalLapsed)
	}
	if o.output.json != nil { // otherwise a draft stays
		inv.Output = o.output.store(e)
	}
	inv.Detail.WaitingFor, inv.Detail.Asking = "", 0
	grants.Vacate(e, inv.GrantID)
	inv.Status, inv.EndedAt = o.status, e.Now
	inv.LeaseUntil, inv.Detail.RetryAt = time.Time{}, time.Time{}
	inv.Detail.ErrorCode, inv.Detail.ErrorMessage, inv.Detail.Cause = o.code, clip(o.message), clip(o.cause)
	save(e, inv)
	what := string(o.status)
	if o.code != "" {
		what += " (" + string(o.code) + ")"
	}
	audit(e, inv, callEnded[o.status], what, inv.Output)
	postStatus(e, inv)
}

// interrupt ends an open call from outside, and has its gateway told to stop.
func interrupt(e *registry.Editor, inv *store.Invocation, o outcome) {
	finish(e, inv, o)
	recallTask(e, inv)
}

// withdraw interrupts a call whose caller, or whose authority, has gone.
func withdraw(e *registry.Editor, inv *store.Invocation, code api.Code, message string) {
	o := outcome{status: api.Rejected, code: code, message: message}
	if wasDelivered(inv) {
		o.status = api.Failed
	}
	interrupt(e, inv, o)
}

// keepLate stores an output that came after the call was interrupted, for the serving side to read.
func keepLate(e *registry.Editor, inv *store.Invocation, o outcome) {
	interrupted := inv.Detail.ErrorCode != "" && inv.Detail.ErrorCode != api.AgentFailed
	if interrupted && o.status != api.NeedsInput && inv.Output.Size == 0 && o.output.json != nil && !inv.Detail.PayloadsExpired {
		inv.Output = o.output.store(e)
		e.Tx.SaveInvocation(*inv)
	}
}

// audit records a step in the trails of both parties. A payload appears only as a salted hash.
func audit(e *registry.Editor, inv *store.Invocation, action store.Action, what string, payload store.Payload) {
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
