package console_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/registry"
)

func newWorld(t *testing.T, options ...Option) *World {
	t.Parallel()
	return New(t, storetest.Bolt, options...)
}

func TestASessionLastsUntilSignOutOrExpiry(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		first, second := signedIn(w, w.Admin), signedIn(w, w.Admin)
		Contains(t, first.read("/"), "admin@example.com")

		cookie := first.cookies["parley_session"]
		first.submit("/logout")
		first.cookies[cookie.Name] = cookie
		Equal(t, first.get("/").Header.Get("Location"), "/login")

		second.read("/")
		w.Clock.Advance(registry.ConsoleSessionLife)
		Equal(t, second.get("/").Header.Get("Location"), "/login")
	})
}

func TestCookiesAndBearerCredentialsAreNotInterchangeable(t *testing.T) {
	w := newWorld(t)
	bot := w.NewAgent("ada")
	ada := signedIn(w, bot.Owner)
	Equal(t, ada.get("/v1/me").Status, http.StatusUnauthorized)
	Equal(t, w.HTTP(ada.cookies["parley_session"].Value, "GET /v1/me", "").Status, http.StatusUnauthorized)

	token := Must(bot.LogIn(t.Context(), api.LoginRequest{Email: bot.Owner.Email, Password: Password}))(t).Token
	for _, secret := range []string{bot.Key, bot.Owner.Key, token} {
		Equal(t, w.HTTP(secret, "GET /", "", "Cookie", "parley_session="+secret).Header.Get("Location"), "/login")
		Equal(t, newVisitor(w).post("/login", "email", bot.Owner.Email, "password", secret).Status, http.StatusUnauthorized)
	}
	Refused(t, Err(w.Server.Registry.OpenConsole(t.Context(), bot.Key)), api.Unauthorized)
}

func TestFormsFromOtherOriginsAreRefused(t *testing.T) {
	w := newWorld(t)
	admin := signedIn(w, w.Admin)
	for _, headers := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://other.test"}, {"Origin", "null"}} {
		for _, path := range []string{"/logout", "/login"} {
			Equal(t, admin.send("POST "+path, "", headers...).Status, http.StatusForbidden)
		}
	}
	admin.read("/")
	Equal(t, admin.send("POST /logout", "", "Origin", w.URL, "Host", "behind-a-proxy").Status, http.StatusSeeOther)
}

func TestSignInLeadsOnlyToThisRelay(t *testing.T) {
	w := newWorld(t)
	for next, want := range map[string]string{
		"/calls?status=failed": "/calls?status=failed", "/x?to=http%3A%2F%2Fa..b": "/x?to=http%3A%2F%2Fa..b",
		"https://other.test": "/", "//other.test": "/", `/\other.test`: "/", "/\t/other.test": "/", "/%2e%2e/x": "/", "": "/",
	} {
		Equal(t, newVisitor(w).submit("/login", "email", w.Admin.Email, "password", Password, "next", next), want)
	}
	Equal(t, newVisitor(w).get("/?a=b").Header.Get("Location"), "/login?next="+url.QueryEscape("/?a=b"))
}

func TestGuessingPasswordsIsThrottled(t *testing.T) {
	w := newWorld(t)
	guesser := newVisitor(w)
	resp := guesser.post("/login", "email", w.Admin.Email, "password", "wrong guess")
	Contains(t, resp.Body, "The email or the password is wrong", `value="admin@example.com"`)
	Lacks(t, resp.Body, "wrong guess")
	for i := 0; i < 40 && resp.Status == http.StatusUnauthorized; i++ {
		resp = guesser.post("/login", "email", w.Admin.Email, "password", "wrong guess")
	}
	Equal(t, resp.Status, http.StatusTooManyRequests)
	Equal(t, resp.Header.Get("Retry-After"), "10")
}

func TestCookiesAndLinksFollowThePublicURL(t *testing.T) {
	w := newWorld(t, func(c *server.Config) { c.PublicURL = "https://relay.test/x" })
	admin := newVisitor(w)
	Equal(t, admin.submit("/x/login", "email", w.Admin.Email, "password", Password), "/x/")
	cookie := admin.cookies["__Secure-parley_session"]
	if !cookie.Secure || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Path != "/x/" {
		t.Errorf("the cookie is %s", cookie)
	}
	Contains(t, admin.read("/x/"), `href="/x/agents"`, `href="/x/static/base.css?v=`, `action="/x/logout"`)
}

func TestOnlyBrowsersGetAPageForAMissingRoute(t *testing.T) {
	w := newWorld(t)
	resp := newVisitor(w).get("/nowhere")
	Equal(t, resp.Status, http.StatusNotFound)
	Contains(t, resp.Body, "There is no page at this address")
	Contains(t, w.HTTP("", "GET /nowhere", "").Body, `"code":"not_found"`)
}

func TestANewRelayAsksForItsSetupCode(t *testing.T) {
	w := newWorld(t)
	w.Place = storetest.NewPlace(t, storetest.Bolt)
	w.Restart()
	first, code := newVisitor(w), Must(w.Server.Registry.SetupCode(t.Context()))(t)
	page := first.read("/login")
	Contains(t, page, "Set up your relay")
	Lacks(t, page, code)

	details := []string{"name", "Ada", "email", "ada@example.com", "password", Password, "code"}
	Equal(t, first.post("/signup", append(details, "setup_guess")...).Status, http.StatusForbidden)
	first.submit("/signup", append(details, code)...)
	Contains(t, first.read("/users"), "Admin")
	Contains(t, newVisitor(w).read("/login"), "<h1>Sign in")
}
