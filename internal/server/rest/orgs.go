package rest

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/server/door"
)

func (a *API) mountOrgs() {
	reg := a.Registry
	a.Serve(op.ListOrgs, reg.Orgs)
	a.Serve(op.CreateOrg, reg.CreateOrg)
	a.ServeID(op.GetOrg, reg.Org)
	a.ServeID(op.GetOrgSettings, reg.OrgSettings)
	a.ServeAt(op.SetOrgSettings, reg.SetOrgSettings)
	a.ServeAt(op.ListMembers, reg.Members)
	a.Handle(op.SetRole, func(v *door.Visit, req api.RoleRequest) (api.Member, error) {
		return reg.SetRole(v.Ctx, v.Actor, v.PathValue("org"), v.PathValue("user"), req.Role)
	})
	a.Handle(op.RemoveMember, func(v *door.Visit, _ op.None) (op.None, error) {
		return op.None{}, reg.RemoveMember(v.Ctx, v.Actor, v.PathValue("org"), v.PathValue("user"))
	})
	a.ServeAt(op.InviteMember, reg.InviteMember)
	a.ServeAt(op.ListInvites, reg.Invitations)
	a.Handle(op.WithdrawInvite, func(v *door.Visit, _ op.None) (op.None, error) {
		return op.None{}, reg.WithdrawInvitation(v.Ctx, v.Actor, v.PathValue("org"), v.PathValue("id"))
	})
	a.Handle(op.GetInvite, func(v *door.Visit, _ op.None) (api.InvitePreview, error) {
		return door.Guess(v, "", func() (api.InvitePreview, error) { return reg.Invite(v.Ctx, v.PathValue("token")) })
	})
	a.ServeID(op.AcceptInvite, reg.AcceptInvite)
}
