package rest

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
)

func (a *API) mountUsers() {
	reg := a.Registry
	handle(a, "POST /v1/auth/signup", "Create a user and their personal account", func(v *door.Visit, req api.SignupRequest) (api.Session, error) {
		return door.Guess(v, "", func() (api.Session, error) { return reg.SignUp(v.Ctx, req) })
	}).open()
	handle(a, "POST /v1/auth/login", "Exchange a password for a token", func(v *door.Visit, req api.LoginRequest) (api.Session, error) {
		return door.Guess(v, req.Email, func() (api.Session, error) { return reg.LogIn(v.Ctx, req) })
	}).open()
	remove(a, "POST /v1/auth/logout", "Revoke the credential in use", func(v *door.Visit) error { return reg.LogOut(v.Ctx, v.Actor) })
	handle(a, "GET /v1/me", "Say whom the credential stands for", func(v *door.Visit, _ nothing) (api.Me, error) { return reg.Me(v.Ctx, v.Actor) })

	handle(a, "POST /v1/api-keys", "Mint an owner key", func(v *door.Visit, req api.KeyRequest) (api.NewKey, error) {
		return reg.CreateKey(v.Ctx, v.Actor, req)
	})
	list(a, "GET /v1/api-keys", "List the keys that you minted", func(v *door.Visit, page api.Page) (api.List[api.Key], error) {
		return reg.Keys(v.Ctx, v.Actor, "", page)
	})
	remove(a, "DELETE /v1/api-keys/:id", "Revoke a key", func(v *door.Visit) error { return reg.RevokeKey(v.Ctx, v.Actor, v.PathValue("id")) })

	handle(a, "GET /v1/audit", "List the audit trail of your accounts", func(v *door.Visit, filter api.AuditFilter) (api.AuditPage, error) {
		page, err := reg.AuditTrail(v.Ctx, v.Actor, filter)
		a.linkNext(v, page.Next)
		return api.AuditPage{Events: page.Items, NextCursor: page.Next}, err
	})
}

func (a *API) mountOrgs() {
	reg := a.Registry
	list(a, "GET /v1/orgs", "List your accounts", func(v *door.Visit, page api.Page) (api.List[api.Org], error) {
		return reg.Orgs(v.Ctx, v.Actor, page)
	})
	handle(a, "POST /v1/orgs", "Create an organization", func(v *door.Visit, req api.OrgRequest) (api.Org, error) {
		return reg.CreateOrg(v.Ctx, v.Actor, req)
	})
	handle(a, "GET /v1/orgs/:org", "Get an account", func(v *door.Visit, _ nothing) (api.Org, error) {
		return reg.Org(v.Ctx, v.Actor, v.PathValue("org"))
	})
	handle(a, "GET /v1/orgs/:org/settings", "Get an account's defaults", func(v *door.Visit, _ nothing) (api.OrgSettings, error) {
		return reg.OrgSettings(v.Ctx, v.Actor, v.PathValue("org"))
	})
	handle(a, "PUT /v1/orgs/:org/settings", "Change an account's defaults", func(v *door.Visit, req api.OrgSettings) (api.OrgSettings, error) {
		return reg.SetOrgSettings(v.Ctx, v.Actor, v.PathValue("org"), req)
	})
	list(a, "GET /v1/orgs/:org/members", "List an account's members", func(v *door.Visit, page api.Page) (api.List[api.Member], error) {
		return reg.Members(v.Ctx, v.Actor, v.PathValue("org"), page)
	})
	handle(a, "PATCH /v1/orgs/:org/members/:user", "Change a member's role", func(v *door.Visit, req api.RoleRequest) (api.Member, error) {
		return reg.SetRole(v.Ctx, v.Actor, v.PathValue("org"), v.PathValue("user"), req.Role)
	})
	remove(a, "DELETE /v1/orgs/:org/members/:user", "Remove a member, and revoke their keys to the account", func(v *door.Visit) error {
		return reg.RemoveMember(v.Ctx, v.Actor, v.PathValue("org"), v.PathValue("user"))
	})
	handle(a, "POST /v1/orgs/:org/invites", "Invite a user to an organization", func(v *door.Visit, req api.InviteRequest) (api.Invite, error) {
		return reg.InviteMember(v.Ctx, v.Actor, v.PathValue("org"), req)
	})
	handle(a, "GET /v1/invites/:token", "Show what an invite is for", func(v *door.Visit, _ nothing) (api.InvitePreview, error) {
		return door.Guess(v, "", func() (api.InvitePreview, error) { return reg.Invite(v.Ctx, v.PathValue("token")) })
	}).open()
	handle(a, "POST /v1/invites/:token/accept", "Join an organization", func(v *door.Visit, _ nothing) (api.Org, error) {
		return reg.AcceptInvite(v.Ctx, v.Actor, v.PathValue("token"))
	})
}
