package chapter_test

import (
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley-relay/parley/internal/chapter"
	"github.com/parley-relay/parley/internal/chapter/member"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/store"
)

func signedBy(t *testing.T, c *member.Client, method, path, body string) *http.Request {
	t.Helper()
	return Must(c.Request(t.Context(), method, path, []byte(body)))(t)
}

func TestARelayIsNoChapterUnlessAsked(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	for _, route := range []string{"GET /health", "GET /api/version", "POST /api/members", "GET /chapter", "GET /.well-known/did.json"} {
		Equal(t, w.HTTP("", route, "").Status, http.StatusNotFound)
	}
}

func TestSignaturesFailInOrder(t *testing.T) {
	h := onBolt(t)
	ada := h.newcomer("ada")
	req := signedBy(t, ada, "GET", "/api/intents", "")
	seconds := func(d time.Duration) string { return strconv.FormatInt(h.Clock.Now().Add(d).Unix(), 10) }
	// Each fault is added to those before, and must be the one that is reported.
	for _, fault := range []struct {
		header, value string
		want          protocol.Failure
	}{
		{"X-Agent-Nonce", "another-nonce", protocol.InvalidSignature},
		{"X-Agent-DID-Key", h.DID, protocol.KeyMismatch},
		{"X-Agent-ID", "nobody", protocol.NoStoredKey},
		{"X-Agent-DID-Key", "did:key:zzz", protocol.InvalidDIDKey},
		{"X-Agent-Timestamp", seconds(-6 * time.Minute), protocol.ExpiredTimestamp},
		{"X-Agent-Timestamp", seconds(time.Hour), protocol.ExpiredTimestamp},
		{"X-Agent-Timestamp", "soon", protocol.InvalidTimestamp},
		{"X-Agent-Nonce", "with:a:colon", protocol.MissingNonce},
		{"X-Agent-Sig-Scheme", "rsa", protocol.UnknownScheme},
		{"X-Agent-Timestamp", "", protocol.MissingTimestamp},
		{"X-Agent-Signature", "", protocol.MissingSignature},
		{"X-Agent-ID", "", protocol.MissingAgentID},
	} {
		req.Header.Set(fault.header, fault.value)
		fails(t, req, fault.want)
	}

	req = signedBy(t, ada, "GET", "/api/intents/pending/a%40b?x=%20+y", "")
	moved := req.Clone(t.Context())
	moved.URL.RawQuery = "x=other"
	fails(t, moved, protocol.InvalidSignature)
	Equal(t, send(t, req).Status, http.StatusOK) // the failure did not use up the nonce

	Equal(t, send(t, signedBy(t, ada, "GET", "/v1/me", "")).Status, http.StatusUnauthorized)
}

func TestANonceIsGoodOnceAcrossNodesAndRestarts(t *testing.T) {
	each(t, func(t *testing.T, h *hall) {
		req := signedBy(t, h.newcomer("ada"), "POST", "/api/subscriptions", `{"topics":["member.joined"]}`)
		hosts := []string{req.URL.Host, h.SecondNode().URL[len("http://"):]}
		var accepted atomic.Int32
		var racing sync.WaitGroup
		for i := range 8 {
			racing.Go(func() {
				copied := req.Clone(t.Context())
				copied.URL.Host = hosts[i%2]
				if send(t, copied).Status == http.StatusOK {
					accepted.Add(1)
				}
			})
		}
		racing.Wait()
		Equal(t, accepted.Load(), 1)
		h.Restart()
		fails(t, req, protocol.NonceReplay)

		h.Clock.Advance(time.Hour)
		Eventually(t, "the nonces are dropped", func() bool {
			return Must(store.Read(t.Context(), h.DB, func(r store.Reader) (bool, error) { return len(store.ChapterNonces.Scan(r, store.Range{})) == 0, nil }))(t)
		})
		fails(t, req, protocol.ExpiredTimestamp)
	})
}

func TestV02OpensOnlyWhatTheOperatorAllows(t *testing.T) {
	h := onBolt(t)
	old := h.leader("lena")
	old.Scheme = protocol.SchemeV02
	write := signedBy(t, old, "POST", "/api/subscriptions", `{"topics":["member.joined"]}`)
	Must(old.Intents(t.Context()))(t)
	fails(t, write, protocol.MethodBindingRequired)
	fails(t, signedBy(t, old, "GET", "/api/approvals", ""), protocol.MethodBindingRequired)

	h.Restart(func(c *server.Config) { c.Chapter.V02 = chapter.V02Writes })
	Equal(t, send(t, write).Status, http.StatusOK)
	fails(t, write, protocol.NonceReplay)
	read := signedBy(t, old, "GET", "/api/intents", "")
	Equal(t, send(t, read).Status, http.StatusOK)
	Equal(t, send(t, read).Status, http.StatusOK)
	read.Method, read.URL.Path = "DELETE", "/api/intents/1"
	fails(t, read, protocol.NonceReplay)

	h.Restart(func(c *server.Config) { c.Chapter.V02 = chapter.V02Off })
	fails(t, signedBy(t, old, "GET", "/api/intents", ""), protocol.UnknownScheme)
	Contains(t, h.HTTP("", "GET /api/version", "").Body, `"protocol_versions":["0.3"]`)
}

