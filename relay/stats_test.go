package relay_test

import (
	"encoding/binary"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/store"
)

func TestStatsCountOutcomesAndLatency(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx := t.Context()
		ada, bob := w.Friends("ada", "bob")
		bob.Allow(ada, "work")
		call := func(takes time.Duration, result api.Result) {
			ada.Send(bob.Request("work", `{}`))
			claim := bob.Next(0)
			w.Clock.Advance(takes)
			OK(t, bob.Respond(ctx, claim.ID, result))
		}
		succeeded := api.Result{Status: api.Succeeded, Output: JSON(`{}`)}
		call(0, succeeded)
		w.Clock.Advance(48 * time.Hour)
		for _, takes := range []time.Duration{time.Minute, 9 * time.Minute, 2 * time.Minute} {
			call(takes, succeeded)
		}
		call(0, api.Result{Status: api.Failed, Error: "no"})
		ada.Send(bob.Request("work", `{}`))

		day := Must(bob.Stats(ctx, api.StatsQuery{}))(t)
		Equal(t, []int{len(day.Buckets), day.Total.Calls, day.Total.Succeeded, day.Total.Failed, day.Total.Open}, []int{24, 5, 3, 1, 1})
		Equal(t, []int64{*day.Total.MedianMS / 60_000, *day.Total.P95MS / 60_000}, []int64{2, 9})
		Equal(t, Must(ada.Stats(ctx, api.StatsQuery{Period: api.PerWeek}))(t).Total.Calls, 6)
		Equal(t, Must(ada.Stats(ctx, api.StatsQuery{Direction: api.Inbound}))(t).Total.Calls, 0)
		Equal(t, Must(w.Admin.Stats(ctx, api.StatsQuery{}))(t).Total.Calls, 0)
		Refused(t, Err(ada.Stats(ctx, api.StatsQuery{Agent: bob.ID})), api.Forbidden)
		Refused(t, Err(ada.Stats(ctx, api.StatsQuery{Period: "year"})), api.InvalidRequest, "period")
	})
}

func TestABusyBucketDoesNotHideTheOthers(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := w.Friends("ada", "bob")
		grant := bob.Allow(ada, "work")
		hour := w.Clock.Now().UTC().Truncate(time.Hour)
		OK(t, w.DB.Update(t.Context(), store.Inbox(bob.ID), func(tx store.Tx) error {
			for ago, calls := range map[time.Duration]int{2 * time.Hour: api.MaxTally + 1200, 3 * time.Hour: 7, 30 * time.Hour: 1} {
				for i := range calls {
					at, id := hour.Add(time.Duration(i)*time.Second-ago), uuid.New()
					binary.BigEndian.PutUint64(id[:], uint64(at.UnixMilli())<<16|0x7000)
					tx.AddInvocation(store.Invocation{
						ID: id.String(), Target: bob.ID, Caller: ada.ID, CapabilityID: grant.CapabilityID, GrantID: grant.ID,
						Phase: store.Succeeded, CreatedAt: at, EndedAt: at, Salt: []byte{1},
					})
				}
			}
			return nil
		}))
		total := Must(bob.Stats(t.Context(), api.StatsQuery{}))(t).Total
		Equal(t, total.Calls, api.MaxTally+7)
		Equal(t, total.Partial, true)
	})
}
