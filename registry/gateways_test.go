package registry_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

func register(t *testing.T, o *Owner, slug, cardURL string) (api.Agent, error) {
	return o.CreateAgent(t.Context(), api.AgentRequest{Slug: slug, CardURL: &cardURL})
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s.URL
}

func TestRegistrationFindsTheCardOrSaysWhatItTried(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	only := func(path, body string) string {
		return serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != path {
				w.WriteHeader(http.StatusMethodNotAllowed)
			}
			fmt.Fprint(w, body)
		})
	}
	const card = `{"url":"http://0.0.0.0:8000/rpc/"}`
	for i, c := range [][2]string{
		{"/v3/serve/7", "/v3/serve/7/.well-known/agent-card.json"},
		{"/a2a", "/.well-known/agent.json"},
		{"/cards/mine.json", "/cards/mine.json"},
		{"/card", "/card"},
	} {
		origin := only(c[1], card)
		found := Must(register(t, w.Admin, fmt.Sprint("agent", i), origin+c[0]))(t).Gateway
		Equal(t, []string{found.CardURL, found.Endpoint}, []string{origin + c[1], origin + "/rpc/"})
		Contains(t, found.Notes[0], "0.0.0.0:8000", "own origin")
	}

	page := only("/.well-known/agent.json", "<!doctype html>")
	Refused(t, Err(register(t, w.Admin, "bad", page)), api.InvalidRequest, page+"/.well-known/agent-card.json: HTTP 405", "HTML page")
	endless := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 4096))
		}
	})
	Refused(t, Err(register(t, w.Admin, "bad", endless)), api.InvalidRequest, "1 MiB")
	dead := httptest.NewServer(nil)
	dead.Close()
	Refused(t, Err(register(t, w.Admin, "bad", dead.URL)), api.InvalidRequest, "refused", "gateway is running")
	Refused(t, Err(register(t, w.Admin, "bad", w.URL+"/x")), api.InvalidRequest, "relay's own")
	Refused(t, Err(register(t, w.Admin, "bad", strings.Replace(w.URL, "127.0.0.1", "localhost", 1))), api.InvalidRequest)
	Equal(t, len(Must(w.Admin.Agents(t.Context(), api.Page{}))(t).Items), 4)
}

// mockAt listens on another loopback address, and counts its connections.
func mockAt(t *testing.T, ip string, handler http.HandlerFunc) (url string, connections *atomic.Int32) {
	listener, err := net.Listen("tcp", ip+":0")
	if err != nil {
		t.Skipf("this machine has no loopback address %s", ip)
	}
	connections = new(atomic.Int32)
	s := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ConnState: func(net.Conn, http.ConnState) { connections.Add(1) }}}
	s.Start()
	t.Cleanup(s.Close)
	return s.URL, connections
}

func TestRelayDialsNoPrivateAddressThatIsNotAllowed(t *testing.T) {
	t.Parallel()
	inside, connections := mockAt(t, "127.0.0.2", http.NotFound)
	w := New(t, storetest.Bolt, func(c *server.Config) { c.AllowNets = nil })
	Refused(t, Err(register(t, w.Admin, "card", inside)), api.InvalidRequest, "--allow-net")

	w.Restart(func(c *server.Config) { c.AllowNets = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")} })
	Refused(t, Err(register(t, w.Admin, "endpoint", NewGateway(t, `{"url":"`+inside+`"}`, nil).URL)), api.InvalidRequest, "--allow-net")
	Refused(t, Err(register(t, w.Admin, "redirect", serve(t, http.RedirectHandler(inside, http.StatusFound).ServeHTTP))), api.InvalidRequest, "--allow-net")
	Equal(t, connections.Load(), 0)

	g := NewGateway(t, Card03, (*RPC).Echo)
	ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
	w.Restart(func(c *server.Config) { c.AllowNets = nil })
	Ended(t, ada.Await(ada.Send(bob.Request("work", `{}`))), api.Failed, api.UpstreamUnreachable, "--allow-net")
	Equal(t, len(g.Requests), 0)
}

func TestPrivateOriginBelongsToItsFirstAccount(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		g := NewGateway(t, Card03, nil)
		bob, eve := w.NewOwner("bob"), w.NewOwner("eve")
		Must(register(t, bob, "first", g.URL))(t)
		Must(register(t, bob, "second", g.URL))(t)
		for _, alias := range []string{g.URL, strings.Replace(g.URL, "127.0.0.1", "localhost", 1)} {
			Refused(t, Err(register(t, eve, "thief", alias)), api.InvalidRequest)
		}
		Refused(t, Err(eve.CreateAgent(t.Context(), api.AgentRequest{Slug: "thief",
			CardURL: &NewGateway(t, Card03, nil).URL, EndpointOverride: &g.URL})), api.InvalidRequest, "parley origins allow")
		Equal(t, g.CardFetches.Load(), 2)

		Refused(t, Err(eve.AllowOrigin(t.Context(), api.OriginRequest{URL: g.URL, Account: "eve"})), api.Forbidden)
		Equal(t, Must(w.Admin.AllowOrigin(t.Context(), api.OriginRequest{URL: g.URL, Account: "eve"}))(t)[0].Accounts, []string{"bob", "eve"})
		Must(register(t, eve, "guest", g.URL))(t)
	})
}

