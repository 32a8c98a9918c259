package grants_test

import (
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

// toNoonOn moves the clock to the next such weekday.
func toNoonOn(w *World, weekday time.Weekday) {
	day := w.Clock.Now().UTC().Truncate(24 * time.Hour).Add(36 * time.Hour)
	for day.Weekday() != weekday {
		day = day.AddDate(0, 0, 1)
	}
	w.Clock.Advance(day.Sub(w.Clock.Now()))
}

func TestRacingCallsCannotOverspendABudget(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		toNoonOn(w, time.Sunday)
		ada, bob := w.Friends("ada", "bob")
		grant := bob.AllowOn(ada, "book", api.Terms{
			MaxCalls: 3, Per: api.PerWeek, Constraints: JSON(`{"required":["minutes"],"properties":{"minutes":{"maximum":60}}}`)})
		Equal(t, grant.Terms().Describe(), []string{"minutes at most 60", "at most 3 calls each week"})
		Refused(t, ada.Try(bob.Request("book", `{"minutes":90}`)), api.GrantConstraint, "at /minutes")
		for _, input := range []string{`{"minutes":"90"}`, `"90 minutes"`, `[{"minutes":90}]`} {
			Refused(t, ada.Try(bob.Request("book", input)), api.GrantConstraint)
		}

		callers := []*Agent{ada, ada.Via(w.SecondNode())}
		var accepted atomic.Int32
		var wg sync.WaitGroup
		for i := range 30 {
			wg.Go(func() {
				if callers[i%2].Try(bob.Request("book", `{"minutes":30}`)) == nil {
					accepted.Add(1)
				}
			})
		}
		wg.Wait()
		spent := w.HTTP(ada.Key, "POST /v1/invoke", `{"grant_id":"`+grant.ID+`","input":{"minutes":1}}`)
		untilMonday := time.Duration(Must(strconv.Atoi(spent.Header.Get("Retry-After")))(t)) * time.Second
		Equal(t, []any{accepted.Load(), spent.Status, untilMonday.Round(time.Hour)}, []any{int32(3), 429, 12 * time.Hour})
		Contains(t, spent.Body, "grant_budget_exhausted")

		w.Clock.Advance(12 * time.Hour)
		ada.Send(bob.Request("book", `{"minutes":60}`))
	})
}

func TestEndedCallFreesItsPlaceButNotItsCount(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := w.Friends("ada", "bob")
		bob.AllowOn(ada, "work", api.Terms{MaxConcurrent: 1, MaxCalls: 3})
		keyed := bob.Request("work", `{}`)
		keyed.IdempotencyKey = "k"
		first := ada.Send(keyed)
		Refused(t, ada.Try(bob.Request("work", `{}`)), api.BudgetExhausted, "at once")
		Equal(t, ada.Send(keyed), first)

		Must(ada.CancelInvocation(t.Context(), first))(t)
		for range 2 {
			ada.Send(bob.Request("work", `{}`))
			OK(t, bob.Answer(bob.Next(0), `1`))
		}
		w.Clock.Advance(400 * 24 * time.Hour)
		Refused(t, ada.Try(bob.Request("work", `{}`)), api.BudgetExhausted, "used up")
	})
}

func TestBadTermsAreRefused(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := w.Friends("ada", "bob")
		bob.Offer("work", api.CapabilityEdit{})
		for terms, cause := range map[string]string{
			`"per":"week"`: "max_calls", `"max_calls":1,"per":"year"`: "hour, day", `"max_calls":-1`: "at least 1", `"max_calls":0`: "at least 1",
			`"max_concurrent":0`: "at least 1", `"constraints":{"maximum":"60"}`: "at /maximum",
		} {
			got := w.HTTP(bob.Owner.Key, "POST /v1/grants", `{"granter_agent_id":"bob-bot","grantee_agent_id":"`+ada.ID+`","capability_id":"work",`+terms+`}`)
			Equal(t, got.Status, 400)
			Contains(t, got.Body, cause)
		}
	})
}

func TestPublicCapabilityHasAMonthlyQuotaForEachCaller(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob, eve := w.NewAgent("ada"), w.NewAgent("bob"), w.NewAgent("eve")
		Refused(t, Err(bob.Owner.AddCapability(t.Context(), bob.ID, api.CapabilityRequest{Name: "c", PublicInvoke: new(true)})), api.InvalidRequest)
		byID := api.InvokeRequest{CapabilityID: bob.Offer("open", api.CapabilityEdit{PublicInvoke: new(true), PublicMonthlyQuota: new(1)}).ID}
		Refused(t, bob.Try(byID), api.InvalidRequest, "itself")
		ada.Send(byID)
		claim := bob.Next(0)
		Equal(t, []any{claim.Tier, claim.Grant == nil, claim.GrantID == nil}, []any{"public", true, true})
		spent := w.HTTP(ada.Key, "POST /v1/invoke", `{"agent":"bob/bob-bot","capability":"open"}`)
		Equal(t, spent.Status, 429)
		Contains(t, spent.Body, "monthly_quota_exhausted", `"retryable":false`, `"quota":1`, `-01T00:00:00Z"}`)
		eve.Send(byID)

		w.Clock.Advance(31 * 24 * time.Hour)
		queued := ada.Send(byID)
		Must(bob.Owner.UpdateCapability(t.Context(), bob.ID, "open", api.CapabilityEdit{PublicInvoke: new(false)}))(t)
		Refused(t, eve.Try(byID), api.NotFriends)
		Equal(t, len(bob.Pending()), 0)
		Ended(t, ada.Get(queued), api.Rejected, api.Revoked)
	})
}
