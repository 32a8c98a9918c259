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
)

const service = "parley"

// mountOperations adds what load balancers and gateways use.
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
}

func (a *API) ready(v *door.Visit, _ nothing) (api.Health, error) {
	ctx, cancel := context.WithTimeout(v.Ctx, 3*time.Second)
	defer cancel()
	if err := a.Registry.DB.Ping(ctx); err != nil {
		return api.Health{}, door.WriteJSON(v, http.StatusServiceUnavailable, api.Health{Service: service, DB: "down"})
	}
	return api.Health{OK: true, Service: service, DB: "up"}, nil
}
