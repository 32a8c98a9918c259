package console

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
)

// Page is one request from a browser.
type Page struct {
	*door.Visit
	Me   *api.Me    // nil unless signed in
	Form url.Values // the fields of a POST

	console *Console
	status  int
	failure error      // why the request was refused
	problem *api.Error // the same, as the reader may see it
	pending *waiting   // once it has been read
	token   string     // that came with the form
	outcome *outcome   // takes the answer while a form's action runs
}

// protect sets the headers that every page carries.
func (p *Page) protect(formTarget string) {
	header := p.Response().Header()
	header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "+
		"base-uri 'none'; frame-ancestors 'none'; form-action "+strings.TrimSpace("'self' "+formTarget))
	header.Set("Referrer-Policy", "same-origin") // some paths hold tokens; no-referrer would blank Origin too
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-Robots-Tag", "noindex")
}

var plainHost = regexp.MustCompile(`^[A-Za-z0-9.-]+(:[0-9]+)?$`)

// AllowFormTarget lets the page's forms end in a redirect to uri. Call it before Render.
func (p *Page) AllowFormTarget(uri string) {
	u, err := url.Parse(uri)
	switch {
	case err != nil || u.Scheme == "":
	case (u.Scheme == "http" || u.Scheme == "https") && plainHost.MatchString(u.Host):
		p.protect(u.Scheme + "://" + u.Host)
	default: // an app's own scheme, or an IPv6 address, which a policy cannot name
		p.protect(u.Scheme + ":")
	}
}

// Field returns a field of the form, without the space around it.
func (p *Page) Field(name string) string { return strings.TrimSpace(p.Form.Get(name)) }

// Done ends a form's action: it sends the browser to a path of the console, where the
// message, if there is one, is shown once.
func (p *Page) Done(path, message string) error {
	if message != "" {
		p.setFlash(message)
	}
	return p.Redirect(http.StatusSeeOther, p.console.path(path))
}

func (p *Page) setFlash(message string) {
	p.setCookie(flashCookie, base64.RawURLEncoding.EncodeToString([]byte(message)), time.Minute)
}

// after is Done for an action that may have been refused.
func (p *Page) after(err error, path, message string) error {
	if err != nil {
		return err
	}
	return p.Done(path, message)
}

// perPage is the usual length of a list.
const perPage = 50

// page selects the part of a list that the request asks for.
func (p *Page) page(limit int) api.Page {
	return api.Page{Limit: limit, Cursor: p.QueryParam("cursor")}
}

// pageOf is page for one of several lists, each of which has its cursor in a parameter of its own.
func (p *Page) pageOf(parameter string) api.Page {
	return api.Page{Limit: perPage, Cursor: p.QueryParam(parameter)}
}

const refreshHeader = "Parley-Refresh"

// refreshing reports whether the script is asking, which uses only the page's live parts.
func (p *Page) refreshing() bool { return p.Request().Header.Get(refreshHeader) != "" }

func (p *Page) takeFlash() string {
	if p.refreshing() {
		return ""
	}
	message, _ := base64.RawURLEncoding.DecodeString(p.cookie(flashCookie)) // a broken one shows as nothing
	if len(message) > 0 {
		p.setCookie(flashCookie, "", -time.Second)
	}
	return string(message)
}

// view is what a template sees.
type view struct {
	Title   string
	Me      *api.Me
	Data    any
	Flash   string
	Problem *api.Error
	Menu    []menuItem // empty on a page that stands alone

	page *Page
}

// Typed returns what was sent to a form's action, if the page is back because that was refused.
func (v view) Typed(action ...string) url.Values {
	if v.Problem == nil || v.page.Request().URL.Path != strings.Join(action, "") {
		return nil
	}
	return v.page.Form
}

// Sent is Typed for a page that has only one form.
func (v view) Sent() url.Values { return v.page.Form }

// Value returns what a page's only form should show in a field: what was typed, or else initial.
func (v view) Value(name string, initial any) any {
	if v.page.Form.Has(name) {
		return v.page.Form.Get(name)
	}
	return initial
}

// Checked is Value for a checkbox, which sends nothing when it is clear.
func (v view) Checked(name string, initial bool) bool {
	return v.page.Form.Has(name) || (len(v.page.Form) == 0 && initial)
}

// Query returns a parameter of the page's address.
func (v view) Query(name string) string { return v.page.QueryParam(name) }

// With returns the page's query with one parameter changed, and from the start of its list.
func (v view) With(name string, value any) string {
	query := v.page.Request().URL.Query()
	query.Del("cursor")
	query.Set(name, fmt.Sprint(value))
	return "?" + query.Encode()
}

// Refreshable reports whether asking for the page's address again gives the same page.
func (v view) Refreshable() bool { return v.page.Request().Method == http.MethodGet }

// AfterTap reports whether a link or a button led here, so that a second tap may be on its way.
func (v view) AfterTap() bool { return v.page.Request().Referer() != "" }

// Render answers with a template in the console's layout.
func (p *Page) Render(t *Template, title string, data any) error {
	v := view{Title: title, Me: p.Me, Data: data, Flash: p.takeFlash(), Problem: p.problem, page: p}
	if p.Me != nil && !t.alone() {
		v.Menu = p.menu()
	}
	var page bytes.Buffer
	if err := t.html().Execute(&page, v); err != nil {
		return err
	}
	return p.send(p.addTokens(page.Bytes()))
}

// show renders one of the console's own templates.
func (p *Page) show(name, title string, data any) error {
	return p.Render(p.console.pages[name], title, data)
}

// path returns where a browser finds a path of the console.
func (c *Console) path(parts ...string) string {
	return c.public.EscapedPath() + strings.Join(parts, "")
}

// pageHints words the steps that a person takes in the console itself.
var pageHints = map[api.Step]string{
	api.FindID:            "it may have been removed, or belong to another account",
	api.ProposeFriendship: "propose a friendship first, and have its owner accept",
	api.GrantCapability:   "ask its owner for access",
	api.GrantSomething:    "ask its owner for access",
	api.ReadTerms:         "Sharing shows the terms",
	api.ListGrants:        "Sharing shows its grants",
	api.ListNetwork:       "the directory lists the agents that you can find",
	api.UpdateCapability:  "edit that one instead",
	api.LogIn:             "sign in",
	api.SignInAgain:       "sign in again",
}
