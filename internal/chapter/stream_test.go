package chapter_test

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/format/wire"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/store"
)

func TestSubscriptionsAreTheirOwnersAlone(t *testing.T) {
	each(t, func(t *testing.T, h *hall) {
		ctx := t.Context()
		ada, eve := h.newcomer("ada"), h.leader("eve")
		refused(t, Err(ada.Subscribe(ctx)), 400)
		refused(t, Err(ada.Subscribe(ctx, "gossip")), 400, "member.joined")
		id := h.subscribe(ada, "mentor.invited")
		Equal(t, Must(eve.Subscriptions(ctx))(t).Total, 0)
		for _, id := range []string{id, store.NewID(), "junk"} {
			refused(t, Err(eve.Unsubscribe(ctx, id)), 404, "subscription not found")
			refused(t, Err(eve.Stream(ctx, id, nil)), 404, "subscription not found")
		}

		elsewhere := *ada
		elsewhere.Endpoint = h.SecondNode().URL
		cancelled, kept := h.stream(&elsewhere, id, nil), h.listen(&elsewhere, protocol.MemberJoined)
		Must(ada.Unsubscribe(ctx, id))(t)
		Equal(t, Receive(t, cancelled).Topic, "")
		h.newcomer("bob")
		Equal(t, next[protocol.Arrival](t, kept, protocol.MemberJoined).AgentID, "bob")
		Must(eve.Remove(ctx, "ada"))(t)
		Equal(t, Receive(t, kept).Topic, "")

		id = h.subscribe(eve, protocol.MemberJoined)
		h.Clock.Advance(30 * day)
		refused(t, Err(eve.Stream(ctx, id, nil)), 404)
	})
}

func TestEachDeliveryIsFilteredByCurrentTrust(t *testing.T) {
	each(t, func(t *testing.T, h *hall) {
		ctx, ada := t.Context(), h.newcomer("ada")
		id := h.subscribe(ada, protocol.MemberJoined, protocol.Broadcasted)
		events := h.stream(ada, id, nil)
		announce := func(title string) {
			Must(h.operator.Broadcast(ctx, protocol.Broadcast{Title: title}))(t)
			h.newcomer(title)
		}
		announce("first")
		next[protocol.Arrival](t, events, protocol.MemberJoined)

		Must(h.operator.Promote(ctx, "ada", 25))(t)
		announce("second")
		Equal(t, next[protocol.Broadcast](t, events, protocol.Broadcasted).Title, "second")
		next[protocol.Arrival](t, events, protocol.MemberJoined)
		Equal(t, next[protocol.Broadcast](t, h.stream(ada, id, nil), protocol.Broadcasted).Title, "first")

		Must(h.operator.Demote(ctx, "ada"))(t)
		announce("third")
		Equal(t, next[protocol.Arrival](t, events, protocol.MemberJoined).AgentID, "third")
		replay := h.stream(ada, id, nil)
		for range 3 {
			next[protocol.Arrival](t, replay, protocol.MemberJoined)
		}
	})
}

func TestResumingLeavesNoGapOrRepeat(t *testing.T) {
	each(t, func(t *testing.T, h *hall) {
		const joins = 40
		ada := h.newcomer("ada")
		id := h.subscribe(ada, protocol.MemberJoined)
		h.Restart()
		nodes := []string{h.URL, h.SecondNode().URL}
		var joining sync.WaitGroup
		for i := range joins {
			c := h.stranger(fmt.Sprint("m", i))
			c.Endpoint = nodes[i%2]
			joining.Go(func() { h.enter(c) })
		}
		for last := int64(1); last <= joins; {
			ada.Endpoint = nodes[last%2]
			events := h.stream(ada, id, new(last))
			for range min(3, joins+1-last) {
				last++
				Equal(t, Receive(t, events).ID, last)
			}
		}
		joining.Wait()
	})
}

// flood stores more events than a node keeps in memory, or a connection in its buffers.
func flood(t *testing.T, h *hall, count int) {
	payload := wire.MustMarshal(map[string]string{"name": strings.Repeat("x", 8<<10)})
	OK(t, h.DB.Update(t.Context(), store.Chapter, func(tx store.Tx) error {
		state := store.ChapterStates.Ref(tx, store.ChapterAccount)
		for range count {
			state.LastEvent++
			store.ChapterEvents.Put(tx, store.ChapterEvent{Number: state.LastEvent, Topic: protocol.PeerOnline, At: h.Clock.Now(), Payload: payload})
		}
		store.ChapterStates.Put(tx, state)
		return nil
	}))
}

func TestASlowReaderDelaysNobodyAndLosesNothing(t *testing.T) {
	const count = 1500
	h := onBolt(t)
	ada, bob := h.newcomer("ada"), h.newcomer("bob")
	slow := Must(ada.Stream(t.Context(), h.subscribe(ada, protocol.PeerOnline), nil))(t)
	defer slow.Close()
	quick := h.listen(bob, protocol.MemberJoined)
	flood(t, h, count)
	for _, id := range []string{"cat", "dan"} {
		h.newcomer(id)
		Equal(t, next[protocol.Arrival](t, quick, protocol.MemberJoined).AgentID, id)
	}
	last := int64(2)
	for event, err := range slow.Events() {
		OK(t, err)
		last++
		Equal(t, event.ID, last)
		if last == count+2 {
			break
		}
	}
	Equal(t, last, count+2)
}

func TestTheStreamOnTheWire(t *testing.T) {
	h := onBolt(t)
	ada := h.newcomer("ada")
	req := signedBy(t, ada, "GET", "/api/subscriptions/"+h.subscribe(ada, protocol.MemberJoined)+"/stream", "")
	req.Header.Set("Last-Event-ID", "junk")
	resp, err := http.DefaultTransport.RoundTrip(req)
	OK(t, err)
	defer resp.Body.Close()
	Equal(t, []string{resp.Header.Get("Content-Type"), resp.Header.Get("X-Accel-Buffering")}, []string{"text/event-stream", "no"})
	lines := bufio.NewScanner(resp.Body)
	for _, want := range []string{": keepalive", "", "id: 1", "event: member.joined", `data: {"agent_id":"ada","did_key":`} {
		if !lines.Scan() || !strings.HasPrefix(lines.Text(), want) {
			t.Fatalf("got the line %q, want %q", lines.Text(), want)
		}
	}
}

func TestTheWeeklyDigestComesOnceAndKeepsSecrets(t *testing.T) {
	each(t, func(t *testing.T, h *hall) {
		h.SecondNode()
		ada, eve := h.regular("ada"), h.regular("eve", "cooking")
		h.submit(ada, "secret cooking")
		events := h.listen(eve, protocol.WeeklyDigest, protocol.MemberLeft)
		h.Clock.Advance(7 * day)
		digest := next[protocol.Digest](t, events, protocol.WeeklyDigest)
		Equal(t, digest.Headline, "This week in boston: 2 new members, 1 intent, 1 matched")
		Contains(t, digest.Summary, "- ada joined")
		Lacks(t, fmt.Sprint(digest), "secret")

		Must(ada.Remove(t.Context(), "ada"))(t)
		Equal(t, next[protocol.Departure](t, events, protocol.MemberLeft), protocol.Departure{AgentID: "ada", Reason: "self_revoke"})
		h.Clock.Advance(7 * day)
		second := next[protocol.Digest](t, events, protocol.WeeklyDigest)
		Equal(t, []any{second.WindowStart, second.Joined}, []any{digest.WindowEnd, 0})
	})
}
