package rest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/server/door"
	"github.com/parley-relay/parley/store/archive"
)

// mountAdmin adds what only the relay's admins can do.
func (a *API) mountAdmin() {
	reg := a.Registry
	a.Serve(op.ListUsers, reg.Users)
	a.Handle(op.SuspendUser, func(v *door.Visit, _ op.None) (api.RelayUser, error) {
		return reg.SetSuspended(v.Ctx, v.Actor, v.PathValue("user"), true)
	})
	a.Handle(op.ReinstateUser, func(v *door.Visit, _ op.None) (api.RelayUser, error) {
		return reg.SetSuspended(v.Ctx, v.Actor, v.PathValue("user"), false)
	})
	a.ServeAt(op.ResetPassword, reg.ResetPassword)

	a.Serve(op.InviteUser, reg.InviteUser)
	a.Handle(op.ListSignupCodes, func(v *door.Visit, page api.Page) (api.List[api.Invitation], error) {
		return reg.Invitations(v.Ctx, v.Actor, "", page)
	})
	a.Handle(op.WithdrawSignupCode, func(v *door.Visit, _ op.None) (op.None, error) {
		return op.None{}, reg.WithdrawInvitation(v.Ctx, v.Actor, "", v.PathValue("id"))
	})
	a.Serve(op.ListOrigins, reg.Egress.Origins)
	a.Serve(op.AllowOrigin, reg.Egress.AllowOrigin)
	a.Serve(op.RotateSigningKey, reg.RotateSigningKey)
	a.Handle(op.GetBackup, a.backup)
}

func (a *API) backup(v *door.Visit, _ op.None) (op.None, error) {
	if err := a.Registry.NoteBackup(v.Ctx, v.Actor); err != nil {
		return op.None{}, err
	}
	v.Response().Header().Set("Content-Type", "application/gzip")
	if err := archive.Write(v.Ctx, a.Registry.DB, v.Response()); err != nil {
		a.Log.Error("a backup was cut short", "error", err)
		panic(http.ErrAbortHandler) // breaks the connection, so that no client takes the part for the whole
	}
	return op.None{}, nil
}

const service = "parley"

// mountOperations adds what load balancers and gateways use.
func (a *API) mountOperations() {
	reg := a.Registry
	a.Handle(op.Health, func(*door.Visit, op.None) (api.Health, error) {
		return api.Health{OK: true, Service: service}, nil
	})
	a.Handle(op.Ready, a.ready)
	a.Handle(op.GetJWKS, func(v *door.Visit, _ op.None) (json.RawMessage, error) {
		keys, err := reg.JWKS(v.Ctx)
		if err == nil {
			v.Response().Header().Set("Cache-Control", fmt.Sprintf("public, max-age=%.0f", a2a.JWKSMaxAge.Seconds()))
		}
		return keys, err
	})
}

func (a *API) ready(v *door.Visit, _ op.None) (api.Health, error) {
	ctx, cancel := context.WithTimeout(v.Ctx, 3*time.Second)
	defer cancel()
	if err := a.Registry.DB.Ping(ctx); err != nil {
		return api.Health{}, door.WriteJSON(v, http.StatusServiceUnavailable, api.Health{Service: service, DB: "down"})
	}
	return api.Health{OK: true, Service: service, DB: "up"}, nil
}
