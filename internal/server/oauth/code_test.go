package oauth_test

import (
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/domain/signin"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func TestSignInGivesAnAgentCredential(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		a := newApp(w)
		path := strings.TrimPrefix(a.page(), w.URL)
		Equal(t, w.HTTP("", "GET "+path, "").Header.Get("Location"), "/login?next="+url.QueryEscape(path))
		page := a.browser.Open(a.page())
		Contains(t, page.Body, "Notes", "app.test", "ada/ada-bot", `name="manage">`)
		Contains(t, page.Header.Get("Content-Security-Policy"), "frame-ancestors 'none'")
		Lacks(t, page.Header.Get("Content-Security-Policy"), "form-action")

		back := a.browser.Allow(a.page(), "agent", a.ada.ID).Query()
		Equal(t, []string{back.Get("state"), back.Get("iss")}, []string{"xyz", w.URL})
		a.Endpoint.TokenURL = w.SecondNode().URL + "/oauth/token"
		token := Must(a.exchange(back.Get("code")))(t)

		Equal(t, Must(a.me(token))(t).Agent.Ref(), "ada/ada-bot")
		Refused(t, Err(client.New(w.URL, token.AccessToken).CreateKey(t.Context(), api.KeyRequest{Name: "more"})), api.Forbidden)
		Refused(t, Err(client.New(w.URL, token.AccessToken).Connections(t.Context(), api.Page{})), api.Forbidden)
	})
}

func TestOwnerCanTickMoreOrMakeAnAgent(t *testing.T) {
	w := bolt(t)
	a := newApp(w)
	Must(a.ada.Owner.CreateOrg(t.Context(), api.OrgRequest{Slug: "acme", DisplayName: "Acme"}))(t)

	manager := Must(a.me(a.signIn("manage", "on")))(t)
	Equal(t, manager.Agent, nil)
	Equal(t, len(manager.Memberships), 1)

	Equal(t, Must(a.me(a.signIn("agent", "", "account", "acme", "slug", "notes")))(t).Agent.Ref(), "acme/notes")
	again := a.browser.Open(a.page(), "answer", "allow", "agent", "", "slug", "no spaces")
	Equal(t, again.Status, http.StatusBadRequest)
	Contains(t, again.Body, "Slug must be", `value="no spaces"`)
	Equal(t, a.browser.Open(a.page(), "answer", "allow", "agent", w.NewAgent("bob").ID).Status, http.StatusForbidden)

	a.Scopes = []string{api.OwnerScope}
	Equal(t, a.browser.Open(a.page(), "answer", "allow").Status, http.StatusBadRequest) // asking is not enough
	Equal(t, len(Must(a.me(a.signIn("manage", "on")))(t).Memberships), 2)
}

func TestCodeWorksOnce(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		a := newApp(w)
		code := a.code()
		token := Must(a.exchange(code))(t)
		denied(t, Err(a.exchange(code)), "invalid_grant", "used before")
		a.signedOut(token)

		code = a.code()
		var racers sync.WaitGroup
		var winners atomic.Int32
		for range 8 {
			racers.Go(func() {
				if Err(a.exchange(code)) == nil {
					winners.Add(1)
				}
			})
		}
		racers.Wait()
		Equal(t, winners.Load(), 1)
	})
}

func TestCodeIsBoundToItsRequest(t *testing.T) {
	w := bolt(t)
	a := newApp(w, "https://app.test/other")
	code, with := a.code(), oauth2.SetAuthURLParam

	denied(t, Err(a.exchange(code, oauth2.VerifierOption(oauth2.GenerateVerifier()))), "invalid_grant", "code_verifier")
	denied(t, Err(a.exchange(code, with("code_verifier", ""))), "invalid_request")
	denied(t, Err(a.exchange(code, with("redirect_uri", callback))), "invalid_grant", "redirect_uri")
	denied(t, Err(a.exchange(code, with("resource", "https://elsewhere.test/mcp"))), "invalid_target")
	denied(t, Err(a.exchange(code, with("resource", w.URL+"/agents/bob/bot/mcp"))), "invalid_target")
	denied(t, Err(client.New(w.URL, "").Token(t.Context(), api.TokenRequest{GrantType: api.DeviceGrant, DeviceCode: code})), "invalid_grant")
	other := *a
	other.register("Notes", a.RedirectURL)
	denied(t, Err(other.exchange(code)), "invalid_grant")
	Must(a.exchange(code, with("resource", w.URL+"/mcp")))(t) // none of those spent it

	code = a.code()
	w.Clock.Advance(10 * time.Minute)
	denied(t, Err(a.exchange(code)), "invalid_grant", "expired")

	code = a.code()
	a.browser.Open("/logout", "", "")
	denied(t, Err(a.exchange(code)), "invalid_grant", "signed out")
}

func TestRedirectsMustBeRegistered(t *testing.T) {
	w := bolt(t)
	a := newApp(w, "http://127.0.0.1:1111/cb", "cursor://anysphere.cursor-mcp/oauth/callback", "https://app.test/q?tenant=1")
	for _, uri := range []string{"http://127.0.0.1:54321/cb", "http://localhost:2/cb", "cursor://anysphere.cursor-mcp/oauth/callback", "https://app.test/q?tenant=1"} {
		a.RedirectURL = uri
		back := a.browser.Allow(a.page(), "agent", a.ada.ID)
		Contains(t, back.String(), uri)
		Must(a.exchange(back.Query().Get("code")))(t)
	}
	for _, uri := range []string{
		"https://evil.test/callback", "https://app.test:444/callback", "https://app.test/callback/..", "https://app.test/callback?x=1",
		"http://127.0.0.1:1111/other", "http://127.0.0.1.evil.test/cb", "http://127.0.0.1@evil.test/cb", "cursor://other/oauth/callback", "",
	} {
		a.RedirectURL = uri
		for _, answer := range []string{"allow", "deny", "tell"} {
			resp := a.browser.Open(a.page(), "answer", answer, "agent", a.ada.ID)
			Equal(t, []any{uri, resp.Status, resp.Header.Get("Location")}, []any{uri, http.StatusBadRequest, ""})
		}
	}
}

