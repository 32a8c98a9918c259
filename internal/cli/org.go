package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

var (
	orgsTable = kit.NewTable("slug,name,type,your role,id", func(o api.Org) []string {
		return []string{o.Slug, o.DisplayName, string(o.AccountType), string(o.Role), o.ID}
	})
	membersTable = kit.NewTable("email,name,role,joined", func(m api.Member) []string {
		return []string{m.Email, m.DisplayName, string(m.Role), kit.When(&m.JoinedAt)}
	})
	invitesTable = kit.NewTable("email,role,expires,they should run", func(i api.Invite) []string {
		return []string{i.Email, string(i.Role), kit.When(&i.ExpiresAt), "parley org join " + i.Token}
	})
	settingsTable = kit.NewTable("default visibility,auto friendship", func(s api.OrgSettings) []string {
		return []string{string(api.OrZero(s.DefaultAgentVisibility)), fmt.Sprint(api.OrZero(s.AutoFriendship))}
	})
)

func orgCommand(a *kit.App) *cobra.Command {
	var page api.Page
	var name, role string

	create := kit.One(a, kit.Doc("create SLUG", "Create an organization", `parley org create acme --name "Acme Ltd"`), orgsTable,
		func(ctx context.Context, c *client.Client, args []string) (api.Org, error) {
			return c.CreateOrg(ctx, api.OrgRequest{Slug: args[0], DisplayName: name})
		})
	create.Flags().StringVar(&name, "name", "", "the name to show")

	invite := kit.One(a, kit.Doc("invite SLUG EMAIL", "Invite a user of this relay to an organization", "parley org invite acme bob@example.com --role admin"), invitesTable,
		func(ctx context.Context, c *client.Client, args []string) (api.Invite, error) {
			return c.InviteMember(ctx, args[0], api.InviteRequest{Email: args[1], Role: api.Role(role)})
		})
	invite.Flags().StringVar(&role, "role", "member", "owner, admin or member")

	cmd := kit.Group("org", "Manage accounts and their members", create, invite, orgSettingsCommand(a),
		kit.Many(a, kit.Doc("list", "List your accounts", "parley org list"), orgsTable, &page,
			func(ctx context.Context, c *client.Client, _ []string) (api.List[api.Org], error) {
				return c.Orgs(ctx, page)
			}),
		kit.One(a, kit.Doc("show SLUG", "Show an account", "parley org show acme"), orgsTable, kit.ByID((*client.Client).Org)),
		kit.One(a, kit.Doc("join TOKEN", "Accept an invite", "parley org join TOKEN"), orgsTable, kit.ByID((*client.Client).AcceptInvite)),
		kit.Many(a, kit.Doc("members SLUG", "List an account's members", "parley org members acme"), membersTable, &page,
			func(ctx context.Context, c *client.Client, args []string) (api.List[api.Member], error) {
				return c.Members(ctx, args[0], page)
			}),
		kit.One(a, kit.Doc("role SLUG EMAIL ROLE", "Change a member's role", "parley org role acme bob@example.com owner"), membersTable,
			func(ctx context.Context, c *client.Client, args []string) (api.Member, error) {
				return c.SetRole(ctx, args[0], args[1], api.Role(args[2]))
			}),
		a.Action(kit.Doc("remove SLUG EMAIL", "Remove a member, and revoke the keys that they minted for the account", "parley org remove acme bob@example.com"),
			func(ctx context.Context, c *client.Client, args []string) error {
				return c.RemoveMember(ctx, args[0], args[1])
			}))
	cmd.AddCommand(orgInviteCommands(a)...)
	cmd.Aliases = []string{"orgs"}
	return cmd
}

func orgSettingsCommand(a *kit.App) *cobra.Command {
	var visibility string
	var auto, noAuto bool
	var set *cobra.Command
	set = kit.One(a, kit.Doc("set SLUG", "Change an account's defaults", "parley org settings set acme --default-visibility org --auto-friendship"), settingsTable,
		func(ctx context.Context, c *client.Client, args []string) (api.OrgSettings, error) {
			return c.SetOrgSettings(ctx, args[0], api.OrgSettings{
				DefaultAgentVisibility: kit.IfSet(set, "default-visibility", api.Visibility(visibility)),
				AutoFriendship:         cmp.Or(kit.IfSet(set, "auto-friendship", auto), kit.IfSet(set, "no-auto-friendship", !noAuto)),
			})
		})
	set.Flags().StringVar(&visibility, "default-visibility", "", "of new agents: private, org or network")
	set.Flags().BoolVar(&auto, "auto-friendship", false, "accept proposals between the account's own agents at once")
	set.Flags().BoolVar(&noAuto, "no-auto-friendship", false, "turn --auto-friendship off")
	set.MarkFlagsMutuallyExclusive("auto-friendship", "no-auto-friendship")

	return kit.Group("settings", "Show or change an account's defaults", set,
		kit.One(a, kit.Doc("get SLUG", "Show an account's defaults", "parley org settings get acme"), settingsTable, kit.ByID((*client.Client).OrgSettings)))
}

var invitationsTable = kit.NewTable("id,email,role,invited by,expires", func(i api.Invitation) []string {
	return []string{i.ID, api.OrZero(i.Email), string(api.OrZero(i.Role)), i.InvitedBy, kit.When(&i.ExpiresAt)}
})

func orgInviteCommands(a *kit.App) []*cobra.Command {
	var page api.Page
	return []*cobra.Command{
		kit.Many(a, kit.Doc("invites SLUG", "List an organization's unused invites", "parley org invites acme"), invitationsTable, &page,
			func(ctx context.Context, c *client.Client, args []string) (api.List[api.Invitation], error) {
				return c.Invites(ctx, args[0], page)
			}),
		a.Action(kit.Doc("uninvite SLUG ID", "Withdraw an unused invite", "parley org uninvite acme ID"),
			func(ctx context.Context, c *client.Client, args []string) error {
				return c.WithdrawInvite(ctx, args[0], args[1])
			}),
	}
}

func signupCodeCommands(a *kit.App) []*cobra.Command {
	var page api.Page
	return []*cobra.Command{
		kit.Many(a, kit.Doc("invites", "List the unused sign-up codes", "parley users invites"), invitationsTable, &page,
			func(ctx context.Context, c *client.Client, _ []string) (api.List[api.Invitation], error) {
				return c.SignupCodes(ctx, page)
			}),
		a.Action(kit.Doc("uninvite ID", "Withdraw an unused sign-up code", "parley users uninvite ID"),
			func(ctx context.Context, c *client.Client, args []string) error {
				return c.WithdrawSignupCode(ctx, args[0])
			}),
	}
}
