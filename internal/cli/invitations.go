package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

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
