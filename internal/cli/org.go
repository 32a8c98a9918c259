package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
)

var (
	orgsTable = table[api.Org]{"slug,name,type,your role,id", func(o api.Org) []string {
		return []string{o.Slug, o.DisplayName, string(o.AccountType), string(o.Role), o.ID}
	}}
	membersTable = table[api.Member]{"email,name,role,joined", func(m api.Member) []string {
		return []string{m.Email, m.DisplayName, string(m.Role), when(&m.JoinedAt)}
	}}
	invitesTable = table[api.Invite]{"email,role,expires,they should run", func(i api.Invite) []string {
		return []string{i.Email, string(i.Role), when(&i.ExpiresAt), "parley org join " + i.Token}
	}}
	settingsTable = table[api.OrgSettings]{"default visibility,auto friendship", func(s api.OrgSettings) []string {
		return []string{string(api.OrZero(s.DefaultAgentVisibility)), fmt.Sprint(api.OrZero(s.AutoFriendship))}
	}}
)

func (a *app) orgCommand() *cobra.Command {
	var page api.Page
	var name, role string

	create := one(a, doc("create SLUG", "Create an organization", `parley org create acme --name "Acme Ltd"`), orgsTable,
		func(ctx context.Context, c *client.Client, args []string) (api.Org, error) {
			return c.CreateOrg(ctx, api.OrgRequest{Slug: args[0], DisplayName: name})
		})
	create.Flags().StringVar(&name, "name", "", "the name to show")

	invite := one(a, doc("invite SLUG EMAIL", "Invite a user of this relay to an organization", "parley org invite acme bob@example.com --role admin"), invitesTable,
		func(ctx context.Context, c *client.Client, args []string) (api.Invite, error) {
			return c.InviteMember(ctx, args[0], api.InviteRequest{Email: args[1], Role: api.Role(role)})
		})
	invite.Flags().StringVar(&role, "role", "member", "owner, admin or member")

	cmd := group("org", "Manage accounts and their members", create, invite, a.orgSettingsCommand(),
		many(a, doc("list", "List your accounts", "parley org list"), orgsTable, &page,
			func(ctx context.Context, c *client.Client, _ []string) (api.List[api.Org], error) {
				return c.Orgs(ctx, page)
			}),
		one(a, doc("show SLUG", "Show an account", "parley org show acme"), orgsTable,
			func(ctx context.Context, c *client.Client, args []string) (api.Org, error) {
				return c.Org(ctx, args[0])
			}),
		one(a, doc("join TOKEN", "Accept an invite", "parley org join TOKEN"), orgsTable,
			func(ctx context.Context, c *client.Client, args []string) (api.Org, error) {
				return c.AcceptInvite(ctx, args[0])
			}),
		many(a, doc("members SLUG", "List an account's members", "parley org members acme"), membersTable, &page,
			func(ctx context.Context, c *client.Client, args []string) (api.List[api.Member], error) {
				return c.Members(ctx, args[0], page)
			}),
		one(a, doc("role SLUG EMAIL ROLE", "Change a member's role", "parley org role acme bob@example.com owner"), membersTable,
			func(ctx context.Context, c *client.Client, args []string) (api.Member, error) {
				return c.SetRole(ctx, args[0], args[1], api.Role(args[2]))
			}),
		a.action(doc("remove SLUG EMAIL", "Remove a member, and revoke the keys that they minted for the account", "parley org remove acme bob@example.com"),
			func(ctx context.Context, c *client.Client, args []string) error {
				return c.RemoveMember(ctx, args[0], args[1])
			}))
	cmd.AddCommand(a.orgInviteCommands()...)
	cmd.Aliases = []string{"orgs"}
	return cmd
}

func (a *app) orgSettingsCommand() *cobra.Command {
	var visibility string
	var auto, noAuto bool
	var set *cobra.Command
	set = one(a, doc("set SLUG", "Change an account's defaults", "parley org settings set acme --default-visibility org --auto-friendship"), settingsTable,
		func(ctx context.Context, c *client.Client, args []string) (api.OrgSettings, error) {
			return c.SetOrgSettings(ctx, args[0], api.OrgSettings{
				DefaultAgentVisibility: ifSet(set, "default-visibility", api.Visibility(visibility)),
				AutoFriendship:         cmp.Or(ifSet(set, "auto-friendship", auto), ifSet(set, "no-auto-friendship", !noAuto)),
			})
		})
	set.Flags().StringVar(&visibility, "default-visibility", "", "of new agents: private, org or network")
	set.Flags().BoolVar(&auto, "auto-friendship", false, "accept proposals between the account's own agents at once")
	set.Flags().BoolVar(&noAuto, "no-auto-friendship", false, "turn --auto-friendship off")
	set.MarkFlagsMutuallyExclusive("auto-friendship", "no-auto-friendship")

	return group("settings", "Show or change an account's defaults", set,
		one(a, doc("get SLUG", "Show an account's defaults", "parley org settings get acme"), settingsTable,
			func(ctx context.Context, c *client.Client, args []string) (api.OrgSettings, error) {
				return c.OrgSettings(ctx, args[0])
			}))
}
