package rest

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
)

// approvalFilter is the part of [api.Filter] that approvals are listed by.
type approvalFilter struct {
	Status string `query:"status"`
	api.Page
}

func (a *API) mountApprovals() {
	r := a.Relay
	list(a, "GET /v1/approvals", "List the held calls and draft results that wait for you", func(v *door.Visit, filter approvalFilter) (api.List[api.Approval], error) {
		return r.Approvals(v.Ctx, v.Actor, api.Filter{Status: filter.Status, Page: filter.Page})
	})
	handle(a, "GET /v1/approvals/:id", "Get an approval", func(v *door.Visit, _ nothing) (api.Approval, error) {
		return r.Approval(v.Ctx, v.Actor, v.PathValue("id"))
	})
	handle(a, "POST /v1/approvals/:id/approve", "Let a held call or a draft result through", func(v *door.Visit, d api.Decision) (api.Approval, error) {
		return r.Decide(v.Ctx, v.Actor, v.PathValue("id"), true, d)
	})
	handle(a, "POST /v1/approvals/:id/deny", "Refuse a held call or a draft result, which ends the call", func(v *door.Visit, d api.Decision) (api.Approval, error) {
		return r.Decide(v.Ctx, v.Actor, v.PathValue("id"), false, d)
	})
}
