package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"html"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/registry"
)

// Every form is safe to send twice. A page puts one random token in each of its forms. The
// same token with the same address and fields is the same sending, whose action runs once.

const (
	tokenField = "once"

	// browserCookie holds the secret that the answers to a browser's forms are encrypted with.
	browserCookie = "parley_browser"
	// shownCookie names the latest page that a form led to, and the form's address.
	shownCookie = "parley_shown"

	// doubleTap is how soon a repeat must come to be answered exactly as the first sending was.
	doubleTap = 10 * time.Second
)

// Users' text is escaped, so this matches only tags that a template wrote.
var postForm = regexp.MustCompile(`<form [^>]*method="post"[^>]*>`)

// addTokens works on the finished page, so that no template can forget its token.
func (p *Page) addTokens(page []byte) []byte {
	token := rand.Text()
	// A refresh names the page's token, so that a part with no news comes back unchanged.
	if given := p.Request().Header.Get(refreshHeader); len(given) == len(token) {
		token = html.EscapeString(given)
	}
	if p.cookie(browserCookie) == "" {
		p.setCookie(browserCookie, rand.Text(), 365*24*time.Hour)
	}
	return postForm.ReplaceAllFunc(page, func(tag []byte) []byte {
		return []byte(string(tag) + `<input type="hidden" name="` + tokenField + `" value="` + token + `">`)
	})
}

// outcome is how a form's action ended: with a redirect, or with a page that shows a secret.
type outcome struct {
	At       time.Time `json:"at"`
	Session  string    `json:"session,omitempty"` // the id of the one that sent the form
	Cookies  []string  `json:"cookies,omitempty"` // as Set-Cookie headers
	Location string    `json:"location,omitempty"`
	Page     []byte    `json:"page,omitempty"`
}

// once makes a handler safe to run twice for one form.
func once(handler Handler) Handler {
	return func(p *Page) error {
		if p.token == "" {
			return handler(p)
		}
		if err := p.Pace(cmp.Or(p.Actor.CredentialID, p.Network())); err != nil { // even a refused form costs a write
			return err
		}
		sending := registry.Submission{
			ID:     auth.Hash(p.token + " " + p.Request().URL.RequestURI() + " " + p.Form.Encode()),
			Secret: cmp.Or(p.cookie(browserCookie), p.token),
		}
		answer, err := p.console.Registry.Once(p.Ctx, sending, func(ctx context.Context) ([]byte, error) {
			return p.record(ctx, handler)
		})
		if err != nil || p.Response().Committed {
			return err
		}
		var result outcome
		if err := wire.Unmarshal(answer, &result); err != nil {
			return err
		}
		return p.deliver(sending.ID, result)
	}
}

// record runs a handler and returns its outcome without sending it. A refusal is sent as usual.
func (p *Page) record(ctx context.Context, handler Handler) ([]byte, error) {
	result := &outcome{Session: p.Actor.CredentialID}
	requestCtx := p.Ctx
	p.Ctx, p.outcome = ctx, result
	err := handler(p)
	p.Ctx, p.outcome = requestCtx, nil
	err = cmp.Or(p.failure, err)
	if err != nil {
		return nil, err
	}
	result.At = p.console.Registry.Clock.Now()
	result.Cookies = p.Response().Header().Values("Set-Cookie")
	return wire.Marshal(result)
}

// Redirect sends the browser to any address. [Page.Done] is for the console's own.
func (p *Page) Redirect(status int, location string) error {
	if p.outcome == nil {
		return p.Visit.Redirect(status, location)
	}
	p.outcome.Location = location
	return nil
}

// send answers with a finished page.
func (p *Page) send(page []byte) error {
	if p.outcome == nil || p.problem != nil {
		return p.HTMLBlob(p.status, page)
	}
	p.outcome.Page = page
	return nil
}

// deliver answers the first sending of a form, and each repeat.
func (p *Page) deliver(id string, result outcome) error {
	p.Response().Header()["Set-Cookie"] = result.Cookies
	if result.Page == nil {
		if p.console.Registry.Clock.Now().Sub(result.At) > doubleTap {
			p.setFlash("You had sent that form before, so nothing was done this time.")
		}
		return p.Redirect(http.StatusSeeOther, result.Location)
	}
	if p.cookie(browserCookie) == "" { // it keeps no cookies, so it can only send the form again
		return p.showOutcome(result)
	}
	p.setCookie(shownCookie, p.shownPrefix()+id, registry.AnswerLife)
	return p.Done("/shown/"+id, "")
}

// shownPage gives a page with a secret an address, so that reloading it or going back to it
// is a plain GET. The address is of no use without the cookies of the browser that made it.
func (c *Console) shownPage(p *Page) error {
	answer, err := c.Registry.Answer(p.Ctx, registry.Submission{ID: p.PathValue("id"), Secret: p.cookie(browserCookie)})
	if api.CodeOf(err) == api.Conflict {
		return errNotShown()
	}
	if err != nil {
		return err
	}
	var result outcome
	if err := wire.Unmarshal(answer, &result); err != nil {
		return err
	}
	return p.showOutcome(result)
}

func (p *Page) showOutcome(result outcome) error {
	if result.Page == nil || (result.Session != "" && result.Session != p.Actor.CredentialID) {
		return errNotShown()
	}
	return p.HTMLBlob(http.StatusOK, result.Page)
}

func errNotShown() error {
	return api.Errorf(api.NotFound, "this page is no longer shown").
		WithHint("a secret is shown only to the browser that asked for it, for a day or until it signs out")
}

func (p *Page) shownPrefix() string { return auth.Hash(p.Request().URL.Path)[:16] + "." }

// Shown returns the path of the page that a form at this address last led to, or "". With
// it, a guest who opens a used link again finds the way back to their key.
func (v view) Shown() string {
	id, found := strings.CutPrefix(v.page.cookie(shownCookie), v.page.shownPrefix())
	if !found {
		return ""
	}
	return "/shown/" + id
}