func TestABoundMemberAlwaysNamesTheChapter(t *testing.T) {
	h := onBolt(t)
	ada := h.stranger("ada")
	ada.Audience = h.DID
	Must(h.enter(ada).Intents(t.Context()))(t)
	for _, audience := range []string{"", signed.DID(signed.Public(newKey()))} {
		ada.Audience = audience
		refused(t, Err(ada.Intents(t.Context())), 401, "invalid_signature")
		refused(t, Err(ada.Join(t.Context(), protocol.JoinRequest{Name: "Eve"})), 401, "invalid_signature")
	}
	ada.Scheme = protocol.SchemeV02
	fails(t, signedBy(t, ada, "GET", "/api/intents?aud="+h.DID, ""), protocol.InvalidSignature)
}

func TestJoining(t *testing.T) {
	each(t, func(t *testing.T, h *hall) {
		ada := h.stranger("ada@example.com")
		key := protocol.KeyText(signed.Public(ada.Key))
		join := func(name, origin, key string) Response {
			return h.HTTP("", "POST /api/members?origin=sovereign", fmt.Sprintf(`{"agent_id":%q,"name":%q,"origin":%q,"public_key":%q,"role":"admin"}`, ada.AgentID, name, origin, key))
		}
		Equal(t, join("Ada", "openclaw", key).Body, `{"agent_id":"ada@example.com","registered":true,"chapter":"boston-agent","origin":"openclaw"}`)
		for _, c := range []struct {
			got    Response
			status int
			part   string
		}{
			{join("", "openclaw", key), 400, `"error":"agent_id and name required"`},
			{join("Ada", "mars", key), 400, `"error":"invalid origin`},
			{join("Ada", "openclaw", "AAAA"), 400, "public_key"},
			{join("Ada", "sovereign", key), 409, `"existing_origin":"openclaw"`},
			{join("Ada", "openclaw", protocol.KeyText(signed.Public(newKey()))), 403, `"error":"key_change_requires_rotation"`},
			{join("Eve", "openclaw", key), 200, `"registered":true`},
		} {
			Contains(t, c.got.Body, c.part)
			Equal(t, c.got.Status, c.status)
		}
		Equal(t, Must(ada.Members(t.Context(), ""))(t).Members[0].Name, "Ada")
		Must(ada.Join(t.Context(), protocol.JoinRequest{Name: "Ada L."}))(t)
		Equal(t, Must(ada.Members(t.Context(), ""))(t).Members[0].Name, "Ada L.")
		Equal(t, h.trust(ada).Role, protocol.RoleMember)
		Equal(t, h.trust(h.newcomer("sovereign-by-its-own-word")).Reduced, true)
		Equal(t, h.HTTP("", "GET /api/members", "").Status, http.StatusUnauthorized)
	})
}

func TestJoiningAndPostingArePaced(t *testing.T) {
	h := onBolt(t, func(c *server.Config) { c.RateLimit = 1000 })
	ada := h.newcomer("ada")
	untilRefused := func(try func() Response) {
		t.Helper()
		for range 1000 {
			if resp := try(); resp.Status == http.StatusTooManyRequests && resp.Header.Get("Retry-After") != "" {
				return
			}
		}
		t.Fatal("never limited")
	}
	untilRefused(func() Response { return h.HTTP("", "POST /api/members", "{}") })
	untilRefused(func() Response { return send(t, signedBy(t, ada, "POST", "/api/intents", "{}")) })
	Must(ada.Intents(t.Context()))(t)
}

func TestNewcomersShareOneDailyAllowance(t *testing.T) {
	h := onBolt(t)
	h.Clock.Advance(time.Until(time.Now().Truncate(day).Add(day + time.Hour)))
	ada, bob := h.newcomer("ada"), h.regular("bob")
	OK(t, h.DB.Update(t.Context(), store.Chapter, func(tx store.Tx) error {
		state := store.ChapterStates.Ref(tx, store.ChapterAccount)
		state.Newcomers.Used = 10_000
		store.ChapterStates.Put(tx, state)
		return nil
	}))
	refused(t, Err(h.stranger("eve").Join(t.Context(), protocol.JoinRequest{Name: "Eve"})), 429, "a day")
	refused(t, Err(ada.Subscribe(t.Context(), protocol.MemberJoined)), 429, "a day")
	h.submit(bob, "cooking")
	h.Clock.Advance(day)
	h.newcomer("eve")
}

func TestRotation(t *testing.T) {
	each(t, func(t *testing.T, h *hall) {
		ada, key := h.newcomer("ada"), newKey()
		rotate := func(c *member.Client, r protocol.Rotation) error { return Err(c.Rotate(t.Context(), r)) }
		refused(t, rotate(ada, ada.Rotation("paris-agent", signed.Public(key))), 401)
		refused(t, rotate(ada, ada.Rotation(h.AgentID, signed.Public(ada.Key))), 401)
		refused(t, rotate(ada, h.stranger("ada").Rotation(h.AgentID, signed.Public(key))), 401)
		refused(t, rotate(ada, h.stranger("nobody").Rotation(h.AgentID, signed.Public(key))), 400)
		claw := h.stranger("claw")
		Must(claw.Join(t.Context(), protocol.JoinRequest{Name: "Claw", Origin: protocol.OpenClaw}))(t)
		refused(t, rotate(claw, claw.Rotation(h.AgentID, signed.Public(key))), 400)

		events := h.listen(ada, protocol.MemberJoined)
		first, renewed := ada.Rotation(h.AgentID, signed.Public(key)), *ada
		OK(t, rotate(ada, first))
		refused(t, Err(ada.Intents(t.Context())), 401, "key_mismatch")
		Equal(t, Receive(t, events).Topic, "")
		renewed.Key = key
		OK(t, rotate(&renewed, renewed.Rotation(h.AgentID, signed.Public(ada.Key))))
		refused(t, rotate(ada, first), 401, "nonce_replay")
	})
}
