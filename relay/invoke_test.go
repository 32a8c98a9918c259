package relay_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

func recordOf(err error) string {
	refusal, _ := errors.AsType[*api.Error](err)
	return refusal.InvocationID
}

func TestBadInputIsRefusedWithItsPath(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{InputSchema: JSON(`{"properties":{"items":{"items":{"maximum":9007199254740992}}}}`)})
		for input, cause := range map[string]string{
			`{"items":[1,9007199254740993]}`:                    "at /items/1",
			`{"a":{"b":1,"\u0062":2}}`:                          "/a/b is repeated",
			`{"items":[1e999999999]}`:                           "at /items/0",
			strings.Repeat("[", 129) + strings.Repeat("]", 129): "128 levels",
		} {
			Refused(t, ada.Try(bob.Request("work", input)), api.InvalidInput, cause)
		}
		Equal(t, len(bob.Pending()), 0)
		ada.Send(bob.Request("work", strings.Repeat("[", 128)+strings.Repeat("]", 128)))
	})
}

func TestRefusalsAreRecordedWithoutPayloadsAndCoalesce(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		eve, bob := w.NewAgent("eve"), w.NewAgent("bob")
		bob.Offer("work", api.CapabilityEdit{})
		first := eve.Try(bob.Request("work", `"secret"`))
		Refused(t, first, api.NotFriends, "parley friendships propose --from eve/eve-bot --to bob/bob-bot")
		Equal(t, recordOf(eve.Try(bob.Request("work", `"secret"`))), recordOf(first))
		Ended(t, bob.Get(recordOf(first)), api.Rejected, api.NotFriends)
		Equal(t, string(bob.Get(recordOf(first)).Input), "null")

		records := func() int { return len(Must(bob.Invocations(t.Context(), api.Filter{}))(t).Items) }
		for i := range 40 {
			Refused(t, eve.Try(bob.Request("work", fmt.Sprint(i))), api.NotFriends)
		}
		Equal(t, records(), 10)
		w.Clock.Advance(time.Minute)
		eve.Befriend(bob)
		Refused(t, eve.Try(bob.Request("work", `1`)), api.GrantRequired, "parley grants create --from bob/bob-bot --to eve/eve-bot --capability work")
		Equal(t, records(), 11)
	})
}

func TestIdempotencyKeyMakesOneCall(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{})
		eve := w.NewAgent("eve")
		eve.Befriend(bob)
		req := bob.Request("work", `{"n":1}`)
		req.IdempotencyKey = "k"
		Refused(t, eve.Try(req), api.GrantRequired) // which uses up no key
		bob.Allow(eve, "work")

		callers, ids := []*Agent{ada, ada.Via(w.SecondNode())}, make([]string, 20)
		var wg sync.WaitGroup
		for i := range ids {
			wg.Go(func() {
				answer, _ := callers[i%2].Invoke(t.Context(), req, 0)
				ids[i] = answer.InvocationID
			})
		}
		wg.Wait()
		OK(t, bob.Answer(bob.Next(0), `"once"`))
		w.Restart()

		replayed := Must(ada.Invoke(t.Context(), req, 0))(t)
		for _, id := range ids {
			Equal(t, id, replayed.InvocationID)
		}
		Equal(t, string(replayed.Output), `"once"`)
		theirs := eve.Send(req)
		Equal(t, bob.Next(0).ID, theirs)
		req.Input = JSON(`{"n":2}`)
		Refused(t, ada.Try(req), api.IdempotencyConflict)
	})
}

func TestEveryWayOfEndingAuthorityEndsItsCalls(t *testing.T) {
	for name, end := range map[string]func(t *testing.T, w *World, ada, bob *Agent, grant api.Grant){
		"revoke": func(t *testing.T, _ *World, _, bob *Agent, grant api.Grant) {
			Must(bob.Owner.RevokeGrant(t.Context(), grant.ID, "enough"))(t)
		},
		"expiry": func(_ *testing.T, w *World, _, _ *Agent, _ api.Grant) { w.Clock.Advance(time.Hour) },
		"unfriend": func(t *testing.T, _ *World, ada, _ *Agent, _ api.Grant) {
			friendship := Must(ada.Friendships(t.Context(), api.Filter{}))(t).Items[0]
			Must(ada.Owner.MoveFriendship(t.Context(), friendship.ID, client.End, api.FriendshipReply{}))(t)
		},
		"delete capability": func(t *testing.T, _ *World, _, bob *Agent, _ api.Grant) {
			OK(t, bob.Owner.DeleteCapability(t.Context(), bob.ID, "work"))
		},
		"delete caller": func(t *testing.T, _ *World, ada, _ *Agent, _ api.Grant) {
			OK(t, ada.Owner.DeleteAgent(t.Context(), ada.ID))
		},
	} {
		t.Run(name, func(t *testing.T) {
			Each(t, func(t *testing.T, w *World) {
				ada, bob := w.Friends("ada", "bob")
				eve := w.NewAgent("eve")
				eve.Befriend(bob)
				bob.Allow(eve, "other")
				bob.Offer("work", api.CapabilityEdit{})
				grant := Must(bob.Owner.CreateGrant(t.Context(), api.GrantRequest{
					Granter: bob.ID, Grantee: ada.ID, Capability: "work", ExpiresAt: w.Clock.Now().Add(time.Hour),
				}))(t)
				delivered, queued := ada.Send(bob.Request("work", `1`)), ada.Send(bob.Request("work", `2`))
				bystander, claim := eve.Send(bob.Request("other", `3`)), bob.Next(0)

				elsewhere := w.SecondNode()
				end(t, w, ada.Via(elsewhere), bob.Via(elsewhere), grant)

				if ada.Try(api.InvokeRequest{GrantID: grant.ID}) == nil {
					t.Error("a later call was accepted")
				}
				left := bob.Pending()
				Equal(t, []any{len(left), left[0].ID}, []any{1, bystander})
				Refused(t, bob.Answer(claim, `"late"`), api.AlreadySettled, "revoked")
				Ended(t, bob.Get(queued), api.Rejected, api.Revoked)
				Ended(t, bob.Get(delivered), api.Failed, api.Revoked)
				Equal(t, string(bob.Get(delivered).Output), `"late"`)
				Equal(t, string(Must(ada.Owner.Invocation(t.Context(), delivered, 0))(t).Output), "null")
			})
		})
	}
}

