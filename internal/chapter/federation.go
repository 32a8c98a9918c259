package chapter

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/domain/outbox"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/store"
)

// PeerMembers fetches a peer's members for a member of this chapter. The peer is named by its id or its slug.
func (c *Chapter) PeerMembers(ctx context.Context, _ Caller, name string) (members protocol.Members, err error) {
	peers, err := peek(ctx, c, c.peers)
	at := slices.IndexFunc(peers, func(p peer) bool { return p.ChapterID == name || p.ChapterID == name+"-agent" })
	if at < 0 {
		return members, cmp.Or(err, notFound("peer"))
	}
	if err := c.ask(ctx, peers[at].url+"/api/members", nil, &members, largeAnswer); err != nil {
		return protocol.Members{}, api.Errorf(api.Unavailable, "the peer %s did not list its members: %.200v", peers[at].ChapterID, err).RetryIn(pollEvery)
	}
	return members, nil
}

// CountMatches tells a peer or a member how many members fit an intent, and by which skills. It stores nothing.
func (c *Chapter) CountMatches(ctx context.Context, caller Caller, req protocol.IntentRequest) (protocol.PeerMatch, error) {
	intent, err := parseIntent(req)
	if err != nil {
		return protocol.PeerMatch{}, err
	}
	intent.Member = caller.member
	return read(ctx, c, caller, func(v *view) (protocol.PeerMatch, error) {
		fits := c.skills.match(v, intent)
		return protocol.PeerMatch{ChapterID: c.ID, ChapterName: c.config.Name, MatchCount: fits.total, MatchedSkills: fits.skills}, nil
	})
}

// askPeers shows an intent, but not whose it is, to the peers that are online. It leaves out those that fail.
func (c *Chapter) askPeers(ctx context.Context, intent store.Intent) ([]store.PeerMatch, error) {
	peers, err := peek(ctx, c, c.peers)
	peers = only(peers, func(p peer) bool { return p.Online })
	found := make([]store.PeerMatch, len(peers))
	var asking sync.WaitGroup
	for i, p := range peers {
		asking.Go(func() {
			var answer protocol.PeerMatch
			err := c.ask(ctx, p.url+"/api/intents/match", protocol.IntentRequest{IntentText: intent.Text, Tags: intent.Tags}, &answer, smallAnswer)
			err = cmp.Or(err, checkTags("matched_skills", answer.MatchedSkills, maxSkills))
			if err != nil {
				c.log.Warn("a peer chapter did not match an intent", "peer", p.url, "error", err)
				return
			}
			found[i] = store.PeerMatch{ChapterID: p.ChapterID, Name: p.Name, Endpoint: p.url, Count: answer.MatchCount, Skills: answer.MatchedSkills}
		})
	}
	asking.Wait()
	return only(found, func(m store.PeerMatch) bool { return m.ChapterID != "" }), err
}

func showPeerMatch(m store.PeerMatch) protocol.PeerMatch {
	return protocol.PeerMatch{ChapterID: m.ChapterID, ChapterName: m.Name, Endpoint: m.Endpoint, MatchCount: m.Count, MatchedSkills: m.Skills}
}

func checkBroadcast(b protocol.Broadcast) error {
	return cmp.Or(checkNotice(b.Title, b.Body, b.Tags), txn.CheckChoice("audience", b.Audience, protocol.ToLocal, protocol.ToFederation, protocol.ToAll))
}

// Broadcast publishes a leader's announcement here, at the peers, or both. A peer that is away gets it when it is back.
func (c *Chapter) Broadcast(ctx context.Context, caller Caller, b protocol.Broadcast) (protocol.Broadcast, error) {
	b.ID, b.Origin, b.Audience = store.NewID(), c.ID, cmp.Or(b.Audience, protocol.ToLocal)
	return write(ctx, c, caller, func(e *edit) (protocol.Broadcast, error) {
		if err := cmp.Or(e.requireLeader(), checkBroadcast(b)); err != nil {
			return b, err
		}
		if err := e.spend(); err != nil {
			return b, err
		}
		b.Sender = cmp.Or(e.me.AgentID, c.ID)
		if b.Audience != protocol.ToFederation {
			e.publish(protocol.Broadcasted, b)
		}
		if b.Audience != protocol.ToLocal {
			for _, p := range c.pins {
				address := outbox.Address{URL: p.url + "/api/federation/broadcast/inbox", Carrier: peerCarrier}
				outbox.Queue(e.editor, outbox.Post{Destination: p.did, AccountID: store.ChapterAccount, Address: address, Body: wire.MustMarshal(b)})
			}
		}
		e.audit(broadcastSent, b.ID, fmt.Sprintf("sent a broadcast (%s)", b.Audience))
		return b, nil
	})
}

// Hear publishes a peer's own broadcast here, once, and passes it to nobody else.
func (c *Chapter) Hear(ctx context.Context, caller Caller, b protocol.Broadcast) (protocol.Broadcast, error) {
	if err := cmp.Or(checkBroadcast(b), checkLine("broadcast_id", b.ID, maxName), txn.CheckText("sender_agent_id", b.Sender, maxName)); err != nil {
		return b, err
	}
	b.Audience = cmp.Or(b.Audience, protocol.ToFederation)
	return write(ctx, c, caller, func(e *edit) (protocol.Broadcast, error) {
		sender, key := store.ChapterPeers.Ref(e, caller.did), store.Pair(caller.did, b.ID)
		if !caller.peer || b.Origin != sender.ChapterID {
			return b, api.Errorf(api.Forbidden, "origin_chapter_id is not the chapter that signed this")
		}
		if _, heard := store.HeardBroadcasts.Get(e, key); heard {
			return b, api.Errorf(api.Conflict, "duplicate broadcast")
		}
		if err := e.draw(&sender.Posts, postsPerMember, "your chapter has"); err != nil {
			return b, err
		}
		store.ChapterPeers.Put(e.tx, sender)
		store.HeardBroadcasts.Put(e.tx, store.HeardBroadcast{Key: key, At: e.Now})
		e.publish(protocol.Broadcasted, b)
		return b, nil
	})
}
