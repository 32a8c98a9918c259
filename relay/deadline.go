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

// shortenDeadline bounds the time that a held commitment waits for its owner.
func shortenDeadline(now time.Time, inv *store.Invocation) {
	if lapse := now.Add(usualLife); lapse.Before(inv.Deadline) {
		inv.Deadline = lapse
	}
}
