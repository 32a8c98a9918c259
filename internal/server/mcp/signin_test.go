package mcp_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/signin"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

// signIn connects the official Go client knowing only a URL, and returns its access token too.
func signIn(w *World, path string, as *Agent, fields ...string) (*host, string) {
	t := w.T
	t.Helper()
	browser := as.Owner.SignIn()
	handler := Must(auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{
			Metadata: &oauthex.ClientRegistrationMetadata{ClientName: "Go host", RedirectURIs: []string{"http://localhost:3142/callback"}},
		},
		AuthorizationCodeFetcher: func(_ context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			back := browser.Allow(args.URL, append(fields, "agent", as.ID)...).Query()
			return &auth.AuthorizationResult{Code: back.Get("code"), State: back.Get("state"), Iss: back.Get("iss")}, nil
		},
	}))(t)
	h := dial(t, &sdk.StreamableClientTransport{Endpoint: w.URL + path, OAuthHandler: handler}, "")
	return h, Must(Must(handler.TokenSource(t.Context()))(t).Token())(t).AccessToken
}

func TestGoClientSignsInAndCalls(t *testing.T) {
	w := bolt(t)
	ada := echoers(w)
	ada.Owner.NewAgent("spare", api.AgentEdit{})
	agent, _ := signIn(w, "/mcp", ada)
	manager, _ := signIn(w, "/mcp", ada, "manage", "on")

	Lacks(t, strings.Join(agent.tools(), " "), "create_grant")
	Contains(t, strings.Join(manager.tools(), " "), "create_grant")
	for _, h := range []*host{agent, manager} {
		for _, target := range []string{"bob/gateway", "cy/cy-bot"} {
			Equal(t, string(h.call("invoke", `{"agent":%q,"capability":"work","input":%s}`, target, digits).Output), digits)
		}
	}
}

func TestTokenForOneAgentWorksOnlyThere(t *testing.T) {
	w := bolt(t)
	ada := echoers(w)
	h, token := signIn(w, "/agents/bob/gateway/mcp", ada)

	own := h.call("work", digits).InvocationID
	Equal(t, h.call("poll_invocation", `{"invocation_id":%q}`, own).Status, "succeeded")
	Contains(t, h.fails("poll_invocation", `{"invocation_id":%q}`, ada.Send(api.InvokeRequest{Agent: "cy/cy-bot", Capability: "work"})), "not_found")
	for _, request := range []string{"POST /mcp", "POST /agents/cy/cy-bot/mcp", "GET /v1/me"} {
		Equal(t, w.HTTP(token, request, "").Status, http.StatusUnauthorized)
	}
	OK(t, h.Close()) // or it would sign in again
	w.HTTP("", "POST /oauth/revoke", Form("token", token))
	Equal(t, w.HTTP(token, "POST /agents/bob/gateway/mcp", "").Status, http.StatusUnauthorized)
}

func TestTypeScriptClientSignsInAndCalls(t *testing.T) {
	w := bolt(t)
	ada := echoers(w)
	browser := ada.Owner.SignIn()
	cmd := testenv.Node(t, "mcp-host.js", w.URL)
	stdin, lines := Must(cmd.StdinPipe())(t), bufio.NewScanner(Must(cmd.StdoutPipe())(t))
	OK(t, cmd.Start())

	var said []string
	for lines.Scan() {
		if page, found := strings.CutPrefix(lines.Text(), "open "); found {
			fmt.Fprintln(stdin, browser.Allow(page, "agent", ada.ID))
		} else if lines.Text() == "wait a day" {
			w.Clock.Advance(signin.AccessLife)
			fmt.Fprintln(stdin)
		} else {
			said = append(said, lines.Text())
		}
	}
	OK(t, cmd.Wait())
	Equal(t, said, []string{`bob/gateway {"dish":"rice"}`, `cy/cy-bot {"dish":"rice"}`, "refreshed true", "work", `bob/gateway {"dish":"soup"}`})
}

// The suite's other scenarios need tools, prompts and resources of its own on the server.
var genericScenarios = []string{"server-initialize", "ping", "logging-set-level", "tools-list", "resources-list", "prompts-list", "server-sse-multiple-streams", "dns-rebinding-protection"}

func TestConformance(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts Node for each scenario")
	}
	w := bolt(t)
	ada, _ := echoing(w, api.CapabilityEdit{})
	// The suite cannot sign in, so a proxy adds a key.
	proxy := httptest.NewServer(&httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(Must(url.Parse(w.URL))(t))
		r.Out.Host = r.In.Host
		r.Out.Header.Set("Authorization", "Bearer "+ada.Key)
	}})
	t.Cleanup(proxy.Close)
	run := func(path, scenario string) {
		output, err := testenv.Node(t, "node_modules/@modelcontextprotocol/conformance/dist/index.js", "server", "--url", proxy.URL+path, "--scenario", scenario).Output()
		if err != nil || !strings.Contains(string(output), " 0 failed") {
			t.Errorf("%s at %s: %v\n%s", scenario, path, err, output)
		}
	}
	for _, scenario := range genericScenarios {
		run("/mcp", scenario)
	}
	run("/agents/bob/gateway/mcp", "tools-list")
}
