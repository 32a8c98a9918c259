package grants

import (
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// A call's tally is in its target's scope, so counting it and accepting it are one step
// on every node, and no race can overspend.

// budget is how many calls a grant, or a public capability, allows one caller.
type budget struct {
	api.Limits
	tally    store.Tally
	resetsAt time.Time // zero if it never does
}

// budgetOf returns false for a call that nothing counts.
func budgetOf(v *txn.Viewer, call Call) (budget, bool) {
	b, key := budget{Limits: call.Grant.Limits}, call.Grant.ID
	if call.Public {
		b.MaxCalls, b.Per, key = api.Ceiling(call.Capability.PublicQuota), api.PerMonth, store.Pair(call.Capability.ID, call.Caller.ID)
	}
	if b.MaxCalls == 0 && b.MaxConcurrent == 0 {
		return b, false
	}
	var start time.Time
	start, b.resetsAt = periodAround(b.Per, v.Now)
	b.tally = store.Tallies.Ref(v, key)
	b.tally.Key, b.tally.Target = key, call.Target.ID
	if start.After(b.tally.Period) { // a node whose clock is behind does not start the period again
		b.tally.Period, b.tally.Calls = start, 0
	}
	return b, true
}

// periodAround returns the bounds of the period that now is in.
func periodAround(per api.Period, now time.Time) (start, end time.Time) {
	const day = 24 * time.Hour
	if per == api.PerMonth {
		start = time.Date(now.Year(), now.Month(), 1, 0, 0, 0, 0, time.UTC)
		return start, start.AddDate(0, 1, 0)
	}
	if length, fixed := map[api.Period]time.Duration{api.PerHour: time.Hour, api.PerDay: day, api.PerWeek: 7 * day}[per]; fixed {
		start = now.Truncate(length) // which counts from Go's zero time, a Monday
		return start, start.Add(length)
	}
	return start, end
}

func checkBudget(v *txn.Viewer, call Call) *api.Error {
	b, counted := budgetOf(v, call)
	spent := b.MaxCalls > 0 && b.tally.Calls >= int(b.MaxCalls)
	switch {
	case !counted:
	case spent && call.Public:
		refusal := api.Errorf(api.MonthlyQuotaExhausted, "%s has used its %d public calls of %s for this month", call.Caller.Ref(), b.MaxCalls, call.Capability.Name).
			WithHint("wait for next month, or ask for a grant").RetryIn(b.resetsAt.Sub(v.Now))
		refusal.Retryable, refusal.Quota, refusal.ResetsAt = false, int(b.MaxCalls), b.resetsAt
		return refusal
	case spent && b.resetsAt.IsZero():
		refusal := api.Errorf(api.BudgetExhausted, "the grant's %d calls are used up", b.MaxCalls).WithHint("ask for a new grant").RetryIn(24 * time.Hour)
		refusal.Retryable = false
		return refusal
	case spent:
		refusal := api.Errorf(api.BudgetExhausted, "the grant's %d calls for this %s are used up", b.MaxCalls, b.Per).
			WithHint("it allows more from %s", b.resetsAt.Format(time.RFC3339)).RetryIn(b.resetsAt.Sub(v.Now))
		refusal.ResetsAt = b.resetsAt
		return refusal
	case b.MaxConcurrent > 0 && b.tally.Open >= int(b.MaxConcurrent):
		return api.Errorf(api.BudgetExhausted, "the grant allows %d open calls at once", b.MaxConcurrent).WithHint("wait for one to end").RetryIn(time.Second)
	}
	return nil
}

// Spend counts a call, in the transaction that accepts it. It stays counted however it ends.
func Spend(e *txn.Editor, call Call) {
	if b, counted := budgetOf(e.Viewer, call); counted {
		b.tally.Calls++
		if b.MaxConcurrent > 0 {
			b.tally.Open++
		}
		store.Tallies.Put(e.Tx, b.tally)
	}
}

// Vacate frees the place of a call under a grant, in the transaction that ends it.
func Vacate(e *txn.Editor, grantID string) {
	if store.Grants.Ref(e, grantID).MaxConcurrent > 0 {
		tally := store.Tallies.Ref(e, grantID)
		tally.Open--
		store.Tallies.Put(e.Tx, tally)
	}
}
