package a2adoor_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func TestCardHoldsOnlyTheRelaysOwnAddresses(t *testing.T) {
	w := newWorld(t, func(c *server.Config) { c.PublicURL = "https://relay.test/x" })
	g := NewGateway(t, `{"name":"g","protocolVersion":"0.3.0","url":"$URL/rpc","additionalInterfaces":[{"url":"$URL/b","transport":"JSONRPC"}],
		"supportedInterfaces":[{"url":"$URL/rpc","protocolBinding":"JSONRPC"}],"signatures":[{"protected":"stale","signature":"stale"}]}`, (*RPC).Echo)
	ada, _ := w.PushPair(g.URL, api.CapabilityEdit{Visibility: api.Network, InputSchema: JSON(`{"type":"object"}`)})
	const path = "GET /agents/bob/gateway" + a2a.CardPath
	card := w.HTTP("", path, "", "Host", "evil.test", "X-Forwarded-Host", "evil.test")
	Lacks(t, card.Body, "127.0.0.1", "evil", "stale")
	Contains(t, card.Body, `"id":"work"`, `{\"type\":\"object\"}`)
	for _, url := range regexp.MustCompile(`https?://[^"]+`).FindAllString(card.Body, -1) {
		switch local := strings.TrimPrefix(url, "https://relay.test"); {
		case strings.HasSuffix(url, a2a.JSONRPCPath):
			Contains(t, line{w, ada.Key, local + "/"}.send(`{"data":{}}`).Body, "TASK_STATE_COMPLETED")
		case strings.HasSuffix(url, a2a.HTTPJSONPath):
			Equal(t, w.HTTP(ada.Key, "GET "+local+"/tasks/", "").Status, 200)
		default:
			Equal(t, local, "/x")
		}
	}
	Contains(t, card.Header.Get("Cache-Control"), "public", "max-age")
	Equal(t, w.HTTP("", path, "", "If-None-Match", card.Header.Get("ETag")).Status, 304)
	Equal(t, Must(a2a.ParseCard([]byte(card.Body)))(t).Dialect, a2a.V10)
}

func TestCardsRespectVisibilityAndAGrantsCardDiesWithIt(t *testing.T) {
	w := newWorld(t)
	ada, eve, bob := w.NewAgent("ada"), w.NewAgent("eve"), w.NewOwner("bob").NewAgent("shy", api.AgentEdit{Visibility: new(api.Private)})
	bob.Befriend(ada)
	bob.Offer("hidden", api.CapabilityEdit{Visibility: api.Private})
	grant := bob.Allow(ada, "work")
	bob.Allow(ada, "other")
	for _, key := range []string{"", eve.Key} {
		Equal(t, w.HTTP(key, "GET /agents/bob/shy"+a2a.CardPath, "").Status, 404)
		Equal(t, w.HTTP(key, "GET /agents/bob/shy/capabilities/work"+a2a.CardPath, "").Status, 404)
	}
	Equal(t, dial(w, eve, bob).send(`{"text":"hi"}`).Status, 404)
	Contains(t, w.HTTP(ada.Key, "GET /agents/bob/shy"+a2a.CardPath, "").Header.Get("Cache-Control"), "private")
	extended := dial(w, ada, bob).call("agent/getAuthenticatedExtendedCard", `{}`).Body
	Contains(t, extended, `"id":"work"`, `"id":"other"`)
	Lacks(t, extended, "hidden")

	path := "GET " + strings.TrimPrefix(grant.CardURL, w.URL)
	card := w.HTTP("", path, "").Body
	Contains(t, card, "/agents/bob/shy/capabilities/work/a2a/jsonrpc")
	Lacks(t, card, `"id":"other"`)
	Equal(t, w.HTTP("", "GET /cards/"+grant.ID+a2a.CardPath, "").Status, 404)
	Equal(t, Must(bob.Owner.RevokeGrant(t.Context(), grant.ID, ""))(t).CardURL, "")
	Equal(t, w.HTTP("", path, "").Status, 404)
}
