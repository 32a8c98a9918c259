package console

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
	"github.com/parley-relay/parley/registry"
)

const (
	sessionCookie = "parley_session"
	flashCookie   = "parley_flash"
)

func (c *Console) mountSessions() {
	c.HandleOpen("GET /login", c.loginPage)
	// Signing in twice does no harm, so it is not recorded as other forms are.
	c.route("POST /login", OrBack(c.loginPage, func(p *Page) error {
		req := api.LoginRequest{Email: p.Field("email"), Password: p.Form.Get("password")}
		return p.enter(door.Guess(p.Visit, req.Email, func() (api.Session, error) { return c.Registry.LogIn(p.Ctx, req) }))
	}))
	c.HandleOpen("GET /signup", c.signupPage)
	c.HandleOpen("POST /signup", OrBack(c.signupPage, func(p *Page) error {
		req := api.SignupRequest{Email: p.Field("email"), Name: p.Field("name"), Code: p.Field("code"), Password: p.Form.Get("password")}
		return p.enter(door.Guess(p.Visit, "", func() (api.Session, error) { return c.Registry.SignUp(p.Ctx, req) }))
	}))
	c.Handle("POST /logout", func(p *Page) error {
		if err := c.Registry.LogOut(p.Ctx, p.Actor); err != nil {
			return err
		}
		p.setCookie(sessionCookie, "", -time.Second)
		return p.Done("/login", "You are signed out.")
	})
}

// entrance is the data of the pages that sign in and up.
type entrance struct {
	Next, Code  string
	Setup, Open bool
}

func (c *Console) entrance(p *Page) (entrance, error) {
	code, err := c.Registry.SetupCode(p.Ctx)
	return entrance{Next: p.nextOr("/"), Code: p.QueryParam("code"), Setup: code != "", Open: c.Registry.OpenSignup}, err
}

func (c *Console) loginPage(p *Page) error {
	data, err := c.entrance(p)
	switch {
	case err != nil:
		return err
	case p.Me != nil && p.problem == nil:
		return p.Done(data.Next, "")
	case data.Setup && !data.Open: // nobody has a password yet
		return c.signupPage(p)
	}
	return p.show("login", "Sign in", data)
}

func (c *Console) signupPage(p *Page) error {
	data, err := c.entrance(p)
	if err != nil {
		return err
	}
	if data.Setup {
		return p.show("signup", "Set up your relay", data)
	}
	return p.show("signup", "Create your account", data)
}

// enter gives the browser the session that a password has just opened.
func (p *Page) enter(session api.Session, err error) error {
	if err != nil {
		return err
	}
	cookie, err := p.console.Registry.OpenConsole(p.Ctx, session.Token)
	if err != nil {
		return err
	}
	p.setCookie(sessionCookie, cookie, registry.ConsoleSessionLife)
	return p.Done(p.nextOr("/"), "")
}

// resume finds out who is signed in, if anyone.
func (p *Page) resume() error {
	cookie := p.cookie(sessionCookie)
	if cookie == "" {
		return nil
	}
	actor, me, err := p.console.Registry.AuthenticateCookie(p.Ctx, cookie)
	switch {
	case err == nil:
		p.Actor, p.Me = actor, &me
	case api.CodeOf(err) == "":
		return err
	}
	return nil
}

// SignIn sends a visitor to sign in, and then back to this page.
func (p *Page) SignIn() error {
	if here := p.Request().URL.RequestURI(); p.Request().Method == http.MethodGet && here != "/" {
		return p.Done("/login?next="+url.QueryEscape(here), "")
	}
	return p.Done("/login", "")
}

// nextOr returns where the request asks to go once it is done.
func (p *Page) nextOr(otherwise string) string {
	return localPath(cmp.Or(p.Form.Get("next"), p.QueryParam("next"), otherwise))
}

// localPath returns "/" for anything that a browser could take for another site, or for a
// path outside the public URL's.
func localPath(next string) string {
	u, err := url.Parse(next) // refuses the control characters that browsers skip
	if err != nil || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") ||
		strings.Contains(u.Path, `\`) || strings.Contains(u.Path, "..") {
		return "/"
	}
	return next
}

// cookieName takes the prefix that stops a sibling host, or plain HTTP, from planting the cookie.
func (c *Console) cookieName(name string) string {
	switch {
	case c.public.Scheme != "https":
		return name
	case c.public.Path == "":
		return "__Host-" + name
	}
	return "__Secure-" + name
}

func (p *Page) cookie(name string) string {
	cookie, err := p.Cookie(p.console.cookieName(name))
	if err != nil {
		return ""
	}
	return cookie.Value
}

// setCookie uses SameSite=Lax, since links from notices and OAuth clients must arrive signed in.
func (p *Page) setCookie(name, value string, life time.Duration) {
	c := p.console
	p.SetCookie(&http.Cookie{
		Name: c.cookieName(name), Value: value, Path: c.path("/"), MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: c.public.Scheme == "https", SameSite: http.SameSiteLaxMode,
	})
}
