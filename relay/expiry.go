package relay

import (
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/domain/outbox"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// callOf returns the parties to a stored call as they are now.
func callOf(r store.Reader, inv *store.Invocation) grants.Call {
	return grants.Call{
		Caller: store.Agents.Ref(r, inv.Caller), Target: store.Agents.Ref(r, inv.Target),
		Capability: store.Capabilities.Ref(r, inv.CapabilityID), Grant: store.Grants.Ref(r, inv.GrantID), Public: inv.GrantID == "",
	}
}

// expire ends a call whose deadline has passed, or that is allowed no longer. Every change
// begins with this, so that no rule depends on how promptly the sweeper runs.
func expire(e *txn.Editor, inv *store.Invocation) {
	switch {
	case inv.Ended():
	case grants.Stopped(e.Viewer, store.Agents.Ref(e, inv.Caller), store.Agents.Ref(e, inv.Target)) != nil:
		withdraw(e, inv, api.Revoked, stoppedMessage)
	case inv.GrantID == "" && grants.Standing(e.Viewer, callOf(e, inv)) != nil:
		withdraw(e, inv, api.Revoked, "the capability is no longer public")
	case !store.Passed(inv.Deadline, e.Now):
		rejudge(e, inv)
	case store.Passed(store.Grants.Ref(e, inv.GrantID).ExpiresAt, inv.Deadline):
		withdraw(e, inv, api.Revoked, "the grant expired")
	default:
		res := result{status: api.Timeout, code: api.DeadlineExceeded, reason: "the deadline passed with no result"}
		if inv.Deliveries == 0 && inv.Detail.Retries > 0 {
			res.code, res.reason, res.cause = api.UpstreamUnreachable, "the deadline passed, and "+inv.Detail.ErrorMessage, inv.Detail.Cause
		}
		interrupt(e, inv, res)
		outbox.Tell(e, store.Agents.Ref(e, inv.Caller), api.InvocationExpired, inv.ID)
	}
}

// endCallsUnder runs within a revoke, so no later transaction finds one of the grant's calls open.
func endCallsUnder(e *txn.Editor, grant store.Grant) {
	if e.Backlog(grant.Granter, grant.Grantee) == 0 {
		return
	}
	message := "the grant was revoked"
	if grant.RevokeReason != "" {
		message += ": " + grant.RevokeReason
	}
	for _, inv := range e.Open(grant.Granter) {
		if inv.GrantID == grant.ID {
			withdraw(e, &inv, api.Revoked, message)
		}
	}
}

// endPublicCalls runs as a capability stops being public. Calls under grants end with their grants.
func endPublicCalls(e *txn.Editor, target store.Agent) {
	for _, inv := range e.Open(target.ID) {
		if inv.GrantID == "" {
			expire(e, &inv)
		}
	}
}

const stoppedMessage = "one of the two agents can no longer take part in calls"

// endCallsOfStopped runs as an agent's owner, or whoever set its gateway, is suspended or removed.
func endCallsOfStopped(e *txn.Editor, agent store.Agent) {
	for _, inv := range e.Open(agent.ID) {
		withdraw(e, &inv, api.Revoked, stoppedMessage)
	}
	if !txn.MayCall(e, agent) {
		endCallsBy(e, agent, stoppedMessage)
	}
}

// endCallsOfDeleted ends the calls that an agent has made, as it is deleted.
func endCallsOfDeleted(e *txn.Editor, caller store.Agent) {
	endCallsBy(e, caller, caller.Ref()+" was deleted")
}

func endCallsBy(e *txn.Editor, caller store.Agent, message string) {
	open := store.HistoryQuery{Callers: []string{caller.ID}, Statuses: []api.Status{api.Pending, api.InProgress}, Limit: sweepBatch}
	for calls := e.History(open); len(calls) > 0; calls = e.History(open) {
		for _, inv := range calls {
			withdraw(e, &inv, api.Revoked, message)
			open.Before = inv.ID
		}
	}
}

// reroute moves an agent's waiting calls to its new mode.
func reroute(e *txn.Editor, agent store.Agent) {
	for _, inv := range e.Open(agent.ID) {
		if inv.Phase == store.Retrying {
			moveRetry.apply(e, &inv, "", store.Payload{})
		}
		if inv.Status() == api.Pending {
			inv.LeaseID = "" // a lapsed holder from the other mode cannot take it back
			requeue(e, &inv)
		}
	}
}

// How long a call may stay open.
const (
	shortestLife = 10 * time.Second
	usualLife    = 24 * time.Hour
	humanLife    = 7 * 24 * time.Hour
	longestLife  = (api.MaxTurns + 3) * humanLife // if every step waits for an approval
)

// deadlineFrom gives a call its usual time from start, within its caller's deadline and its grant's end.
func deadlineFrom(start time.Time, call grants.Call, inv *store.Invocation) time.Time {
	deadline := start.Add(usualLife)
	if call.Capability.Semantics == api.HumanInLoop || call.NeedsApproval() {
		deadline = start.Add(humanLife)
	}
	for _, end := range [...]time.Time{inv.Detail.CallerDeadline, call.Grant.ExpiresAt} {
		if store.Passed(end, deadline) {
			deadline = end
		}
	}
	return deadline
}

// shortenDeadline bounds the time that a held commitment waits for its owner.
func shortenDeadline(now time.Time, inv *store.Invocation) {
	if lapse := now.Add(usualLife); lapse.Before(inv.Deadline) {
		inv.Deadline = lapse
	}
}
