package rest

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
)

func (a *API) mountSharing() {
	a.mountAccessRequests()
	a.mountShares()
	a.mountNotices()
	a.mountDiscovery()
}

func (a *API) mountAccessRequests() {
	g := a.Grants
	handle(a, "POST /v1/access-requests", "Ask for a capability, and for friendship if need be", func(v *door.Visit, ask api.AccessAsk) (api.AccessRequest, error) {
		return g.RequestAccess(v.Ctx, v.Actor, ask)
	})
	list(a, "GET /v1/access-requests", "List the requests that you made or received", func(v *door.Visit, filter api.Filter) (api.List[api.AccessRequest], error) {
		return g.AccessRequests(v.Ctx, v.Actor, filter)
	})
	handle(a, "GET /v1/access-requests/:id", "Get a request; with ?wait, once it is decided", func(v *door.Visit, wait api.Wait) (api.AccessRequest, error) {
		return g.AccessRequest(v.Ctx, v.Actor, v.PathValue("id"), wait.Duration())
	})
	handle(a, "POST /v1/access-requests/:id/accept", "Make the friendship and the grant, on your terms", func(v *door.Visit, reply api.AccessReply) (api.AccessRequest, error) {
		return g.AcceptRequest(v.Ctx, v.Actor, v.PathValue("id"), reply)
	})
	handle(a, "POST /v1/access-requests/:id/deny", "Refuse a request", func(v *door.Visit, reply api.AccessReply) (api.AccessRequest, error) {
		return g.DenyRequest(v.Ctx, v.Actor, v.PathValue("id"), reply.Message)
	})
	handle(a, "POST /v1/access-requests/:id/cancel", "Withdraw your request", func(v *door.Visit, _ nothing) (api.AccessRequest, error) {
		return g.CancelRequest(v.Ctx, v.Actor, v.PathValue("id"))
	})
}

func (a *API) mountShares() {
	g := a.Grants
	handle(a, "POST /v1/shares", "Make a link that gives a friendship and grants", func(v *door.Visit, req api.ShareRequest) (api.Share, error) {
		return g.CreateShare(v.Ctx, v.Actor, req)
	})
	list(a, "GET /v1/shares", "List your share links", func(v *door.Visit, filter api.Filter) (api.List[api.Share], error) {
		return g.Shares(v.Ctx, v.Actor, filter)
	})
	handle(a, "POST /v1/shares/:id/revoke", "Stop a link from being accepted", func(v *door.Visit, _ nothing) (api.Share, error) {
		return g.RevokeShare(v.Ctx, v.Actor, v.PathValue("id"))
	})
	handle(a, "GET /v1/share-links/:token", "Show what a link offers", func(v *door.Visit, _ nothing) (api.SharePreview, error) {
		return door.Guess(v, "", func() (api.SharePreview, error) { return g.PreviewShare(v.Ctx, v.PathValue("token")) })
	}).open()
	handle(a, "POST /v1/share-links/:token/accept", "Accept a link; with no credential, as a guest", func(v *door.Visit, reply api.ShareReply) (api.ShareWelcome, error) {
		if err := identify(v); err != nil {
			return api.ShareWelcome{}, err
		}
		return door.Guess(v, "", func() (api.ShareWelcome, error) { return g.AcceptShare(v.Ctx, v.Actor, v.PathValue("token"), reply) })
	}).open()
}
