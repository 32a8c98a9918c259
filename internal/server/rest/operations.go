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
)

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
