package chapter

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/store"
)

// nonceLife outlasts a timestamp that was as far ahead as is allowed, on nodes whose clocks differ a little.
const nonceLife = 2*protocol.Window + time.Minute

// Request is an HTTP request, as far as a signature covers it.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header
	Body   []byte

	// Privileged marks a route for leaders, which no v0.2 signature opens.
	Privileged bool
	// Pace may refuse a signer whose signature is good, before anything is stored.
	Pace func(signer string) error
}

// Authenticate returns the member that signed a request.
func (c *Chapter) Authenticate(ctx context.Context, req Request) (Caller, error) {
	now, s := c.reg.Clock.Now(), protocol.MemberSignature(req.Header)
	key, err := s.Check(now, c.v02Failure(req))
	if err != nil {
		return Caller{}, err
	}
	m, err := store.Read(ctx, c.reg.DB, func(r store.Reader) (store.ChapterMember, error) {
		m, found := store.ChapterMembersByAgentID.One(r, s.Signer)
		if !found {
			return m, protocol.NoStoredKey.Err()
		} else if m.DID != s.DID {
			return m, protocol.KeyMismatch.Err()
		}
		return m, nil
	})
	if err != nil {
		return Caller{}, err
	}
	if err := c.verify(ctx, req, s, key, m.Bound); err != nil {
		return Caller{}, err
	}
	caller := Caller{member: m.ID, did: m.DID}
	if m.Proven && now.Sub(m.SeenAt) < day {
		return caller, nil
	}
	return write(ctx, c, caller, func(e *edit) (Caller, error) {
		e.me.Proven, e.me.SeenAt = true, e.Now
		store.ChapterMembers.Put(e.tx, e.me)
		return caller, nil
	})
}

func (c *Chapter) v02Failure(req Request) protocol.Failure {
	switch {
	case c.config.V02 == V02Off:
		return protocol.UnknownScheme
	case req.Privileged, req.Method != http.MethodGet && c.config.V02 != V02Writes:
		return protocol.MethodBindingRequired
	}
	return ""
}

// verify checks a member's signature, and uses it up.
func (c *Chapter) verify(ctx context.Context, req Request, s protocol.Signature, key ed25519.PublicKey, mustBind bool) error {
	genuine := slices.ContainsFunc(c.spellings(protocol.Target(req.URL)), func(target string) bool {
		return protocol.Verify(key, s.Message(req.Method, target, req.Body), s.Value)
	})
	audience := audienceOf(req, s)
	if !genuine || (audience != c.DID && (mustBind || audience != "")) {
		return protocol.InvalidSignature.Err()
	}
	signer := store.Pair(s.Signer, s.DID)
	switch err := req.Pace(signer); {
	case err != nil:
		return err
	case s.Scheme == protocol.SchemeV03:
		return c.useNonce(ctx, signer, s.Nonce, false)
	case c.config.V02 == V02Writes:
		// Two reads in one second have one signature, so reads may repeat. But once seen, it opens no write.
		return c.useNonce(ctx, signer, s.Value, req.Method == http.MethodGet)
	}
	return nil
}

// audienceOf returns the chapter that a signature names, if any. v0.2 does not sign the query.
func audienceOf(req Request, s protocol.Signature) string {
	if s.Scheme != protocol.SchemeV03 {
		return ""
	}
	return req.URL.Query().Get(protocol.AudienceParam)
}

// spellings allows for clients' disagreement on whether the public URL's own path is signed.
func (c *Chapter) spellings(path string) []string {
	if public, err := url.Parse(c.reg.PublicURL); err == nil && public.Path != "" {
		return []string{public.Path + path, path}
	}
	return []string{path}
}

func (c *Chapter) useNonce(ctx context.Context, signer, nonce string, mayRepeat bool) error {
	used := store.ChapterNonce{Hash: auth.Hash(signer + "\n" + nonce), ExpiresAt: c.reg.Clock.Now().Add(nonceLife)}
	return c.reg.DB.Update(ctx, store.ChapterReplay, func(tx store.Tx) error {
		if _, seen := store.ChapterNonces.Get(tx, used.Hash); seen && !mayRepeat {
			return protocol.NonceReplay.Err()
		}
		store.ChapterNonces.Put(tx, used)
		return nil
	})
}

// AuthenticatePeer returns the pinned peer that signed a request.
func (c *Chapter) AuthenticatePeer(ctx context.Context, req Request) (Caller, error) {
	s, _ := protocol.PeerSignature(req.Header)
	key, err := s.Check(c.reg.Clock.Now(), "")
	if err != nil {
		return Caller{}, err
	}
	at := slices.IndexFunc(c.pins, func(p pin) bool { return p.did == s.DID })
	if at < 0 {
		return Caller{}, protocol.NoStoredKey.Err()
	}
	if !slices.ContainsFunc(c.spellings(req.URL.Path), func(path string) bool {
		message, err := s.PeerMessage(req.Method, path, req.Body)
		return err == nil && protocol.Verify(key, message, s.Value)
	}) {
		return Caller{}, protocol.InvalidSignature.Err()
	}
	if err := req.Pace(s.DID); err != nil {
		return Caller{}, err
	}
	if err := cmp.Or(c.checkPeerID(ctx, c.pins[at], s.Signer), c.useNonce(ctx, s.DID, s.Nonce, false)); err != nil {
		return Caller{}, err
	}
	return Caller{did: s.DID, peer: true}, nil
}
