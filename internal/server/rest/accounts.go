package rest

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/domain/signin"
	"github.com/parley-relay/parley/internal/server/door"
)

func (a *API) mountUsers() {
	reg := a.Registry
	a.Handle(op.SignUp, func(v *door.Visit, req api.SignupRequest) (api.Session, error) {
		return door.Guess(v, "", func() (api.Session, error) { return reg.SignUp(v.Ctx, req) })
	})
	a.Handle(op.LogIn, func(v *door.Visit, req api.LoginRequest) (api.Session, error) {
		return door.Guess(v, req.Email, func() (api.Session, error) { return reg.LogIn(v.Ctx, req) })
	})
	a.Handle(op.LogOut, func(v *door.Visit, _ op.None) (op.None, error) {
		return op.None{}, reg.LogOut(v.Ctx, v.Actor)
	})
	a.Handle(op.GetMe, func(v *door.Visit, _ op.None) (api.Me, error) { return reg.Me(v.Ctx, v.Actor) })

	a.Handle(op.ChangePassword, func(v *door.Visit, req api.PasswordChange) (op.None, error) {
		return door.Guess(v, v.Actor.UserID, func() (op.None, error) { return op.None{}, reg.ChangePassword(v.Ctx, v.Actor, req) })
	})
	a.Handle(op.RecoverPassword, func(v *door.Visit, req api.PasswordRecovery) (api.Session, error) {
		return door.Guess(v, "", func() (api.Session, error) { return reg.RecoverPassword(v.Ctx, req) })
	})

	a.Serve(op.CreateKey, reg.CreateKey)
	a.Handle(op.ListKeys, func(v *door.Visit, page api.Page) (api.List[api.Key], error) {
		return reg.Keys(v.Ctx, v.Actor, "", page)
	})
	a.Remove(op.RevokeKey, reg.RevokeKey)

	a.Handle(op.ListAudit, func(v *door.Visit, filter api.AuditFilter) (api.AuditPage, error) {
		page, err := reg.AuditTrail(v.Ctx, v.Actor, filter)
		a.LinkNext(v, page.Next)
		return api.AuditPage{Events: page.Items, NextCursor: page.Next}, err
	})
	a.Serve(op.GetStats, a.Relay.Stats)
}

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
