package rest

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
)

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
	list(a, "GET /v1/orgs/:org/invites", "List an organization's unused invites", func(v *door.Visit, page api.Page) (api.List[api.Invitation], error) {
		return reg.Invitations(v.Ctx, v.Actor, v.PathValue("org"), page)
	})
	remove(a, "DELETE /v1/orgs/:org/invites/:id", "Withdraw an unused invite", func(v *door.Visit) error {
		return reg.WithdrawInvitation(v.Ctx, v.Actor, v.PathValue("org"), v.PathValue("id"))
	})
	handle(a, "GET /v1/invites/:token", "Show what an invite is for", func(v *door.Visit, _ nothing) (api.InvitePreview, error) {
		return door.Guess(v, "", func() (api.InvitePreview, error) { return reg.Invite(v.Ctx, v.PathValue("token")) })
	}).open()
	handle(a, "POST /v1/invites/:token/accept", "Join an organization", func(v *door.Visit, _ nothing) (api.Org, error) {
		return reg.AcceptInvite(v.Ctx, v.Actor, v.PathValue("token"))
	})
}
