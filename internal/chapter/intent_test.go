package chapter_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/parley-relay/parley/internal/chapter/member"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/store"
)

func TestAnIntentIsPrivateUntilConsent(t *testing.T) {
	each(t, func(t *testing.T, h *hall) {
		ctx := t.Context()
		ada, bob, cat, eve, lena := h.newcomer("ada"), h.regular("bob", "Recipes"), h.regular("cat", "recipe"), h.regular("eve", "plumbing"), h.leader("lena")
		topics := []string{protocol.IntentPublished, protocol.IntentMatched}
		own, match, outsider := h.listen(ada, topics...), h.listen(bob, topics...), h.listen(eve, topics...)

		rejected := h.submit(ada, "recipes nobody may see")
		Must(lena.Reject(ctx, rejected.ApprovalID))(t)
		const text = "I need secret recipes"
		held := h.submit(ada, text)
		Equal(t, held.Status, protocol.AwaitingLeader)
		Equal(t, len(Must(bob.Offers(ctx))(t).Pending), 0)
		refused(t, Err(bob.Approve(ctx, held.ApprovalID)), 403)
		Equal(t, Must(lena.Approve(ctx, held.ApprovalID))(t).Text, text)

		Equal(t, next[protocol.Publication](t, own, topics[0]), protocol.Publication{IntentID: held.IntentID, Submitter: "ada", Text: text, Tags: []string{}})
		Equal(t, next[protocol.Publication](t, match, topics[0]), protocol.Publication{IntentID: held.IntentID, Text: text, Tags: []string{}})
		Equal(t, next[protocol.Pairing](t, match, topics[1]), protocol.Pairing{IntentID: held.IntentID, Matched: []string{}, Score: 0.5})
		Equal(t, string(Receive(t, outsider).Data), `{"intent_id":"","submitter_agent_id":"","text":"","tags":[],"submitter_trust_score":0}`)
		Equal(t, string(Receive(t, outsider).Data), `{"intent_id":"","submitter_agent_id":"","matched_agent_ids":[],"match_score":0}`)
		Lacks(t, h.HTTP("", "GET /api/surfaces/dashboard?schema=v0.8", "").Body, "secret", held.IntentID)

		respond := func(c *member.Client, id, response string) (protocol.Consent, error) {
			return c.Respond(ctx, protocol.IntentResponse{IntentID: id, Response: response, CounterText: "only vegan"})
		}
		for _, try := range []func(id string) error{
			func(id string) error { return Err(eve.Intent(ctx, id)) },
			func(id string) error { return Err(bob.CancelIntent(ctx, id)) },
			func(id string) error { return Err(respond(eve, id, protocol.Accept)) },
		} {
			refused(t, try(held.IntentID), 404)
			Equal(t, try(held.IntentID).Error(), try(store.NewID()).Error())
		}
		Equal(t, len(Must(member.Do[protocol.Offers](ctx, eve, "GET /api/intents/pending/bob", nil))(t).Pending), 0)

		Equal(t, Must(respond(cat, held.IntentID, protocol.Decline))(t), protocol.Consent{Response: protocol.Decline})
		refused(t, Err(respond(cat, held.IntentID, protocol.Accept)), 409)
		Must(respond(bob, held.IntentID, protocol.Counter))(t)
		Equal(t, Must(bob.Intent(ctx, held.IntentID))(t).Requester, "")
		seen := send(t, signedBy(t, ada, "GET", "/api/intents/"+held.IntentID, "")).Body
		Contains(t, seen, "only vegan")
		Lacks(t, seen, `"bob"`, `"cat"`)

		for range 2 {
			introduction := Must(respond(bob, held.IntentID, protocol.Accept))(t).Introduction
			Equal(t, []string{introduction.Requester.AgentID, introduction.Responder.AgentID}, []string{"ada", "bob"})
		}
		Equal(t, len(Must(ada.Introductions(ctx))(t).Introductions), 1)
		Equal(t, Must(cat.Intent(ctx, held.IntentID))(t).Requester, "")
		Equal(t, []float64{h.trust(ada).Score, h.trust(bob).Score}, []float64{0.5, 25.5})

		// Whoever takes the id later inherits nothing.
		Must(ada.Remove(ctx, "ada"))(t)
		heir := h.newcomer("ada")
		Equal(t, len(Must(heir.Introductions(ctx))(t).Introductions)+len(Must(heir.Intents(ctx))(t).Intents), 0)
		Lacks(t, string(Receive(t, h.stream(heir, h.subscribe(heir, topics[0]), new(int64))).Data), "secret")
	})
}

