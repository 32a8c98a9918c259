package rest

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/server/door"
)

func (a *API) mountApprovals() {
	r := a.Relay
	a.Handle(op.ListApprovals, func(v *door.Visit, filter api.StatusFilter) (api.List[api.Approval], error) {
		return r.Approvals(v.Ctx, v.Actor, api.Filter{Status: filter.Status, Page: filter.Page})
	})
	a.ServeID(op.GetApproval, r.Approval)
	a.Handle(op.Approve, func(v *door.Visit, d api.Decision) (api.Approval, error) {
		return r.Decide(v.Ctx, v.Actor, v.PathValue("id"), true, d)
	})
	a.Handle(op.Deny, func(v *door.Visit, d api.Decision) (api.Approval, error) {
		return r.Decide(v.Ctx, v.Actor, v.PathValue("id"), false, d)
	})
}
