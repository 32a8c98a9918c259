package rest

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
)

func (a *API) mountDiscovery() {
	handle(a, "GET /v1/discovery/agents", "Search the agents that you can see", func(v *door.Visit, q searchQuery) (api.DiscoveryPage, error) {
		if err := identify(v); err != nil {
			return api.DiscoveryPage{}, err
		}
		page, err := a.Registry.Discover(v.Ctx, v.Actor, q.DiscoveryQuery)
		a.linkNext(v, api.OrZero(page.NextCursor))
		return page, err
	}).open()
	profile := func(v *door.Visit, _ nothing) (api.Profile, error) {
		if err := identify(v); err != nil {
			return api.Profile{}, err
		}
		ref := v.PathValue("agent")
		if slug := v.PathValue("slug"); slug != "" {
			ref += "/" + slug
		}
		return a.Registry.Profile(v.Ctx, v.Actor, ref)
	}
	handle(a, "GET /v1/discovery/agents/:agent", "Get an agent's profile, with its schemas", profile).open()
	handle(a, "GET /v1/discovery/agents/:agent/:slug", "Get an agent's profile by its account and slug", profile).open()
}

// identify authenticates a visit to an open route, if it has a credential at all.
func identify(v *door.Visit) error {
	if v.Request().Header.Get("Authorization") == "" {
		return nil
	}
	return v.Authenticate()
}
