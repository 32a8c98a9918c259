// Package delegationrest binds the operations on manifests and contracts.
package delegationrest

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/server/door"
	"github.com/parley-relay/parley/internal/server/rest"
)

// MountDelegation adds manifests and contracts.
func MountDelegation(a *rest.API) {
	d := a.Delegation
	a.Handle(op.SetManifest, func(v *door.Visit, body op.File) (api.Manifest, error) {
		return d.SetManifest(v.Ctx, v.Actor, v.PathValue("agent"), body)
	})
	a.Handle(op.GetManifest, func(v *door.Visit, q api.ManifestQuery) (api.Manifest, error) {
		return d.Manifest(v.Ctx, v.Actor, v.PathValue("agent"), q.Version)
	})
	a.ServeID(op.RevokeManifest, d.RevokeManifest)

	a.Serve(op.ProposeContract, d.ProposeContract)
	a.Serve(op.ListContracts, d.Contracts)
	a.ServeID(op.GetContract, d.Contract)
	a.ServeAt(op.ApproveContract, d.ApproveContract)
	a.ServeID(op.EndContract, d.EndContract)
	a.ServeID(op.RejectContract, d.EndContract)
	a.ServeID(op.RevokeContract, d.EndContract)
	a.ServeAt(op.ReportOutcome, d.ReportOutcome)
	a.ServeAt(op.ListReputation, d.Reputation)
}
