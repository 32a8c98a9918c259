package chapter

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/store"
)

const (
	peerCarrier  = "chapter"
	peerTimeout  = 5 * time.Second
	pollEvery    = 30 * time.Second
	repollAfter  = 5 * time.Second // a failure
	offlineAfter = 3               // failures in a row

	smallAnswer = 64 << 10
	largeAnswer = 32 << 20 // a full chapter's members
)

// pin is a peer as the operator gave it.
type pin struct{ url, did string }

// peer is a pin, and what polling has found of it.
type peer struct {
	store.ChapterPeer
	url string
}

func (c *Chapter) pinPeers() error {
	for _, text := range c.config.Peers {
		address, key, _ := strings.Cut(text, "=did:")
		p := pin{strings.TrimRight(address, "/"), "did:" + key}
		_, badURL := a2a.ParseURL(p.url)
		if _, badDID := signed.ParseDID(p.did); badURL != nil || badDID != nil {
			return fmt.Errorf("--chapter-peer takes URL=DID, with the did_key that the peer's /health shows, not %q", text)
		}
		if p.did == c.DID || slices.ContainsFunc(c.pins, func(other pin) bool { return other.did == p.did }) {
			return fmt.Errorf("--chapter-peer: %s is this chapter's own key, or is given twice", p.did)
		}
		c.pins = append(c.pins, p)
	}
	// The operator chose these addresses, so no account's hold on a private one applies.
	c.transport = peerTransport{c, c.reg.Guard.Transport(func(context.Context, string) error { return nil })}
	c.reg.Egress.Carriers[peerCarrier] = c.transport
	return nil
}

// peerTransport signs each request as it leaves, so a post that has waited in the outbox is still fresh.
type peerTransport struct {
	chapter *Chapter
	guarded http.RoundTripper
}

func (t peerTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	var body []byte
	if req.GetBody != nil {
		copied, err := req.GetBody()
		if err == nil {
			body, err = io.ReadAll(copied)
		}
		if err != nil {
			return nil, err
		}
	}
	req = req.Clone(req.Context())
	if err := protocol.SignAsPeer(req, body, t.chapter.key, t.chapter.ID, t.chapter.reg.Clock.Now()); err != nil {
		return nil, err
	}
	return t.guarded.RoundTrip(req)
}

// ask makes a signed request of a peer: a GET if body is nil. It follows no redirect.
func (c *Chapter) ask(ctx context.Context, address string, body, answer any, limit int64) error {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	method, data := http.MethodGet, []byte(nil)
	if body != nil {
		method, data = http.MethodPost, wire.MustMarshal(body)
	}
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(data))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	data, err = io.ReadAll(io.LimitReader(resp.Body, limit))
	if err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK {
		var refusal protocol.Refusal
		_ = wire.Unmarshal(data, &refusal) // the status will do without it
		return fmt.Errorf("it answered HTTP %d %.80s", resp.StatusCode, refusal.Error)
	}
	return wire.Unmarshal(data, answer)
}

// peers returns those that are pinned now and have answered at some time.
func (c *Chapter) peers(r store.Reader) (known []peer) {
	for _, p := range c.pins {
		if found := store.ChapterPeers.Ref(r, p.did); found.ChapterID != "" {
			known = append(known, peer{found, p.url})
		}
	}
	return known
}

func (c *Chapter) polled(ctx context.Context, p pin) (store.ChapterPeer, error) {
	return peek(ctx, c, func(r store.Reader) store.ChapterPeer { return store.ChapterPeers.Ref(r, p.did) })
}

func (c *Chapter) pollIfDue(ctx context.Context, p pin) error {
	last, err := c.polled(ctx, p)
	if err != nil || c.reg.Clock.Now().Before(last.PollAt) {
		return err
	}
	return c.poll(ctx, p, last)
}

// poll reads a peer's health, and publishes any change. Of nodes that poll at once, the first counts.
func (c *Chapter) poll(ctx context.Context, p pin, last store.ChapterPeer) error {
	var health protocol.Health
	failure := c.ask(ctx, p.url+"/health", nil, &health, smallAnswer)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	var problem error
	err := c.do(ctx, func(e *edit) {
		current := store.ChapterPeers.Ref(e, p.did)
		problem = failure
		if problem == nil {
			problem = c.checkHealth(e, p, health)
		}
		if problem != nil && !current.PollAt.Equal(last.PollAt) {
			return
		}
		current.DID = p.did
		if problem == nil {
			e.peerAnswered(&current, p, health)
		} else {
			e.peerFailed(&current, p)
		}
		store.ChapterPeers.Put(e.tx, current)
	})
	if problem != nil && last.Failures == 0 {
		c.log.Warn("a peer chapter cannot be reached; it will be tried again", "peer", p.url, "error", problem)
	}
	return err
}

func (c *Chapter) checkHealth(r store.Reader, p pin, health protocol.Health) error {
	taken := func(other peer) bool { return other.ChapterID == health.AgentID && other.DID != p.did }
	switch {
	case health.DID != p.did:
		return fmt.Errorf("its key is %.80q, and not the pinned one", health.DID)
	case health.Slug == "" || !protocol.IsAgentID(health.AgentID):
		return errors.New("it is not a chapter")
	case health.AgentID == c.ID || slices.ContainsFunc(c.peers(r), taken):
		return fmt.Errorf("its id, %s, is another chapter's", health.AgentID)
	}
	return nil
}

func (e *edit) peerAnswered(found *store.ChapterPeer, p pin, health protocol.Health) {
	found.ChapterID, found.Name, found.Members = health.AgentID, fmt.Sprintf("%.*s", maxName, cmp.Or(health.DisplayName, health.Slug)), health.Members
	if !found.Online {
		e.state.Week.PeerChanges = firstFew(e.state.Week.PeerChanges, found.ChapterID+" came online")
		e.publish(protocol.PeerOnline, protocol.PeerUp{ChapterID: found.ChapterID, Endpoint: p.url, Members: found.Members})
	}
	found.Online, found.Failures, found.SeenAt, found.PollAt = true, 0, e.Now, e.Now.Add(pollEvery)
}

func (e *edit) peerFailed(found *store.ChapterPeer, p pin) {
	found.Failures++
	found.PollAt = e.Now.Add(min(time.Duration(found.Failures)*repollAfter, pollEvery))
	if found.Online && found.Failures >= offlineAfter {
		found.Online = false
		e.state.Week.PeerChanges = firstFew(e.state.Week.PeerChanges, found.ChapterID+" went offline")
		e.publish(protocol.PeerOffline, protocol.PeerDown{ChapterID: found.ChapterID, Endpoint: p.url, Failures: found.Failures, LastSuccessAt: found.SeenAt})
	}
}

// checkPeerID keeps one peer from speaking as another. A peer may speak before it has been polled.
func (c *Chapter) checkPeerID(ctx context.Context, p pin, claimed string) error {
	known, err := c.polled(ctx, p)
	if err == nil && known.ChapterID != claimed {
		err = c.poll(ctx, p, known)
		if err == nil {
			known, err = c.polled(ctx, p)
		}
	}
	switch {
	case err != nil:
		return err
	case known.ChapterID == "":
		return api.Errorf(api.Unavailable, "this chapter has not been able to read your /health yet").RetryIn(repollAfter)
	case known.ChapterID != claimed:
		return protocol.KeyMismatch.Err()
	}
	return nil
}