func TestWaitingWorkerWhoseKeyIsRevokedGetsNothing(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{})
		refused := make(chan error)
		go func() { refused <- Err(bob.Claim(t.Context(), api.ClaimRequest{WaitSecs: 25})) }()
		Eventually(t, "the worker is waiting", func() bool { return Must(ada.Client.Agent(t.Context(), bob.ID))(t).Online })
		OK(t, bob.LogOut(t.Context()))

		id := ada.Send(bob.Request("work", `{}`))
		Refused(t, Receive(t, refused), api.Unauthorized)
		Equal(t, ada.Get(id).Status, api.Pending)
	})
}

func TestLoopStopsAtTheHopLimit(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{})
		ada.Allow(bob, "work")
		req := bob.Request("work", `{}`)
		for range api.MaxHops {
			id := ada.Send(req)
			ada, bob = bob, ada
			req = bob.Request("work", `{}`)
			req.ParentID = id
		}
		Refused(t, ada.Try(req), api.TooManyHops)
		Contains(t, w.HTTP(ada.Owner.Key, "GET /v1/audit?action=invocation.refuse", "").Body, "too_many_hops")
		req.Agent = ada.Ref()
		Refused(t, bob.Try(req), api.NotFound, "parent_id")
	})
}

func TestQuotaOutlastsARestart(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		w.Clock.Advance(time.Until(time.Now().Truncate(24 * time.Hour).Add(25 * time.Hour))) // far from midnight
		ada, bob := pullPair(w, api.CapabilityEdit{})
		text := func(size int) string { return `"` + strings.Repeat("x", size-2) + `"` }
		ada.Send(bob.Request("work", text(400)))
		ada.Send(bob.Request("work", text(300)))
		w.Restart()

		Refused(t, ada.Try(bob.Request("work", text(301))), api.QuotaExhausted, "--quota")
		ada.Send(bob.Request("work", text(300)))
		w.Clock.Advance(24 * time.Hour)
		ada.Send(bob.Request("work", text(1000)))
	}, func(c *server.Config) { c.Relay.Quota = 1000 })
}

func TestFullInboxRefusesOnlyThatCaller(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	ada, bob := pullPair(w, api.CapabilityEdit{})
	actor := Must(w.Server.Registry.Authenticate(t.Context(), ada.Key))(t)
	var wg sync.WaitGroup
	for range 200 {
		wg.Go(func() {
			for range api.MaxOpenCalls/200 + 1 {
				_, _ = w.Server.Relay.Invoke(t.Context(), actor, bob.Request("work", `0`))
			}
		})
	}
	wg.Wait()
	Refused(t, ada.Try(bob.Request("work", `1`)), api.InboxFull)
	eve := w.NewAgent("eve")
	eve.Befriend(bob)
	bob.Allow(eve, "work")
	eve.Send(bob.Request("work", `1`))

	OK(t, bob.Answer(bob.Next(0), `0`))
	ada.Send(bob.Request("work", `1`))
	Refused(t, ada.Try(bob.Request("work", `1`)), api.InboxFull)
}

func TestRetentionDeletesOnlyWhatEndedLongEnoughAgo(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{})
		keyed := bob.Request("work", `2`)
		keyed.IdempotencyKey = "k"
		slow, quick := ada.Send(bob.Request("work", `1`)), ada.Send(keyed)
		slowClaim := bob.Next(0)
		OK(t, bob.Answer(bob.Next(0), `"quick"`))

		w.Clock.Advance(2 * time.Hour)
		Eventually(t, "payloads expire", func() bool { return ada.Get(quick).PayloadsExpired })
		Equal(t, []string{string(ada.Get(quick).Output), string(ada.Get(slow).Input), ada.Send(keyed)}, []string{"", "1", quick})
		OK(t, bob.Answer(slowClaim, `"slow"`))

		w.Clock.Advance(2 * time.Hour)
		Eventually(t, "the call is deleted", func() bool { return api.CodeOf(Err(ada.Invocation(t.Context(), quick, 0))) == api.NotFound })
		Eventually(t, "the walk returns for the slow call", func() bool { return ada.Get(slow).PayloadsExpired })
		Equal(t, len(Must(ada.Invocations(t.Context(), api.Filter{}))(t).Items), 1)
		Contains(t, w.HTTP(ada.Owner.Key, "GET /v1/audit", "").Body, quick)
		Lacks(t, ada.Send(keyed), quick)
	}, func(c *server.Config) { c.Relay.RetainPayloads, c.Relay.RetainInvocations = time.Hour, 3*time.Hour })
}
