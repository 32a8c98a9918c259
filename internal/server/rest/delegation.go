package rest

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/server/door"
)

func (a *API) mountDelegation() {
	g := a.Grants
	a.Handle(op.SetManifest, func(v *door.Visit, body op.File) (api.Manifest, error) {
		return g.SetManifest(v.Ctx, v.Actor, v.PathValue("agent"), body)
	})
	a.Handle(op.GetManifest, func(v *door.Visit, q api.ManifestQuery) (api.Manifest, error) {
		return g.Manifest(v.Ctx, v.Actor, v.PathValue("agent"), q.Version)
	})
	a.ServeID(op.RevokeManifest, g.RevokeManifest)

	a.Serve(op.ProposeContract, g.ProposeContract)
	a.Serve(op.ListContracts, g.Contracts)
	a.ServeID(op.GetContract, g.Contract)
	a.ServeAt(op.ApproveContract, g.ApproveContract)
	a.ServeID(op.EndContract, g.EndContract)
	a.ServeID(op.RejectContract, g.EndContract)
	a.ServeID(op.RevokeContract, g.EndContract)
	a.ServeAt(op.ReportOutcome, g.ReportOutcome)
	a.ServeAt(op.ListReputation, g.Reputation)
}
