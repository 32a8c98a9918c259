package rest

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/domain/signin"
	"github.com/parley-relay/parley/internal/server/door"
)

func (a *API) mountConnections() {
	a.Serve(op.ListConnections, a.Registry.Connections)
	a.Remove(op.RevokeConnection, a.Registry.RevokeConnection)
}

// MountPairing adds the routes by which an owner answers a device without a browser.
func (a *API) MountPairing(signIn *signin.Service) {
	a.Handle(op.ApprovePairing, func(v *door.Visit, req api.PairingDecision) (api.Paired, error) {
		return door.Guess(v, v.Actor.UserID, func() (api.Paired, error) { return signIn.ApprovePairing(v.Ctx, v.Actor, req) })
	})
	a.Handle(op.DenyPairing, func(v *door.Visit, req api.PairingDecision) (op.None, error) {
		return door.Guess(v, v.Actor.UserID, func() (op.None, error) { return op.None{}, signIn.DenyPairing(v.Ctx, v.Actor, req.UserCode) })
	})
}
