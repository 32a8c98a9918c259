package oauth_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/signin"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func TestMetadataUsesThePublicURL(t *testing.T) {
	const public = "https://relay.test/x"
	w := bolt(t, func(c *server.Config) { c.PublicURL = public })
	get := func(path string) Response {
		return w.HTTP("", "GET "+path, "", "Host", "evil.test", "X-Forwarded-Host", "evil.test")
	}

	for _, path := range []string{"/.well-known/oauth-authorization-server/x", "/x/.well-known/oauth-authorization-server"} {
		metadata := decode[map[string]any](t, get(path))
		Equal(t, metadata["issuer"], any(public))
		for name, value := range metadata {
			if strings.HasSuffix(name, "_endpoint") {
				Contains(t, value.(string), public+"/oauth/")
			}
		}
	}
	for path, resource := range map[string]string{
		"/x/.well-known/oauth-protected-resource":                    "/mcp",
		"/.well-known/oauth-protected-resource/x/mcp":                "/mcp",
		"/x/.well-known/oauth-protected-resource/agents/bob/bot/mcp": "/agents/bob/bot/mcp",
	} {
		Equal(t, decode[map[string]any](t, get(path))["resource"], any(public+resource))
	}
	Equal(t, get("/.well-known/oauth-protected-resource/v1/me").Status, http.StatusNotFound)
	Contains(t, w.HTTP("", "POST /x/mcp", "{}").Header.Get("WWW-Authenticate"), `resource_metadata="`+public+`/.well-known/oauth-protected-resource/mcp"`)
}

func TestRegistrationIsBounded(t *testing.T) {
	w := bolt(t)
	register := func(body string) Response { return w.HTTP("", "POST /oauth/register", body) }
	for _, uri := range []string{"http://app.test/cb", "javascript:alert(1)", "JavaScript:alert(1)", "data:text/html,x", "https://app.test/#x", "/cb", "https://a@app.test/", "https://app.test/a b", "https:///cb"} {
		Equal(t, decode[api.OAuthError](t, register(fmt.Sprintf(`{"redirect_uris":[%q]}`, uri))).Code, "invalid_redirect_uri")
	}
	Equal(t, decode[api.OAuthError](t, register(`{}`)).Code, "invalid_redirect_uri")
	Equal(t, decode[api.OAuthError](t, register(`{"redirect_uris":["https://app.test/`+strings.Repeat("a", 3000)+`"]}`)).Code, "invalid_client_metadata")
	Contains(t, register(`{"redirect_uris":"https://app.test/"}`).Body, "must be an array")
	Equal(t, register(strings.Repeat(" ", 70_000)).Status, http.StatusRequestEntityTooLarge)

	Eventually(t, "registrations are slowed", func() bool {
		return register(`{"redirect_uris":["https://app.test/"]}`).Status == http.StatusTooManyRequests
	})
}

func TestClientsNameStaysText(t *testing.T) {
	a := newApp(bolt(t))
	a.register("<b>Bank</b>\n\u202eof "+strings.Repeat("x", 200), callback)
	page := a.browser.Open(a.page()).Body
	Contains(t, page, "&lt;b&gt;Bank&lt;/b&gt; of x")
	Lacks(t, page, "\u202e", strings.Repeat("x", 81))
}

func TestClientIDMetadataDocuments(t *testing.T) {
	w := bolt(t)
	a := newApp(w)
	var connections, fetches atomic.Int32
	site := httptest.NewUnstartedServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		fetches.Add(1)
		id, more := "https://"+r.Host+r.URL.Path, ""
		switch r.URL.Path {
		case "/moved":
			http.Redirect(rw, r, "/client.json", http.StatusFound)
			return
		case "/other":
			id += "x"
		case "/secret":
			more = `,"token_endpoint_auth_method":"client_secret_post"`
		case "/large":
			more = strings.Repeat(" ", 20_000)
		}
		fmt.Fprintf(rw, `{"client_id":%q,"client_name":"Published","redirect_uris":[%q]%s}`, id, callback, more)
	}))
	site.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
	site.StartTLS()
	t.Cleanup(site.Close)

	// The relay's agents may use loopback, and still no document is fetched from it.
	a.ClientID = site.URL + "/client.json"
	Contains(t, a.browser.Open(a.page()).Body, "not at a public address")
	Equal(t, connections.Load(), 0)

	service := signin.New(w.Server.Registry)
	service.Documents = site.Client().Transport
	review := func(path string) (*signin.Request, error) {
		a.ClientID = site.URL + path
		return service.Review(t.Context(), Must(url.Parse(a.page()))(t).Query())
	}
	for path, why := range map[string]string{"/moved": "HTTP 302", "/other": "own URL", "/secret": "shared secret", "/large": "limit", "/": "a path", "/a/../b": "dot segments"} {
		denied(t, Err(review(path)), "invalid_client", why)
	}
	fetches.Store(0)
	Must(review("/client.json"))(t)
	request := Must(review("/client.json"))(t)
	Equal(t, []any{request.ClientName, request.Publisher, fetches.Load()}, []any{"Published", site.Listener.Addr().String(), int32(1)})

	owner := Must(w.Server.Registry.Authenticate(t.Context(), a.ada.Owner.Key))(t)
	back := Must(service.Approve(t.Context(), owner, request, api.SignInChoice{Agent: a.ada.ID}))(t)
	token := Must(a.exchange(Must(url.Parse(back))(t).Query().Get("code")))(t)
	Must(a.me(Must(a.refresh(token))(t)))(t)
}
