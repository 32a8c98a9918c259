package relay_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func pullPair(w *World, work api.CapabilityEdit) (ada, bob *Agent) {
	ada, bob = w.Friends("ada", "bob")
	bob.Offer("work", work)
	bob.Allow(ada, "work")
	return ada, bob
}

func TestCallWaitsInTheInboxAndItsResultComesBack(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{})
		id := ada.Send(bob.Request("work", `{"id": 9007199254740993, "n": 1.10}`))
		Equal(t, *ada.Get(id).Peer, api.Peer{Delivery: api.Pull})
		w.Restart()

		claim := bob.Next(0)
		Equal(t, []string{claim.ID, string(claim.Input), claim.GranteeAgent}, []string{id, exactNumbers, "ada/ada-bot"})
		Equal(t, []bool{claim.IServed, claim.IInvoked, ada.Get(id).Peer.Online}, []bool{true, false, true})
		OK(t, bob.Answer(claim, `["\u0000",`+exactNumbers+`]`))

		done := ada.Await(id)
		Ended(t, done, api.Succeeded, "")
		Equal(t, string(done.Output), `["\u0000",`+exactNumbers+`]`)
		Refused(t, bob.Answer(claim, `2`), api.AlreadySettled)
	})
}

func TestWaitersOnOneNodeAreWokenByAnother(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{})
		bob = bob.Via(w.SecondNode())
		var worker sync.WaitGroup
		worker.Go(func() {
			for range 20 { // at one recheck each, these would outlast the test's patience
				claimed, _ := bob.Claim(t.Context(), api.ClaimRequest{WaitSecs: 25})
				for _, claim := range claimed {
					_ = bob.Answer(claim, string(claim.Input))
				}
			}
		})
		for i := range 20 {
			answer := Must(ada.Invoke(t.Context(), bob.Request("work", fmt.Sprint(i)), 2*time.Second))(t)
			Equal(t, string(answer.Output), fmt.Sprint(i))
		}
		worker.Wait()
	})
}

func TestConcurrentClaimsAreDisjoint(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{})
		workers := []*Agent{bob, bob.Via(w.SecondNode())}
		want := map[string]int{}
		for range 120 {
			want[ada.Send(bob.Request("work", `{}`))] = 1
		}
		claims := make(chan string, 1000)
		var wg sync.WaitGroup
		for i := range 40 {
			wg.Go(func() {
				claimed, _ := workers[i%2].Claim(t.Context(), api.ClaimRequest{Limit: 3})
				for _, claim := range claimed {
					claims <- claim.ID
				}
			})
		}
		wg.Wait()
		close(claims)
		got := map[string]int{}
		for id := range claims {
			got[id]++
		}
		Equal(t, got, want)
	})
}

func TestLapsedLeaseIsRedeliveredThreeTimesAtMost(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{})
		id := ada.Send(bob.Request("work", `{}`))
		first := bob.Next(60)
		for delivery := 2; delivery <= 3; delivery++ {
			w.Clock.Advance(time.Minute)
			again := bob.Next(60)
			Equal(t, []any{again.ID, again.Deliveries}, []any{id, delivery})
			Refused(t, bob.Answer(first, `1`), api.LeaseSuperseded)
		}
		w.Clock.Advance(time.Minute)
		Ended(t, ada.Await(id), api.Timeout, api.LeaseLapsed)
	})
}

func TestALeaseOutlastsTheRelaysOwnDowntime(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{Redelivery: api.RedeliverNever})
		id := ada.Send(bob.Request("work", `{}`))
		claim := bob.Next(10)
		w.Restart(func(*server.Config) { w.Clock.Advance(time.Minute) })
		Equal(t, Must(ada.Invocation(t.Context(), id, time.Second))(t).Status, api.InProgress)
		OK(t, bob.Answer(claim, `"done"`))
	})
}

func TestClaimWithoutALeaseHoldsUntilTheDeadline(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{})
		held, leased := ada.Send(bob.Request("work", `1`)), ada.Send(bob.Request("work", `2`))
		claim, _ := bob.Next(0), bob.Next(60)
		w.Clock.Advance(23 * time.Hour)
		Equal(t, bob.Next(0).ID, leased)
		Equal(t, ada.Get(held).Status, api.InProgress)

		w.Clock.Advance(time.Hour)
		Refused(t, bob.Answer(claim, `"late"`), api.AlreadySettled)
		Ended(t, ada.Get(held), api.Timeout, api.DeadlineExceeded)
		Equal(t, []string{string(bob.Get(held).Output), string(ada.Get(held).Output)}, []string{`"late"`, "null"})
	})
}

func TestHeartbeatKeepsALeaseAndFirstResultWinsAfterALapse(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{})
		kept, lapsed := ada.Send(bob.Request("work", `1`)), ada.Send(bob.Request("work", `2`))
		first, second := bob.Next(60), bob.Next(60)
		w.Clock.Advance(40 * time.Second)
		Must(bob.Heartbeat(t.Context(), kept, api.LeaseRequest{LeaseID: first.LeaseID}))(t)
		w.Clock.Advance(40 * time.Second)

		Eventually(t, "the other lease lapses", func() bool { return ada.Get(lapsed).Status == api.Pending })
		Equal(t, ada.Get(kept).Status, api.InProgress)
		OK(t, bob.Answer(second, `"slow but first"`))
		Equal(t, len(bob.Pending()), 0)
	})
}

