package chapter

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/store"
)

const intentLife = 30 * day

func parseIntent(req protocol.IntentRequest) (store.Intent, error) {
	intent := store.Intent{Text: cmp.Or(req.IntentText, req.Text, req.Intent), Tags: req.Tags}
	if strings.TrimSpace(intent.Text) == "" {
		return intent, api.Errorf(api.InvalidRequest, "intent_text is required")
	}
	return intent, cmp.Or(txn.CheckText("intent_text", intent.Text, maxText), checkTags("intent_tags", intent.Tags, maxTags))
}

// Submit posts a private intent. If the member's trust is reduced, nothing is matched or
// published until a leader approves. Peers see the text only if the member asks for that.
func (c *Chapter) Submit(ctx context.Context, caller Caller, req protocol.IntentRequest) (protocol.Submitted, error) {
	intent, err := parseIntent(req)
	if err != nil {
		return protocol.Submitted{}, err
	}
	intent.ID, intent.Member = store.NewID(), caller.member
	fits, err := read(ctx, c, caller, func(v *view) (fit, error) {
		if tier, _ := tierOf(v.me); req.Federate && (reduced(v.me) || !tier.CanFederate) {
			return fit{}, api.Errorf(api.Forbidden, "an intent goes to other chapters only from the tier trusted up, and with full trust").
				WithHint("leave out federate, or ask a leader for a promotion")
		}
		if reduced(v.me) {
			return fit{}, nil
		}
		return c.skills.match(v, intent), nil
	})
	if err != nil {
		return protocol.Submitted{}, err
	}
	submitted, err := write(ctx, c, caller, func(e *edit) (protocol.Submitted, error) {
		if err := e.mayPost(); err != nil {
			return protocol.Submitted{}, err
		}
		intent.Status, intent.CreatedAt, intent.ExpiresAt = protocol.AwaitingLeader, e.Now, e.Now.Add(intentLife)
		if !reduced(e.me) {
			e.release(intent, fits)
			return protocol.Submitted{IntentID: intent.ID, Status: protocol.Matching}, nil
		}
		store.Intents.Put(e.tx, intent)
		approvalID := e.petition(api.HeldIntent, store.Petition{From: e.me.ID, Subject: intent.ID}, petitionLife)
		return protocol.Submitted{IntentID: intent.ID, Status: intent.Status, ApprovalID: approvalID}, nil
	})
	if err != nil || !req.Federate || submitted.Status != protocol.Matching {
		return submitted, err
	}
	found, err := c.askPeers(ctx, intent)
	submitted.PeerMatches = each(found, showPeerMatch)
	return submitted, cmp.Or(err, c.do(ctx, func(e *edit) {
		if current, kept := store.Intents.Get(e, intent.ID); kept {
			current.Peers = found
			store.Intents.Put(e.tx, current)
		}
	}))
}

// release publishes an intent, and offers it to those it fits. Others learn only that someone posted something.
func (e *edit) release(intent store.Intent, fits fit) {
	submitter := store.ChapterMembers.Ref(e, intent.Member)
	anonymous := protocol.Publication{IntentID: intent.ID, Text: intent.Text, Tags: intent.Tags}
	own := anonymous
	own.Submitter, own.TrustScore = submitter.AgentID, submitter.Score
	e.state.Week.Published++
	e.publish(protocol.IntentPublished, protocol.Publication{},
		store.EventView{Members: []string{submitter.ID}, Payload: wire.MustMarshal(own)},
		store.EventView{Members: fits.members, Leaders: true, Payload: wire.MustMarshal(anonymous)})
	e.offer(intent, fits)
}

