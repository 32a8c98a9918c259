package chapter_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/chapter/member"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/proof/identity"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

func pinning(url, did string) Option {
	return func(c *server.Config) { c.Chapter.Peers = []string{url + "=" + did} }
}

func (h *hall) awaitPeer(status string) {
	h.T.Helper()
	Eventually(h.T, "the peer is "+status, func() bool { return strings.Contains(h.HTTP("", "GET /api/federation", "").Body, `"status":"`+status) })
}

// agentFor makes a private relay agent whose identity is a member's key.
func (h *hall) agentFor(c *member.Client) *Agent {
	h.T.Helper()
	agent, did := h.NewOwner(c.AgentID).NewAgent("bot", api.AgentEdit{Visibility: new(api.Private)}), signed.DID(signed.Public(c.Key))
	Must(agent.Owner.RegisterIdentity(h.T.Context(), agent.ID, api.IdentityRequest{DID: did, Proof: signed.Sign(c.Key, identity.Possession(agent.ID, did))}))(h.T)
	return agent
}

func (h *hall) linked(id string, skills ...string) (*Agent, *member.Client) {
	h.T.Helper()
	c := h.newcomer(id, skills...)
	return h.agentFor(c), c
}

func TestFromStrangersInTwoChaptersToAnInvocation(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		ctx := t.Context()
		boston := open(t, engine, "boston")
		paris := open(t, engine, "paris", pinning(boston.URL, boston.DID))
		boston.Restart(pinning(paris.URL, paris.DID))
		boston.awaitPeer(protocol.Online)
		lena, leo := boston.leader("lena"), paris.leader("leo")
		kitchen, bob := paris.linked("bob", "recipes")

		// Ada joins Boston, where nobody cooks. Once she is trusted, she may ask its peers.
		ada := boston.newcomer("ada")
		wish := protocol.IntentRequest{IntentText: "recipes with rice", Federate: true}
		refused(t, Err(ada.Submit(ctx, wish)), 403, "trusted")
		Must(lena.Promote(ctx, "ada", 50))(t)
		found := Must(ada.Submit(ctx, wish))(t).PeerMatches
		Equal(t, found, []protocol.PeerMatch{{ChapterID: "paris-agent", ChapterName: "paris", Endpoint: paris.URL, MatchCount: 1, MatchedSkills: []string{"recipes"}}})
		Equal(t, Must(ada.Members(ctx, "paris"))(t).Total, 2)
		Equal(t, len(Must(bob.Offers(ctx))(t).Pending), 0)

		// She finds Paris in Boston's listing, and joins it with the same key, as a newcomer.
		listed := Must(member.Discover(ctx, boston.URL))(t)
		Equal(t, listed, []member.Chapter{boston.Chapter, paris.Chapter})
		ada = paris.enter(&member.Client{Endpoint: listed[1].Endpoint, Audience: listed[1].DID, AgentID: "ada", Key: ada.Key})
		hermes := paris.agentFor(ada)
		Equal(t, paris.trust(ada).RelayAgent, hermes.Ref())
		paris.submit(ada, wish.IntentText)
		Must(leo.Approve(ctx, Must(leo.Approvals(ctx))(t).Approvals[0].ID))(t)

		offer := Must(bob.Offers(ctx))(t).Pending[0]
		Equal(t, Must(bob.Respond(ctx, protocol.IntentResponse{IntentID: offer.IntentID, Response: protocol.Accept}))(t).Introduction.Requester.AgentID, "ada")
		var friendship string
		Eventually(t, "the proposal", func() bool {
			friendship = Must(ada.Introductions(ctx))(t).Introductions[0].FriendshipID
			return friendship != ""
		})

		// The introduction allows nothing until Bob's owner says so.
		kitchen.Offer("suggest", api.CapabilityEdit{})
		if hermes.Try(kitchen.Request("suggest", `{}`)) == nil {
			t.Fatal("an introduction alone allowed a call")
		}
		Equal(t, Must(kitchen.Owner.MoveFriendship(ctx, friendship, client.Accept, api.FriendshipReply{}))(t).Proposer.ID, hermes.ID)
		kitchen.Allow(hermes, "suggest")
		call := hermes.Send(kitchen.Request("suggest", `{"with":"rice"}`))
		OK(t, kitchen.Answer(kitchen.Next(0), `{"recipe":"risotto"}`))
		Equal(t, hermes.Await(call).Status, api.Succeeded)

		news := paris.listen(leo, protocol.Broadcasted)
		Must(lena.Broadcast(ctx, protocol.Broadcast{Title: "Demo night", Audience: protocol.ToAll}))(t)
		heard := next[protocol.Broadcast](t, news, protocol.Broadcasted)
		Equal(t, []string{heard.Origin, heard.Sender, heard.Title}, []string{"boston-agent", "lena", "Demo night"})
	})
}

