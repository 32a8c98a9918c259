package console

import (
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
)

func (c *Console) mountUsers() {
	c.Handle("GET /users", c.usersPage)
	form := func(path string, action Handler) { c.Handle("POST /users"+path, OrBack(c.usersPage, action)) }
	form("/invite", func(p *Page) error {
		code, err := c.Registry.InviteUser(p.Ctx, p.Actor, api.SignupCodeRequest{})
		if err != nil {
			return err
		}
		return p.showLink("Invitation to this relay", handover{
			URL: c.Registry.PublicURL + "/signup?code=" + code.Code, ExpiresAt: code.ExpiresAt, Back: "/users", Advice: "One person can create an account with it.",
		})
	})
	form("/:user/suspend", func(p *Page) error {
		user, err := c.Registry.SetSuspended(p.Ctx, p.Actor, p.PathValue("user"), true)
		return p.after(err, "/users", user.Account+" is suspended.")
	})
	form("/:user/reinstate", func(p *Page) error {
		user, err := c.Registry.SetSuspended(p.Ctx, p.Actor, p.PathValue("user"), false)
		return p.after(err, "/users", user.Account+" can sign in again.")
	})
	form("/:user/reset", func(p *Page) error {
		reset, err := c.Registry.ResetPassword(p.Ctx, p.Actor, p.PathValue("user"), api.PasswordResetRequest{})
		if err != nil {
			return err
		}
		return p.showLink("Password reset", handover{
			URL: reset.URL, ExpiresAt: reset.ExpiresAt, Back: "/users", Advice: "Send it to " + reset.Email + ", who is signed out until they choose a new password with it.",
		})
	})

	resetPage := func(p *Page) error { return p.show("reset", "Choose a new password", nil) }
	c.HandleOpen("GET /reset/:code", resetPage)
	c.HandleOpen("POST /reset/:code", OrBack(resetPage, func(p *Page) error {
		req := api.PasswordRecovery{Code: p.PathValue("code"), New: p.Form.Get("password")}
		return p.enter(door.Guess(p.Visit, "", func() (api.Session, error) { return c.Registry.RecoverPassword(p.Ctx, req) }))
	}))
}

func (c *Console) usersPage(p *Page) error {
	users, err := c.Registry.Users(p.Ctx, p.Actor, api.UserFilter{User: p.QueryParam("user"), Page: p.page(perPage)})
	if err != nil {
		return err
	}
	return p.show("users", "Users", users)
}

// handover is a link with a secret in it, which is shown once.
type handover struct {
	URL, Advice, Back string
	ExpiresAt         time.Time
	Terms             []string
}

func (p *Page) showLink(title string, link handover) error { return p.show("newlink", title, link) }
