package rest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
	"github.com/parley-relay/parley/store/archive"
)

const service = "parley"

// mountOperations adds what operators, load balancers and gateways use.
func (a *API) mountOperations() {
	reg := a.Registry
	handle(a, "GET /healthz", "Say that the process is up", func(*door.Visit, nothing) (api.Health, error) {
		return api.Health{OK: true, Service: service}, nil
	}).open()
	handle(a, "GET /readyz", "Say whether the node can take calls", a.ready).open()
	handle(a, "GET "+a2a.JWKSPath, "List the keys that sign calls to gateways", func(v *door.Visit, _ nothing) (json.RawMessage, error) {
		keys, err := reg.JWKS(v.Ctx)
		if err == nil {
			v.Response().Header().Set("Cache-Control", fmt.Sprintf("public, max-age=%.0f", a2a.JWKSMaxAge.Seconds()))
		}
		return keys, err
	}).open()

	handle(a, "POST /v1/admin/signup-codes", "Issue a code that lets one person sign up", func(v *door.Visit, req api.SignupCodeRequest) (api.SignupCode, error) {
		return reg.InviteUser(v.Ctx, v.Actor, req)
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

func (a *API) ready(v *door.Visit, _ nothing) (api.Health, error) {
	ctx, cancel := context.WithTimeout(v.Ctx, 3*time.Second)
	defer cancel()
	if err := a.Registry.DB.Ping(ctx); err != nil {
		return api.Health{}, door.WriteJSON(v, http.StatusServiceUnavailable, api.Health{Service: service, DB: "down"})
	}
	return api.Health{OK: true, Service: service, DB: "up"}, nil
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
