// Package console owns the pages that people use in a browser. Like every door it only
// translates: each page and form calls the domain method that the REST API calls.
//
// Another door adds a page of its own with [Console.Template] and [Console.Handle]:
//
//	c, err := console.New(e, house)
//	consent := c.Template(files, "consent.html")
//	c.Handle("GET /consent", func(p *console.Page) error { return p.Render(consent, "Connect an app", data) })
//
// A template defines "content", and finds its data in .Data. It writes links as
// {{url "/consent"}}, and needs no CSRF token: posts from other origins are refused.
// A form with method="post" is made safe to send twice, with no help from its handler.
package console

import (
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
)

// Console is the browser's door.
type Console struct {
	*door.House

	echo    *echo.Echo
	public  *url.URL
	origins *http.CrossOriginProtection
	layout  *template.Template
	pages   map[string]*Template // the console's own, by file name
}

// New returns a console with no routes yet. It holds no state but its templates, so each
// door that has pages makes its own, and they share the layout and the browser's session.
func New(e *echo.Echo, house *door.House) (*Console, error) {
	public, err := url.Parse(house.Registry.PublicURL)
	if err != nil {
		return nil, err
	}
	c := &Console{House: house, echo: e, public: public, origins: http.NewCrossOriginProtection()}
	// Behind a proxy, the Host header need not be the host that the browser used.
	if err := c.origins.AddTrustedOrigin(public.Scheme + "://" + public.Host); err != nil {
		return nil, fmt.Errorf("trust the public URL: %w", err)
	}
	return c, c.parseTemplates()
}

// Mount adds the console's own pages to a server.
func Mount(e *echo.Echo, house *door.House) error {
	c, err := New(e, house)
	if err != nil {
		return err
	}
	c.mountStatic()
	c.mountSessions()
	c.mountWaiting()
	c.mountAgents()
	c.mountCapabilities()
	c.mountCalls()
	c.mountSharing()
	c.mountShareLinks()
	c.mountKeys()
	c.mountMembers()
	c.mountSettings()
	c.mountUsers()
	c.mountRestore()
	c.mountDelegation()
	c.HandleOpen("GET /shown/:id", c.shownPage)
	c.Handle("GET /audit", c.auditPage)
	c.Handle("GET /map", c.mapPage)
	c.Handle("GET /directory", c.directoryPage)

	otherwise := e.HTTPErrorHandler
	e.HTTPErrorHandler = func(err error, ctx echo.Context) {
		if ctx.Path() == "" && strings.Contains(ctx.Request().Header.Get("Accept"), "text/html") {
			err = c.serve(ctx, func(*Page) error { return api.Errorf(api.NotFound, "there is no page at this address") })
		}
		if err != nil {
			otherwise(err, ctx)
		}
	}
	return nil
}

// Handler answers one request. A refusal that it returns is shown as a page.
type Handler func(*Page) error

// Handle adds a route, given as "METHOD /path", for signed-in users. Others are sent to
// sign in, and then back.
func (c *Console) Handle(pattern string, handler Handler) {
	c.route(pattern, func(p *Page) error {
		if p.Me == nil {
			return p.SignIn()
		}
		return once(handler)(p)
	})
}

// HandleOpen adds a route for anyone. [Page.Me] is nil for a visitor who has not signed in.
func (c *Console) HandleOpen(pattern string, handler Handler) { c.route(pattern, once(handler)) }

func (c *Console) route(pattern string, handler Handler) {
	method, path, _ := strings.Cut(pattern, " ")
	methods := []string{method}
	if method == http.MethodGet {
		methods = append(methods, http.MethodHead)
	}
	c.echo.Match(methods, path, func(ctx echo.Context) error { return c.serve(ctx, handler) })
}

// OrBack runs a form's action. If that is refused, the form's page is shown again with
// the reason, and with what was typed.
func OrBack(page, action Handler) Handler {
	return func(p *Page) error {
		err := action(p)
		if err == nil || p.Response().Committed {
			return err
		}
		p.refuse(err)
		return page(p)
	}
}

func (c *Console) serve(ctx echo.Context, handler Handler) error {
	p := &Page{Visit: c.Visit(ctx), console: c, status: http.StatusOK}
	defer p.Release()
	p.protect("")
	err := p.begin()
	if err == nil {
		err = handler(p)
	}
	if err == nil || p.Response().Committed {
		return nil // once the answer has begun, nothing more can be said
	}
	p.refuse(err)
	problem := p.problem
	p.problem = nil // it is the whole page, not a notice above one
	return p.show("problem", http.StatusText(p.status), problem)
}

func (p *Page) begin() error {
	if err := p.console.origins.Check(p.Request()); err != nil {
		return api.Errorf(api.Forbidden, "this form was sent from another site, so nothing was done")
	}
	if err := p.resume(); err != nil || p.Request().Method != http.MethodPost {
		return err
	}
	limit := int64(door.SmallBody)
	if p.Me != nil {
		limit = door.UsualBody
	}
	body, err := p.Body(limit)
	if err != nil {
		return err
	}
	p.Form, err = url.ParseQuery(string(body))
	if err != nil {
		return api.Errorf(api.InvalidRequest, "the form cannot be read").WithHint("go back, and send it again")
	}
	p.token = p.Form.Get(tokenField)
	p.Form.Del(tokenField)
	return nil
}

func (p *Page) refuse(err error) {
	p.failure = err
	p.problem = door.Worded(p.console.Refusal(p.Context, err), pageHints)
	p.status = p.problem.Code.HTTPStatus()
	door.SetRetryAfter(p.Context, p.problem)
}
