package oauth_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"testing"

	"golang.org/x/oauth2"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

const callback = "https://app.test/callback"

// app is an OAuth client, built on golang.org/x/oauth2, that Ada signs in.
type app struct {
	oauth2.Config
	w        *World
	ada      *Agent
	browser  Session
	verifier string
}

func newApp(w *World, redirects ...string) *app {
	w.T.Helper()
	ada := w.NewAgent("ada")
	a := &app{w: w, ada: ada, browser: ada.Owner.SignIn(), verifier: oauth2.GenerateVerifier()}
	a.Endpoint = oauth2.Endpoint{AuthURL: w.URL + "/oauth/authorize", TokenURL: w.URL + "/oauth/token", DeviceAuthURL: w.URL + "/oauth/device_authorization"}
	a.register("Notes", append(redirects, callback)...)
	return a
}

func (a *app) register(name string, redirects ...string) {
	t := a.w.T
	t.Helper()
	resp := a.w.HTTP("", "POST /oauth/register", string(Must(json.Marshal(api.ClientMetadata{Name: name, RedirectURIs: redirects}))(t)))
	Equal(t, resp.Status, http.StatusCreated)
	a.ClientID, a.RedirectURL = decode[api.ClientMetadata](t, resp).ClientID, redirects[0]
}

func (a *app) page(options ...oauth2.AuthCodeOption) string {
	return a.AuthCodeURL("xyz", append([]oauth2.AuthCodeOption{oauth2.S256ChallengeOption(a.verifier)}, options...)...)
}

func (a *app) code(fields ...string) string {
	a.w.T.Helper()
	return a.browser.Allow(a.page(), append(fields, "agent", a.ada.ID)...).Query().Get("code")
}

func (a *app) exchange(code string, options ...oauth2.AuthCodeOption) (*oauth2.Token, error) {
	return a.Exchange(a.w.T.Context(), code, append([]oauth2.AuthCodeOption{oauth2.VerifierOption(a.verifier)}, options...)...)
}

func (a *app) signIn(fields ...string) *oauth2.Token {
	a.w.T.Helper()
	return Must(a.exchange(a.code(fields...)))(a.w.T)
}

func (a *app) refresh(token *oauth2.Token) (*oauth2.Token, error) {
	return a.TokenSource(a.w.T.Context(), &oauth2.Token{RefreshToken: token.RefreshToken}).Token()
}

func (a *app) me(token *oauth2.Token) (api.Me, error) {
	return client.New(a.w.URL, token.AccessToken).Me(a.w.T.Context())
}

// signedOut checks that neither half of a token works.
func (a *app) signedOut(token *oauth2.Token) {
	a.w.T.Helper()
	Refused(a.w.T, Err(a.me(token)), api.Unauthorized)
	denied(a.w.T, Err(a.refresh(token)), "invalid_grant")
}

func denied(t testing.TB, err error, code string, parts ...string) {
	t.Helper()
	got := ""
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		got = refusal.ErrorCode
	} else if refusal, ok := errors.AsType[*api.OAuthError](err); ok {
		got = refusal.Code
	}
	if got != code {
		t.Fatalf("got %v, want the OAuth error %s", err, code)
	}
	Contains(t, err.Error(), parts...)
}

func decode[T any](t testing.TB, resp Response) (value T) {
	t.Helper()
	OK(t, json.Unmarshal([]byte(resp.Body), &value))
	return value
}

func bolt(t *testing.T, options ...Option) *World {
	t.Helper()
	t.Parallel()
	return New(t, storetest.Bolt, options...)
}