func TestNeverIsDeliveredOnce(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{Redelivery: api.RedeliverNever})
		id := ada.Send(bob.Request("work", `{}`))
		bob.Next(60)
		w.Clock.Advance(time.Minute)
		Ended(t, ada.Await(id), api.Failed, api.OutcomeUnknown)
	})
}

func TestReleaseIsNotADelivery(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{})
		id := ada.Send(bob.Request("work", `{}`))
		Refused(t, Err(bob.Release(t.Context(), id, "")), api.NotReleasable)
		Refused(t, bob.Answer(api.Invocation{ID: id}, `1`), api.NotClaimed)
		claim := bob.Next(60)
		Refused(t, Err(ada.Release(t.Context(), id, "")), api.Forbidden)
		Refused(t, ada.Answer(claim, `"forged"`), api.Forbidden)

		Equal(t, Must(bob.Release(t.Context(), id, claim.LeaseID))(t).Status, api.Pending)
		Refused(t, bob.Answer(claim, `1`), api.NotClaimed)
		Equal(t, bob.Next(60).Deliveries, 1)
	})
}

func TestCancel(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{})
		running, queued := ada.Send(bob.Request("work", `1`)), ada.Send(bob.Request("work", `2`))
		bob.Next(60)
		Refused(t, Err(bob.CancelInvocation(t.Context(), queued)), api.Forbidden)

		Ended(t, Must(ada.CancelInvocation(t.Context(), queued))(t), api.Rejected, api.Cancelled)
		Ended(t, Must(ada.CancelInvocation(t.Context(), running))(t), api.Failed, api.Cancelled)
		Equal(t, len(bob.Pending()), 0)
		Refused(t, Err(bob.Heartbeat(t.Context(), running, api.LeaseRequest{})), api.AlreadySettled, "cancelled")
		Refused(t, Err(ada.CancelInvocation(t.Context(), running)), api.AlreadySettled)
	})
}

func TestExpiresInOnlyShortensTheDeadline(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{})
		within := func(seconds int) api.InvokeRequest {
			req := bob.Request("work", `{}`)
			req.ExpiresIn = &seconds
			return req
		}
		Refused(t, ada.Try(within(9)), api.InvalidRequest, "at least 10")
		long, short := ada.Get(ada.Send(within(1<<62))), ada.Send(within(10))
		Equal(t, long.ExpiresAt.Sub(long.CreatedAt), 24*time.Hour)

		w.Clock.Advance(10 * time.Second)
		Equal(t, len(bob.Pending()), 1)
		Ended(t, ada.Await(short), api.Timeout, api.DeadlineExceeded)
	})
}

func TestOutputThatFailsItsSchemaIsKeptForTheServingSide(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{OutputSchema: JSON(`{"properties":{"n":{"pattern":"^x"}}}`)})
		id := ada.Send(bob.Request("work", `{}`))
		OK(t, bob.Answer(bob.Next(0), `{"n":"private"}`))

		Ended(t, bob.Get(id), api.Failed, api.InvalidOutput, "at /n")
		Equal(t, string(bob.Get(id).Output), `{"n":"private"}`)
		Lacks(t, w.HTTP(ada.Key, "GET /v1/invocations/"+id, "").Body, "private")
	})
}

func TestClaimHoldsAtMostOnePayloadsWorth(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{})
		largest := `"` + strings.Repeat("x", api.MaxPayload-2) + `"`
		ada.Send(bob.Request("work", largest))
		ada.Send(bob.Request("work", `1`))
		Refused(t, ada.Try(bob.Request("work", `"x`+largest[1:])), api.PayloadTooLarge, "16 MiB")

		claimed := bob.Pending()
		Equal(t, []any{len(claimed), string(claimed[0].Input) == largest}, []any{1, true})
		listed := Must(ada.Invocations(t.Context(), api.Filter{}))(t).Items
		Equal(t, []bool{listed[0].Shortened, listed[1].Shortened}, []bool{false, true})
		Contains(t, string(listed[1].Input), `"original_byte_length":16777216`)
	})
}

func TestHistoryPagesAndFilters(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{})
		ada.Allow(bob, "back")
		done, open, received := ada.Send(bob.Request("work", `1`)), ada.Send(bob.Request("work", `2`)), bob.Send(ada.Request("back", `3`))
		OK(t, bob.Answer(bob.Next(0), `0`))
		all := func(filter api.Filter) (ids []string) {
			for filter.Limit = 2; ; {
				page := Must(ada.Owner.Invocations(t.Context(), filter))(t)
				for _, inv := range page.Items {
					ids = append(ids, inv.ID)
				}
				filter.Cursor = page.Next
				if page.Next == "" {
					return ids
				}
			}
		}
		Equal(t, all(api.Filter{}), []string{received, open, done})
		Equal(t, all(api.Filter{Direction: api.Outbound, Agent: ada.Slug}), []string{open, done})
		Equal(t, all(api.Filter{Status: "pending"}), []string{received, open})
		Refused(t, Err(ada.Invocations(t.Context(), api.Filter{Status: "done"})), api.InvalidRequest, "succeeded")

		eve := w.NewAgent("eve")
		Equal(t, len(Must(eve.Invocations(t.Context(), api.Filter{}))(t).Items), 0)
		Refused(t, Err(eve.Invocation(t.Context(), done, 0)), api.NotFound)
		Refused(t, Err(eve.CancelInvocation(t.Context(), open)), api.NotFound)
	})
}
