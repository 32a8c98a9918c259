// Package consent owns the console's pages for connections: where an owner lets an
// application or a device in, and where they see what is in and sign it out.
package consent

import (
	"cmp"
	"embed"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/signin"
	"github.com/parley-relay/parley/internal/server/console"
	"github.com/parley-relay/parley/internal/server/door"
)

//go:embed *.html
var files embed.FS

type pages struct {
	*console.Console
	signIn *signin.Service

	ask, refused, code, connections *console.Template
}

// Mount adds the pages to a server.
func Mount(e *echo.Echo, house *door.House, signIn *signin.Service) error {
	shell, err := console.New(e, house)
	if err != nil {
		return err
	}
	c := &pages{
		Console: shell, signIn: signIn,
		ask: shell.Template(files, "ask.html"), refused: shell.Template(files, "refused.html"),
		code: shell.Template(files, "code.html"), connections: shell.Template(files, "connections.html"),
	}
	c.Handle("GET /oauth/authorize", c.reviewed(c.authorizePage))
	c.Handle("POST /oauth/authorize", console.OrBack(c.reviewed(c.authorizePage), c.reviewed(c.authorize)))
	c.Handle("GET /device", console.OrBack(c.codePage, c.devicePage))
	c.Handle("POST /device", console.OrBack(console.OrBack(c.codePage, c.devicePage), c.pair))
	c.Handle("GET /connections", c.connectionsPage)
	c.Handle("POST /connections/:id/revoke", console.OrBack(c.connectionsPage, func(p *console.Page) error {
		if err := c.Registry.RevokeConnection(p.Ctx, p.Actor, p.PathValue("id")); err != nil {
			return err
		}
		return p.Done("/connections", "It is signed out.")
	}))
	return nil
}

// reviewed runs a handler only for a sound authorization request. A refusal is never
// redirected unasked: anyone can register any address, and the relay would be lending it its name.
func (c *pages) reviewed(handler func(*console.Page, *signin.Request) error) console.Handler {
	return func(p *console.Page) error {
		allowRedirects(p)
		request, err := c.signIn.Review(p.Ctx, p.QueryParams())
		refusal, refused := errors.AsType[*api.OAuthError](err)
		if !refused {
			if err != nil {
				return err
			}
			return handler(p, request)
		}
		if request != nil && p.Field("answer") == "tell" {
			return p.Redirect(http.StatusSeeOther, request.Refuse(refusal))
		}
		show := func(p *console.Page) error { return p.Render(c.refused, "This sign-in cannot go on", request) }
		return console.OrBack(show, func(*console.Page) error { return api.Errorf(api.InvalidRequest, "%s", refusal.Description) })(p)
	}
}

// allowRedirects lifts form-action. Browsers hold every hop of a redirect to it, and a host's
// callback often leads on to its desktop application, at an address that the relay cannot know.
func allowRedirects(p *console.Page) {
	header := p.Response().Header()
	policy := slices.DeleteFunc(strings.Split(header.Get(echo.HeaderContentSecurityPolicy), "; "), func(directive string) bool {
		return strings.HasPrefix(directive, "form-action ")
	})
	header.Set(echo.HeaderContentSecurityPolicy, strings.Join(policy, "; "))
}

func (c *pages) authorizePage(p *console.Page, request *signin.Request) error {
	return c.showAsk(p, question{Ask: request.Ask})
}

func (c *pages) authorize(p *console.Page, request *signin.Request) (err error) {
	next := request.Deny()
	if p.Field("answer") == "allow" {
		next, err = c.signIn.Approve(p.Ctx, p.Actor, request, choiceOf(p))
		if err != nil {
			return err
		}
	}
	return p.Redirect(http.StatusSeeOther, next)
}

func (c *pages) codePage(p *console.Page) error {
	return p.Render(c.code, "Pair a device", p.QueryParam("user_code"))
}

func (c *pages) devicePage(p *console.Page) error {
	typed := p.QueryParam("user_code")
	if typed == "" {
		return c.codePage(p)
	}
	ask, err := door.Guess(p.Visit, p.Actor.UserID, func() (signin.Ask, error) { return c.signIn.ReviewPairing(p.Ctx, p.Actor, typed) })
	if err != nil {
		return err
	}
	return c.showAsk(p, question{Ask: ask, UserCode: signin.UserCode(typed)})
}

func (c *pages) pair(p *console.Page) error {
	decision := api.PairingDecision{UserCode: p.QueryParam("user_code"), SignInChoice: choiceOf(p)}
	message, err := door.Guess(p.Visit, p.Actor.UserID, func() (string, error) {
		if p.Field("answer") != "allow" {
			return "The device was turned away.", c.signIn.DenyPairing(p.Ctx, p.Actor, decision.UserCode)
		}
		_, err := c.signIn.ApprovePairing(p.Ctx, p.Actor, decision)
		return "The device is paired. It will be listed here once it has noticed, in a few seconds.", err
	})
	if err != nil {
		return err
	}
	return p.Done("/connections", message)
}

// question is the data of the page that asks an owner for consent.
type question struct {
	signin.Ask
	UserCode string // of a device
	Agents   []api.Agent
	Choice   api.SignInChoice
}

func (c *pages) showAsk(p *console.Page, q question) error {
	agents, err := c.Registry.Agents(p.Ctx, p.Actor, api.Page{})
	if err != nil {
		return err
	}
	q.Agents, q.Choice = agents.Items, suggest(q.Ask, agents.Items)
	if p.Form != nil {
		q.Choice = typedChoice(p)
	}
	return p.Render(c.ask, "Connect "+q.ClientName, q)
}

var notSlug = regexp.MustCompile(`[^a-z0-9]+`)

// suggest offers an agent named after the client: the one from its last sign-in, or a new one.
func suggest(ask signin.Ask, agents []api.Agent) api.SignInChoice {
	slug := notSlug.ReplaceAllString(strings.ToLower(cmp.Or(ask.Hints.Slug, ask.ClientName)), "-")
	choice := api.SignInChoice{
		Slug:        strings.Trim(slug[:min(len(slug), 32)], "-"),
		DisplayName: ask.Hints.DisplayName, Description: ask.Hints.Description, Visibility: ask.Hints.Visibility,
	}
	for _, agent := range agents {
		if agent.Slug == choice.Slug {
			choice.Agent, choice.Slug = agent.ID, ""
		}
	}
	return choice
}

func choiceOf(p *console.Page) api.SignInChoice {
	typed := typedChoice(p)
	if typed.Agent != "" { // the fields of a new agent do not apply
		return api.SignInChoice{Agent: typed.Agent, Manage: typed.Manage}
	}
	return typed
}

func typedChoice(p *console.Page) api.SignInChoice {
	return api.SignInChoice{
		Agent: p.Field("agent"), Account: p.Field("account"), Slug: p.Field("slug"), DisplayName: p.Field("display_name"),
		Description: p.Field("description"), Visibility: api.Visibility(p.Field("visibility")), Manage: p.Field("manage") != "",
	}
}

func (c *pages) connectionsPage(p *console.Page) error {
	connections, err := c.Registry.Connections(p.Ctx, p.Actor, api.Page{})
	if err != nil {
		return err
	}
	return p.Render(c.connections, "Connections", connections.Items)
}
