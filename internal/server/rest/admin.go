package rest

import (
	"net/http"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
)

// mountAdmin adds passwords, the admin's view of users, and call statistics.
func (a *API) mountAdmin() {
	reg := a.Registry
	handle(a, "POST /v1/auth/password", "Change your password, and end your other sessions", func(v *door.Visit, req api.PasswordChange) (nothing, error) {
		return door.Guess(v, v.Actor.UserID, func() (nothing, error) { return nothing{}, reg.ChangePassword(v.Ctx, v.Actor, req) })
	}).Status = http.StatusNoContent
	handle(a, "POST /v1/auth/password/recover", "Choose a new password with a reset code", func(v *door.Visit, req api.PasswordRecovery) (api.Session, error) {
		return door.Guess(v, "", func() (api.Session, error) { return reg.RecoverPassword(v.Ctx, req) })
	}).open()

	list(a, "GET /v1/admin/users", "List the relay's users", func(v *door.Visit, filter api.UserFilter) (api.List[api.RelayUser], error) {
		return reg.Users(v.Ctx, v.Actor, filter)
	})
	handle(a, "POST /v1/admin/users/:user/suspend", "Lock a user out", func(v *door.Visit, _ nothing) (api.RelayUser, error) {
		return reg.SetSuspended(v.Ctx, v.Actor, v.PathValue("user"), true)
	})
	handle(a, "POST /v1/admin/users/:user/reinstate", "Let a suspended user back in", func(v *door.Visit, _ nothing) (api.RelayUser, error) {
		return reg.SetSuspended(v.Ctx, v.Actor, v.PathValue("user"), false)
	})
	handle(a, "POST /v1/admin/users/:user/password-reset", "Withdraw a user's password, and issue a reset code", func(v *door.Visit, req api.PasswordResetRequest) (api.PasswordReset, error) {
		return reg.ResetPassword(v.Ctx, v.Actor, v.PathValue("user"), req)
	})

	handle(a, "GET /v1/stats", "Count your agents' calls, failures and latency over time", func(v *door.Visit, q api.StatsQuery) (api.Stats, error) {
		return a.Relay.Stats(v.Ctx, v.Actor, q)
	})
}
