package chapter

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// Offers lists the intents that wait for the caller's answer, without saying whose they are.
func (c *Chapter) Offers(ctx context.Context, caller Caller) (protocol.Offers, error) {
	return read(ctx, c, caller, func(v *view) (offers protocol.Offers, _ error) {
		for _, m := range store.UnansweredMatches.Scan(v, v.me.ID, newest) {
			if intent := store.Intents.Ref(v, m.Intent); v.live(intent) {
				offers.Pending = append(offers.Pending, protocol.Offer{ResponseID: m.ID, IntentID: intent.ID, Text: intent.Text, Tags: intent.Tags, ReceivedAt: m.CreatedAt})
			}
		}
		return offers, nil
	})
}

// Respond answers an intent that was offered to the caller. The submitter consented by
// posting it, so accepting names each to the other. After a counter, another answer may follow.
func (c *Chapter) Respond(ctx context.Context, caller Caller, req protocol.IntentResponse) (protocol.Consent, error) {
	err := cmp.Or(requireChoice("response", req.Response, protocol.Accept, protocol.Decline, protocol.Counter), txn.CheckText("counter_text", req.CounterText, maxText))
	if err != nil {
		return protocol.Consent{}, err
	}
	return write(ctx, c, caller, func(e *edit) (protocol.Consent, error) {
		intent, match, err := e.offered(req.IntentID)
		switch {
		case err != nil:
			return protocol.Consent{}, err
		case match.Response == "" || match.Response == protocol.Counter:
			match.Response = req.Response
			if req.Response == protocol.Counter {
				match.Counter = req.CounterText
			}
			store.Matches.Put(e.tx, match)
			if req.Response == protocol.Accept {
				e.introduce(intent, match)
			}
		case match.Response != req.Response:
			return protocol.Consent{}, api.Errorf(api.Conflict, "you have already answered this intent with %s", match.Response)
		}
		if req.Response != protocol.Accept {
			return protocol.Consent{Response: req.Response}, nil
		}
		return protocol.Consent{Mutual: true, Introduction: new(e.showIntroduction(store.Introductions.Ref(e, match.ID)))}, nil
	})
}

func (e *edit) introduce(intent store.Intent, match store.Match) {
	requester := store.ChapterMembers.Ref(e, intent.Member)
	intent.Status = protocol.Fulfilled
	store.Intents.Put(e.tx, intent)
	introduction := store.Introduction{
		ID: match.ID, Intent: intent.ID, Requester: requester.ID, Responder: e.me.ID, Text: intent.Text, Tags: intent.Tags, CreatedAt: e.Now,
	}
	_, _, introduction.Bridging = linkedPair(e, introduction)
	store.Introductions.Put(e.tx, introduction)
	e.credit(e.me.ID, matchAccepted, requester)
	if !reduced(e.me) { // anyone can make members with reduced trust
		e.credit(requester.ID, matchAccepted, e.me)
	}
}

// Introductions lists those that the caller is a side of.
func (c *Chapter) Introductions(ctx context.Context, caller Caller) (protocol.Introductions, error) {
	return read(ctx, c, caller, func(v *view) (protocol.Introductions, error) {
		found := append(store.IntroductionsByRequester.Scan(v, v.me.ID, newest), store.IntroductionsByResponder.Scan(v, v.me.ID, newest)...)
		slices.SortFunc(found, func(a, b store.Introduction) int {
			return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), strings.Compare(b.ID, a.ID))
		})
		return protocol.Introductions{Introductions: each(found, v.showIntroduction)}, nil
	})
}

func (v *view) showIntroduction(i store.Introduction) protocol.Introduction {
	return protocol.Introduction{
		IntentID: i.Intent, Requester: v.party(i.Requester), Responder: v.party(i.Responder),
		Text: i.Text, Tags: i.Tags, FriendshipID: i.Friendship, CreatedAt: i.CreatedAt,
	}
}