func (e *edit) offer(intent store.Intent, fits fit) {
	intent.Status = protocol.Active
	if len(fits.members) > 0 {
		intent.Status = protocol.Matched
		for _, id := range fits.members {
			store.Matches.Put(e.tx, store.Match{ID: store.NewID(), Intent: intent.ID, Member: id, CreatedAt: e.Now})
		}
		anonymous := protocol.Pairing{IntentID: intent.ID, Score: fits.score}
		own := anonymous
		own.Submitter = e.party(intent.Member).AgentID
		e.state.Week.Matched++
		e.publish(protocol.IntentMatched, protocol.Pairing{},
			store.EventView{Members: []string{intent.Member}, Payload: wire.MustMarshal(own)},
			store.EventView{Members: fits.members, Leaders: true, Payload: wire.MustMarshal(anonymous)})
	}
	store.Intents.Put(e.tx, intent)
}

// Intents lists the caller's own.
func (c *Chapter) Intents(ctx context.Context, caller Caller) (protocol.Intents, error) {
	return read(ctx, c, caller, func(v *view) (protocol.Intents, error) {
		return protocol.Intents{Intents: each(store.IntentsByMember.Scan(v, v.me.ID, newest), v.showIntent)}, nil
	})
}

// Intent returns one to its submitter or, unless it is cancelled, to one of its matches.
func (c *Chapter) Intent(ctx context.Context, caller Caller, id string) (protocol.Intent, error) {
	return read(ctx, c, caller, func(v *view) (protocol.Intent, error) {
		if intent, found := store.Intents.Get(v, id); found && intent.Member == v.me.ID {
			return v.showIntent(intent), nil
		}
		intent, _, err := v.offered(id)
		return v.showIntent(intent), err
	})
}

// offered finds a live intent that was matched to the caller.
func (v *view) offered(id string) (store.Intent, store.Match, error) {
	intent, matches := store.Intents.Ref(v, id), store.MatchesByIntent.All(v, id)
	at := slices.IndexFunc(matches, func(m store.Match) bool { return m.Member == v.me.ID })
	if at < 0 || !v.live(intent) {
		return store.Intent{}, store.Match{}, notFound("intent")
	}
	return intent, matches[at], nil
}

func (v *view) live(intent store.Intent) bool {
	return intent.ID != "" && intent.Status != protocol.Cancelled && !store.Passed(intent.ExpiresAt, v.Now)
}

func (v *view) showIntent(intent store.Intent) protocol.Intent {
	shown := protocol.Intent{ID: intent.ID, Text: intent.Text, Tags: intent.Tags, Status: intent.Status, CreatedAt: intent.CreatedAt, ExpiresAt: intent.ExpiresAt}
	own := intent.Member == v.me.ID
	if own {
		shown.Requester = v.me.AgentID
	}
	if own && intent.Peers != nil {
		shown.PeerMatches = each(intent.Peers, showPeerMatch)
	}
	for _, m := range store.MatchesByIntent.All(v, intent.ID) {
		if !own && m.Member != v.me.ID {
			continue
		}
		match := protocol.Match{ResponseID: m.ID, Response: m.Response, CounterText: m.Counter}
		if m.Response == protocol.Accept {
			match.AgentID, shown.Requester = v.party(m.Member).AgentID, v.party(intent.Member).AgentID
		}
		shown.Matches = append(shown.Matches, match)
	}
	return shown
}

// CancelIntent withdraws the caller's intent from its matches, or from the leaders' queue.
func (c *Chapter) CancelIntent(ctx context.Context, caller Caller, id string) (protocol.Ended, error) {
	return write(ctx, c, caller, func(e *edit) (protocol.Ended, error) {
		intent, found := store.Intents.Get(e, id)
		if !found || intent.Member != e.me.ID {
			return protocol.Ended{}, notFound("intent")
		}
		e.withdraw(e.me.ID, id)
		for _, m := range store.MatchesByIntent.All(e, id) {
			if m.Response == "" {
				store.Matches.Delete(e.tx, m.ID)
			}
		}
		intent.Status = protocol.Cancelled
		store.Intents.Put(e.tx, intent)
		return protocol.Ended{Cancelled: true}, nil
	})
}

func (e *edit) dropIntent(intent store.Intent) {
	for _, m := range store.MatchesByIntent.All(e, intent.ID) {
		store.Matches.Delete(e.tx, m.ID)
	}
	store.Intents.Delete(e.tx, intent.ID)
}
