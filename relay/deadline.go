package relay

import (
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/store"
)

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

// restartClock gives an approved call its whole time, so that a slow owner does not use up the agent's.
func restartClock(now time.Time, call grants.Call, inv *store.Invocation) {
	if inv.Deadline.Sub(inv.CreatedAt) >= usualLife { // a shorter one is its caller's, or its grant's
		inv.Deadline = deadlineFrom(now, call, inv)
	}
}