func TestRefreshIsConditionalAndKeepsTheLastGoodCard(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		var card atomic.Value
		card.Store(`{"url":"http://localhost/one"}`)
		unchanged := make(chan struct{}, 10)
		origin := serve(t, func(w http.ResponseWriter, r *http.Request) {
			etag := fmt.Sprintf(`"%x"`, card.Load())
			w.Header().Set("ETag", etag)
			w.Header().Set("Cache-Control", "public, max-age=120")
			if r.Header.Get("If-None-Match") == etag {
				w.WriteHeader(http.StatusNotModified)
				unchanged <- struct{}{}
				return
			}
			fmt.Fprint(w, card.Load())
		})
		id := Must(register(t, w.Admin, "gateway", origin))(t).ID
		until := func(what string, done func(*api.Gateway) bool) {
			Eventually(t, what, func() bool {
				w.Clock.Advance(time.Minute)
				return done(Must(w.Admin.Agent(t.Context(), id))(t).Gateway)
			})
		}
		w.Clock.Advance(2 * time.Minute)
		Receive(t, unchanged)

		card.Store(`{"url":"http://localhost/two"}`)
		until("the new endpoint is read", func(g *api.Gateway) bool { return g.Endpoint == origin+"/two" })
		card.Store(`{}`)
		until("the failure shows", func(g *api.Gateway) bool {
			return strings.Contains(g.RefreshError, "no-endpoint") && g.Endpoint == origin+"/two"
		})
	})
}

func TestSecretStaysWithTheOriginThatItWasSetFor(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		elsewhere, connections := mockAt(t, "127.0.0.3", http.NotFound)
		g := NewGateway(t, Card03, func(c *RPC) { c.Fail(401, -32000, "bad key "+c.Request.Header.Get("X-Api-Key")) })
		ada, bob := w.PushPair(g.URL, api.CapabilityEdit{})
		edit := func(edit api.AgentEdit) *api.Gateway {
			return Must(bob.Owner.UpdateAgent(t.Context(), bob.ID, edit))(t).Gateway
		}
		edit(api.AgentEdit{UpstreamAuth: &api.UpstreamAuth{Header: "x-api-key", Value: "s3cret"}})

		g.SetCard(`{"url":"` + elsewhere + `"}`)
		w.Clock.Advance(time.Hour)
		Eventually(t, "the moved card is refused", func() bool {
			return strings.Contains(Must(bob.Owner.Agent(t.Context(), bob.ID))(t).Gateway.RefreshError, "pinned")
		})
		Ended(t, ada.Await(ada.Send(bob.Request("work", `{}`))), api.Failed, api.UpstreamFailed, "bad key [upstream_auth]")
		got := Receive(t, g.Requests)
		Equal(t, []any{got.Request.Header.Get("X-Api-Key"), got.Claims("Authorization")["aud"], connections.Load()}, []any{"s3cret", bob.ID, int32(0)})
		for _, path := range []string{"/v1/agents", "/v1/audit", "/v1/invocations"} {
			Lacks(t, w.HTTP(bob.Owner.Key, "GET "+path, "").Body, "s3cret")
		}
		Lacks(t, w.HTTP(ada.Owner.Key, "GET /v1/agents/"+bob.ID, "").Body, "127.0.0")

		Equal(t, edit(api.AgentEdit{EndpointOverride: new(g.URL + "/other")}).HasUpstreamAuth, true)
		Equal(t, edit(api.AgentEdit{EndpointOverride: &elsewhere}).HasUpstreamAuth, false)
	})
}