func TestUnsoundRequestsGetNoCode(t *testing.T) {
	w := bolt(t)
	a := newApp(w)
	with := oauth2.SetAuthURLParam
	for page, want := range map[string]string{
		a.AuthCodeURL("xyz"):                           "invalid_request",
		a.page(with("code_challenge_method", "plain")): "invalid_request",
		a.page(with("response_type", "token")):         "unsupported_response_type",
		a.page(with("resource", w.URL+"0/mcp")):        "invalid_target",
	} {
		Equal(t, a.browser.Open(page, "answer", "allow", "agent", a.ada.ID).Status, http.StatusBadRequest)
		Contains(t, a.browser.Open(page, "answer", "tell").Header.Get("Location"), callback, "error="+want, "state=xyz")
	}
	Contains(t, a.browser.Open(a.page(), "answer", "deny").Header.Get("Location"), "error=access_denied")
	Contains(t, a.browser.Open(a.page()+"&redirect_uri=https://evil.test").Body, "is repeated")
	Contains(t, a.browser.Open(a.page(with("client_id", a.ClientID[:len(a.ClientID)-4]))).Body, "did not issue")
}

func TestRefreshTokensRotate(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		a := newApp(w)
		first := a.signIn()
		w.Clock.Advance(signin.AccessLife)
		Refused(t, Err(a.me(first)), api.Unauthorized, "expired")

		second := Must(a.refresh(first))(t)
		third := Must(a.refresh(second))(t)
		Must(a.me(third))(t)
		Refused(t, Err(a.me(second)), api.Unauthorized)
		Equal(t, len(Must(a.ada.Owner.Connections(t.Context(), api.Page{}))(t).Items), 1)

		denied(t, Err(a.refresh(first)), "invalid_grant", "used before")
		a.signedOut(third)
		Equal(t, len(Must(a.ada.Owner.Audit(t.Context(), api.AuditFilter{Action: "connection.reuse"}))(t).Events), 1)
	})
}

func TestWhatEndsAConnection(t *testing.T) {
	ends := map[string]func(*testing.T, *app, *oauth2.Token){
		"its owner": func(t *testing.T, a *app, _ *oauth2.Token) {
			id := Must(a.ada.Owner.Connections(t.Context(), api.Page{}))(t).Items[0].ID
			Refused(t, a.w.Admin.RevokeConnection(t.Context(), id), api.NotFound)
			OK(t, a.ada.Owner.RevokeConnection(t.Context(), id))
		},
		"the console": func(t *testing.T, a *app, _ *oauth2.Token) {
			path := "/connections/" + Must(a.ada.Owner.Connections(t.Context(), api.Page{}))(t).Items[0].ID + "/revoke"
			Contains(t, a.browser.Open("/connections").Body, "Notes", "app.test", path)
			a.browser.Open(path, "", "")
		},
		"its access token": func(_ *testing.T, a *app, token *oauth2.Token) {
			a.w.HTTP("", "POST /oauth/revoke", Form("token", token.AccessToken))
		},
		"its refresh token": func(_ *testing.T, a *app, token *oauth2.Token) {
			a.w.HTTP("", "POST /oauth/revoke", Form("token", token.RefreshToken))
		},
		"deleting the agent": func(t *testing.T, a *app, _ *oauth2.Token) { OK(t, a.ada.Owner.DeleteAgent(t.Context(), a.ada.ID)) },
		"disuse":             func(_ *testing.T, a *app, _ *oauth2.Token) { a.w.Clock.Advance(signin.RefreshLife) },
	}
	for name, end := range ends {
		t.Run(name, func(t *testing.T) {
			a := newApp(bolt(t))
			token := a.signIn()
			end(t, a, token)
			a.signedOut(token)
			Equal(t, len(Must(a.ada.Owner.Connections(t.Context(), api.Page{}))(t).Items), 0)
		})
	}
}

func TestLeavingAnAccountEndsItsConnections(t *testing.T) {
	w := bolt(t)
	a, ctx := newApp(w), t.Context()
	Must(w.Admin.CreateOrg(ctx, api.OrgRequest{Slug: "acme", DisplayName: "Acme"}))(t)
	Must(a.ada.Owner.AcceptInvite(ctx, Must(w.Admin.InviteMember(ctx, "acme", api.InviteRequest{Email: a.ada.Owner.Email}))(t).Token))(t)
	token, own := a.signIn("agent", "", "account", "acme", "slug", "notes", "manage", "on"), a.signIn()
	seen := Must(w.Admin.Connections(ctx, api.Page{}))(t).Items
	Equal(t, []any{len(seen), seen[0].ApprovedBy, seen[0].Reach}, []any{1, "ada@example.com", api.AccountReach})

	OK(t, w.Admin.RemoveMember(ctx, "acme", a.ada.Owner.Email))

	a.signedOut(token)
	Must(a.refresh(own))(t)
}

func TestRevocationLeavesOtherSecretsAlone(t *testing.T) {
	w := bolt(t)
	for _, token := range []string{w.Admin.Key, "pr_unknown.00"} {
		Equal(t, w.HTTP("", "POST /oauth/revoke", Form("token", token)).Status, http.StatusOK)
	}
	Must(w.Admin.Me(t.Context()))(t)
}