func TestNamingAnothersKeyLinksNothing(t *testing.T) {
	h := onBolt(t)
	victim := h.stranger("victim")
	agent := h.agentFor(victim)
	h.HTTP("", "POST /api/members", fmt.Sprintf(`{"agent_id":"unsigned","name":"Eve","public_key":%q}`, protocol.KeyText(signed.Public(victim.Key))))
	eve := h.regular("eve")
	intent := func() string {
		_, bob := h.linked("bob", "cooking")
		id := h.submit(eve, "cooking").IntentID
		Must(eve.Rotate(t.Context(), eve.Rotation(h.AgentID, signed.Public(victim.Key))))(t)
		Must(bob.Respond(t.Context(), protocol.IntentResponse{IntentID: id, Response: protocol.Accept}))(t)
		return id
	}()

	// A later introduction is bridged, so the job has had its chance at that one.
	_, cat := h.linked("cat", "welding")
	_, dan := h.linked("dan")
	held := h.submit(dan, "welding")
	Must(h.operator.Approve(t.Context(), held.ApprovalID))(t)
	Must(cat.Respond(t.Context(), protocol.IntentResponse{IntentID: held.IntentID, Response: protocol.Accept}))(t)
	Eventually(t, "the proposal", func() bool { return Must(cat.Introductions(t.Context()))(t).Introductions[0].FriendshipID != "" })
	if proposed := Must(agent.Friendships(t.Context(), api.Filter{}))(t).Items; len(proposed) > 0 {
		t.Errorf("the intent %s proposed %v", intent, proposed)
	}
}

func TestALinkLastsWhileItsIdentityIsActive(t *testing.T) {
	h := onBolt(t)
	agent, ada := h.linked("ada")
	Equal(t, h.trust(ada).RelayAgent, agent.Ref())
	Must(h.Admin.SuspendUser(t.Context(), agent.Owner.Email))(t)
	Equal(t, h.trust(ada).RelayAgent, "")
	Must(h.Admin.ReinstateUser(t.Context(), agent.Owner.Email))(t)
	Equal(t, h.trust(ada).RelayAgent, agent.Ref())
	OK(t, agent.Owner.RetireIdentity(t.Context(), agent.ID))
	Equal(t, h.trust(ada).RelayAgent, "")
}

func TestAPeerIsPinnedPolledAndCaughtUp(t *testing.T) {
	key := newKey()
	did := signed.DID(signed.Public(key))
	var impostor atomic.Bool
	var tries atomic.Int32
	delivered := make(chan protocol.Signature, 10)
	paris := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		health := protocol.Health{AgentID: "paris-agent", Slug: "paris", DID: did, Members: 7}
		switch s, _ := protocol.PeerSignature(r.Header); {
		case r.URL.Path != "/health" && tries.Add(1) == 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Path != "/health":
			delivered <- s
		case impostor.Load():
			health.DID = signed.DID(signed.Public(newKey()))
		}
		_ = wire.Write(w, health)
	}))
	t.Cleanup(paris.Close)
	h := onBolt(t, pinning(paris.URL, did))
	h.awaitPeer(protocol.Online)
	ada := h.regular("ada")
	events := h.stream(ada, h.subscribe(ada, protocol.PeerOnline, protocol.PeerOffline, protocol.Broadcasted), new(int64))
	Equal(t, next[protocol.PeerUp](t, events, protocol.PeerOnline), protocol.PeerUp{ChapterID: "paris-agent", Endpoint: paris.URL, Members: 7})

	post := func(signer []byte, claimed, origin string) *http.Request {
		body := fmt.Appendf(nil, `{ "title": "Hello", "broadcast_id": "1", "origin_chapter_id": %q }`, origin)
		req := Must(http.NewRequestWithContext(t.Context(), http.MethodPost, h.URL+"/api/federation/broadcast/inbox", bytes.NewReader(body)))(t)
		OK(t, protocol.SignAsPeer(req, body, signer, claimed, h.Clock.Now()))
		return req
	}
	fails(t, post(newKey(), "paris-agent", "paris-agent"), protocol.NoStoredKey)
	fails(t, post(key, "rome-agent", "rome-agent"), protocol.KeyMismatch)
	fails(t, signedBy(t, ada, "POST", "/api/federation/broadcast/inbox", "{}"), protocol.MissingAgentID)
	Equal(t, send(t, post(key, "paris-agent", "rome-agent")).Status, http.StatusForbidden)
	good := post(key, "paris-agent", "paris-agent")
	Equal(t, send(t, good).Status, http.StatusOK)
	fails(t, good, protocol.NonceReplay)
	Equal(t, send(t, post(key, "paris-agent", "paris-agent")).Status, http.StatusConflict)
	Equal(t, next[protocol.Broadcast](t, events, protocol.Broadcasted).Title, "Hello")

	// A retry long after is signed afresh, and with a key that the relay's rotation leaves alone.
	Must(h.operator.Broadcast(t.Context(), protocol.Broadcast{Title: "Later", Audience: protocol.ToFederation}))(t)
	Eventually(t, "the first try", func() bool { return tries.Load() > 0 })
	Must(h.Admin.RotateSigningKey(t.Context(), api.RotateRequest{}))(t)
	h.Clock.Advance(time.Hour)
	h.Restart()
	retry := Receive(t, delivered)
	Equal(t, retry.DID, h.DID)
	Equal(t, Must(member.Probe(t.Context(), h.URL))(t).DID, h.DID)

	events = h.listen(ada, protocol.PeerOffline)
	impostor.Store(true)
	Eventually(t, "the peer is offline", func() bool {
		h.Clock.Advance(time.Minute)
		return len(events) > 0
	})
	Equal(t, next[protocol.PeerDown](t, events, protocol.PeerOffline).Failures, 3)
}