func TestMatchingPicksTheBestTenAndThoseWhoComeLater(t *testing.T) {
	h := onBolt(t)
	ctx, ada := t.Context(), h.regular("ada", "café", "roasting")
	for i := range 11 {
		h.newcomer(fmt.Sprint("barista", i), "Cafe")
	}
	best := h.newcomer("best", "CAFÉ", "bean roasting")
	submitted := Must(member.Do[protocol.Submitted](ctx, ada, "POST /api/intents", map[string]any{"text": "a café", "intent_tags": []string{"roasting"}}))(t)
	Equal(t, submitted.Status, protocol.Matching)
	Equal(t, len(Must(ada.Intent(ctx, submitted.IntentID))(t).Matches), 10)
	Equal(t, Must(best.Offers(ctx))(t).Pending[0].IntentID, submitted.IntentID)
	Must(ada.CancelIntent(ctx, submitted.IntentID))(t)
	refused(t, Err(best.Intent(ctx, submitted.IntentID)), 404)

	waiting := h.submit(ada, "looking for a welder")
	Equal(t, Must(ada.Intent(ctx, waiting.IntentID))(t).Status, protocol.Active)
	welder := h.newcomer("wes", "welder")
	h.Clock.Advance(time.Minute)
	Eventually(t, "the offer", func() bool { return len(Must(welder.Offers(ctx))(t).Pending) == 1 })

	refused(t, Err(ada.Submit(ctx, protocol.IntentRequest{IntentText: strings.Repeat("é", 501)})), 400, "the limit is 500")
	refused(t, Err(ada.Submit(ctx, protocol.IntentRequest{IntentText: " "})), 400, "intent_text is required")
}

func TestCalls(t *testing.T) {
	each(t, func(t *testing.T, h *hall) {
		ctx := t.Context()
		ada, bob, eve := h.newcomer("ada"), h.regular("bob"), h.newcomer("eve")
		call := Must(ada.OpenCall(ctx, protocol.CallRequest{Title: "Testers"}))(t).Call
		Equal(t, call.ExpiresAt.Sub(call.CreatedAt), 7*day)
		refused(t, Err(ada.OpenCall(ctx, protocol.CallRequest{Title: "More"})), 403, "tier new")
		responses := func(c *member.Client) int { return len(Must(c.Call(ctx, call.ID))(t).Call.Responses) }

		Equal(t, Must(bob.AnswerCall(ctx, call.ID, protocol.Decline, ""))(t).Status, protocol.Recorded)
		refused(t, Err(bob.AnswerCall(ctx, call.ID, protocol.Accept, "")), 409, "already")
		refused(t, Err(ada.AnswerCall(ctx, call.ID, protocol.Accept, "")), 400, "your own")
		held := Must(eve.AnswerCall(ctx, call.ID, protocol.Accept, "Gladly"))(t)
		Equal(t, []any{held.Status, responses(ada)}, []any{protocol.AwaitingLeader, 1})
		Must(h.operator.Approve(ctx, held.ApprovalID))(t)
		Equal(t, []any{responses(ada), responses(bob), h.trust(eve).Score}, []any{2, 1, 0.5})

		refused(t, Err(bob.CloseCall(ctx, call.ID)), 403)
		Must(ada.CloseCall(ctx, call.ID))(t)
		Must(ada.OpenCall(ctx, protocol.CallRequest{Title: "More"}))(t)
		Equal(t, len(Must(bob.Calls(ctx))(t).Calls), 1)
		h.Clock.Advance(7 * day)
		Equal(t, len(Must(bob.Calls(ctx))(t).Calls), 0)
	})
}

func TestAllThatNewcomersStoreExpires(t *testing.T) {
	each(t, func(t *testing.T, h *hall) {
		ctx := t.Context()
		ada, bob := h.newcomer("ada"), h.newcomer("bob", "cooking")
		intent := h.submit(ada, "cooking")
		Must(h.operator.Approve(ctx, intent.ApprovalID))(t)
		Must(bob.Respond(ctx, protocol.IntentResponse{IntentID: intent.IntentID, Response: protocol.Accept}))(t)
		Must(bob.AnswerCall(ctx, Must(ada.OpenCall(ctx, protocol.CallRequest{Title: "Testers"}))(t).Call.ID, protocol.Accept, ""))(t)
		h.subscribe(ada, protocol.MemberJoined)
		h.submit(bob, "baking")

		Eventually(t, "the chapter is empty", func() bool {
			h.Clock.Advance(100 * day)
			left := 0
			OK(t, h.DB.View(ctx, func(r store.Reader) error {
				for _, kind := range store.Kinds() {
					if strings.HasPrefix(kind.Name, "chapter_") || kind.Name == "approvals" {
						left += len(r.Records(store.Query{Kind: kind}))
					}
				}
				return nil
			}))
			return left <= 2 // the counters, and the latest digest
		})
	})
}
