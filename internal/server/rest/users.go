package rest

import (
	"net/http"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
)

func (a *API) mountUsers() {
	reg := a.Registry
	handle(a, "POST /v1/auth/signup", "Create a user and their personal account", func(v *door.Visit, req api.SignupRequest) (api.Session, error) {
		return door.Guess(v, "", func() (api.Session, error) { return reg.SignUp(v.Ctx, req) })
	}).open()
	handle(a, "POST /v1/auth/login", "Exchange a password for a token", func(v *door.Visit, req api.LoginRequest) (api.Session, error) {
		return door.Guess(v, req.Email, func() (api.Session, error) { return reg.LogIn(v.Ctx, req) })
	}).open()
	remove(a, "POST /v1/auth/logout", "Revoke the credential in use", func(v *door.Visit) error { return reg.LogOut(v.Ctx, v.Actor) })
	handle(a, "GET /v1/me", "Say whom the credential stands for", func(v *door.Visit, _ nothing) (api.Me, error) { return reg.Me(v.Ctx, v.Actor) })

	handle(a, "POST /v1/auth/password", "Change your password, and end your other sessions", func(v *door.Visit, req api.PasswordChange) (nothing, error) {
		return door.Guess(v, v.Actor.UserID, func() (nothing, error) { return nothing{}, reg.ChangePassword(v.Ctx, v.Actor, req) })
	}).Status = http.StatusNoContent
	handle(a, "POST /v1/auth/password/recover", "Choose a new password with a reset code", func(v *door.Visit, req api.PasswordRecovery) (api.Session, error) {
		return door.Guess(v, "", func() (api.Session, error) { return reg.RecoverPassword(v.Ctx, req) })
	}).open()

	handle(a, "POST /v1/api-keys", "Mint an owner key", func(v *door.Visit, req api.KeyRequest) (api.NewKey, error) {
		return reg.CreateKey(v.Ctx, v.Actor, req)
	})
	list(a, "GET /v1/api-keys", "List the keys that you minted", func(v *door.Visit, page api.Page) (api.List[api.Key], error) {
		return reg.Keys(v.Ctx, v.Actor, "", page)
	})
	remove(a, "DELETE /v1/api-keys/:id", "Revoke a key", func(v *door.Visit) error { return reg.RevokeKey(v.Ctx, v.Actor, v.PathValue("id")) })

	handle(a, "GET /v1/audit", "List the audit trail of your accounts", func(v *door.Visit, filter api.AuditFilter) (api.AuditPage, error) {
		page, err := reg.AuditTrail(v.Ctx, v.Actor, filter)
		a.linkNext(v, page.Next)
		return api.AuditPage{Events: page.Items, NextCursor: page.Next}, err
	})
	handle(a, "GET /v1/stats", "Count your agents' calls, failures and latency over time", func(v *door.Visit, q api.StatsQuery) (api.Stats, error) {
		return a.Relay.Stats(v.Ctx, v.Actor, q)
	})
}
