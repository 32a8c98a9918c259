package rest

import (
	"net/http"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
	"github.com/parley-relay/parley/internal/signin"
)

func (a *API) mountConnections() {
	list(a, "GET /v1/connections", "List the applications and machines that are signed in", func(v *door.Visit, page api.Page) (api.List[api.Connection], error) {
		return a.Registry.Connections(v.Ctx, v.Actor, page)
	})
	remove(a, "DELETE /v1/connections/:id", "Sign an application or a machine out", func(v *door.Visit) error {
		return a.Registry.RevokeConnection(v.Ctx, v.Actor, v.PathValue("id"))
	})
}

// MountPairing adds the routes by which an owner answers a device without a browser.
func (a *API) MountPairing(signIn *signin.Service) {
	handle(a, "POST /oauth/device-approve", "Pair the device that shows a code", func(v *door.Visit, req api.PairingDecision) (api.Paired, error) {
		return door.Guess(v, v.Actor.UserID, func() (api.Paired, error) { return signIn.ApprovePairing(v.Ctx, v.Actor, req) })
	})
	handle(a, "POST /oauth/device-deny", "Turn away the device that shows a code", func(v *door.Visit, req api.PairingDecision) (nothing, error) {
		return door.Guess(v, v.Actor.UserID, func() (nothing, error) { return nothing{}, signIn.DenyPairing(v.Ctx, v.Actor, req.UserCode) })
	}).Status = http.StatusNoContent
}
