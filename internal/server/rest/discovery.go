package rest

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/server/door"
)

func (a *API) mountDiscovery() {
	a.Handle(op.Discover, func(v *door.Visit, q api.DiscoveryQuery) (api.DiscoveryPage, error) {
		page, err := a.Directory.Discover(v.Ctx, v.Actor, q)
		a.LinkNext(v, api.OrZero(page.NextCursor))
		return page, err
	})
	profile := func(v *door.Visit, _ op.None) (api.Profile, error) {
		ref := v.PathValue("agent")
		if slug := v.PathValue("slug"); slug != "" {
			ref += "/" + slug
		}
		return a.Directory.Profile(v.Ctx, v.Actor, ref)
	}
	a.Handle(op.GetProfile, profile)
	a.Handle(op.GetProfileBySlug, profile)
}
