package console

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
)

func (c *Console) mountMembers() {
	c.Handle("GET /members", c.membersPage)
	form := func(path string, action Handler) { c.Handle("POST /members"+path, OrBack(c.membersPage, action)) }
	form("", func(p *Page) error {
		org, err := c.Registry.CreateOrg(p.Ctx, p.Actor, api.OrgRequest{Slug: p.Field("slug"), DisplayName: p.Field("display_name")})
		return p.after(err, "/members", "The organization "+org.Slug+" is created.")
	})
	form("/:org/invite", func(p *Page) error {
		invite, err := c.Registry.InviteMember(p.Ctx, p.Actor, p.PathValue("org"), api.InviteRequest{Email: p.Field("email"), Role: api.Role(p.Field("role"))})
		if err != nil {
			return err
		}
		return p.showLink("Invitation to "+p.PathValue("org"), handover{
			URL: c.Registry.PublicURL + "/invite/" + invite.Token, ExpiresAt: invite.ExpiresAt, Back: "/members",
			Advice: "Send it to " + invite.Email + ". They need an account on this relay with that email.",
		})
	})
	form("/:org/invites/:id/withdraw", func(p *Page) error {
		return p.after(c.Registry.WithdrawInvitation(p.Ctx, p.Actor, p.PathValue("org"), p.PathValue("id")), "/members", "The invitation is withdrawn.")
	})
	form("/:org/:user/role", func(p *Page) error {
		_, err := c.Registry.SetRole(p.Ctx, p.Actor, p.PathValue("org"), p.PathValue("user"), api.Role(p.Field("role")))
		return p.after(err, "/members", "The role is changed.")
	})
	form("/:org/:user/remove", func(p *Page) error {
		return p.after(c.Registry.RemoveMember(p.Ctx, p.Actor, p.PathValue("org"), p.PathValue("user")), "/members", "The member is removed.")
	})

	c.Handle("GET /invite/:token", c.invitePage)
	c.Handle("POST /invite/:token", func(p *Page) error {
		org, err := door.Guess(p.Visit, "", func() (api.Org, error) { return c.Registry.AcceptInvite(p.Ctx, p.Actor, p.PathValue("token")) })
		return p.after(err, "/members", "You have joined "+org.Slug+".")
	})
}

func (c *Console) membersPage(p *Page) error {
	type org struct {
		api.Membership
		Members api.List[api.Member]
		Invites []api.Invitation
	}
	var orgs []org
	for _, account := range only(p.Me.Memberships, func(m api.Membership) bool { return m.AccountType == api.Organization }) {
		members, err := c.Registry.Members(p.Ctx, p.Actor, account.AccountID, p.pageOf(account.AccountID))
		if err != nil {
			return err
		}
		var invites api.List[api.Invitation]
		if account.Role != api.RoleMember {
			invites, err = c.Registry.Invitations(p.Ctx, p.Actor, account.AccountID, api.Page{})
			if err != nil {
				return err
			}
		}
		orgs = append(orgs, org{account, members, invites.Items})
	}
	return p.show("members", "Members", orgs)
}

func (c *Console) invitePage(p *Page) error {
	invite, err := door.Guess(p.Visit, "", func() (api.InvitePreview, error) { return c.Registry.Invite(p.Ctx, p.PathValue("token")) })
	if err != nil {
		return err
	}
	return p.show("invite", "Join "+invite.OrgDisplayName, invite)
}
