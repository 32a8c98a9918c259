package rest

import (
	"net/http"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
	"github.com/parley-relay/parley/store/archive"
)

// mountAdmin adds what only the relay's admins can do.
func (a *API) mountAdmin() {
	reg := a.Registry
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

	handle(a, "POST /v1/admin/signup-codes", "Issue a code that lets one person sign up", func(v *door.Visit, req api.SignupCodeRequest) (api.SignupCode, error) {
		return reg.InviteUser(v.Ctx, v.Actor, req)
	})
	list(a, "GET /v1/admin/signup-codes", "List the unused sign-up codes", func(v *door.Visit, page api.Page) (api.List[api.Invitation], error) {
		return reg.Invitations(v.Ctx, v.Actor, "", page)
	})
	remove(a, "DELETE /v1/admin/signup-codes/:id", "Withdraw an unused sign-up code", func(v *door.Visit) error {
		return reg.WithdrawInvitation(v.Ctx, v.Actor, "", v.PathValue("id"))
	})
	list(a, "GET /v1/admin/origins", "List the private addresses that accounts hold", func(v *door.Visit, page api.Page) (api.List[api.Origin], error) {
		return reg.Origins(v.Ctx, v.Actor, page)
	})
	handle(a, "POST /v1/admin/origins", "Let another account use a private address", func(v *door.Visit, req api.OriginRequest) ([]api.Origin, error) {
		return reg.AllowOrigin(v.Ctx, v.Actor, req)
	})
	handle(a, "POST /v1/admin/signing-keys/rotate", "Replace the signing keys", func(v *door.Visit, req api.RotateRequest) ([]api.SigningKey, error) {
		return reg.RotateSigningKey(v.Ctx, v.Actor, req)
	})
	handle(a, "GET /v1/admin/backup", "Download a backup", a.backup)
}

func (a *API) backup(v *door.Visit, _ nothing) (nothing, error) {
	if err := a.Registry.NoteBackup(v.Ctx, v.Actor); err != nil {
		return nothing{}, err
	}
	v.Response().Header().Set("Content-Type", "application/gzip")
	if err := archive.Write(v.Ctx, a.Registry.DB, v.Response()); err != nil {
		a.Log.Error("a backup was cut short", "error", err)
		panic(http.ErrAbortHandler) // breaks the connection, so that no client takes the part for the whole
	}
	return nothing{}, nil
}
