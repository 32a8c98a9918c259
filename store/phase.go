package store

import (
	"cmp"

	"github.com/parley-relay/parley/api"
)

// Phase is where a call stands. It is the call's only state: what REST shows as its status
// and as waiting_for follow from it. The moves between phases are in relay/moves.go.
type Phase string

// The phases of an open call.
const (
	Unreleased Phase = "unreleased"  // its commitment waits for the caller's own owner
	Held       Phase = "held"        // it waits for the target's owner
	Pending    Phase = "pending"     // it can be delivered now
	Retrying   Phase = "retrying"    // a push failed, and the next try is at Until
	InProgress Phase = "in_progress" // a worker or a push has it
	Asking     Phase = "asking"      // its last event is a question for the caller
	Draft      Phase = "draft"       // its result waits for the target's owner
)

// The phases of a call that has ended.
const (
	Succeeded Phase = "succeeded"
	Failed    Phase = "failed"
	Rejected  Phase = "rejected" // it was accepted, and ended before any delivery
	Timeout   Phase = "timeout"
	Refused   Phase = "refused"  // it was never accepted
	Withheld  Phase = "withheld" // it ended while unreleased
)

// Status returns the call's status in the REST API, which is also what lists are indexed by.
func (inv *Invocation) Status() api.Status {
	switch inv.Phase {
	case Unreleased, Held, Retrying:
		return api.Pending
	case Asking, Draft:
		return api.InProgress
	case Refused:
		return api.Rejected
	case Withheld:
		return cmp.Or(withheldStatuses[inv.Detail.ErrorCode], api.Rejected)
	}
	return api.Status(inv.Phase)
}

var withheldStatuses = map[api.Code]api.Status{api.DeadlineExceeded: api.Timeout, api.UpstreamUnreachable: api.Timeout, api.OutcomeUnknown: api.Failed}

// WaitingFor returns what the call has stopped for, or "".
func (inv *Invocation) WaitingFor() api.WaitingFor {
	switch inv.Phase {
	case Unreleased, Held, Draft:
		return api.WaitingForApproval
	case Asking:
		return api.WaitingForInput
	}
	return ""
}

// Ended reports whether the call can no longer change.
func (inv *Invocation) Ended() bool { return inv.Status().Final() }

// Stopped reports whether the call has ended, or can go no further without its caller.
func (inv *Invocation) Stopped() bool { return inv.Ended() || inv.Phase == Asking }
