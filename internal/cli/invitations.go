package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
)

var invitationsTable = table[api.Invitation]{"id,email,role,invited by,expires", func(i api.Invitation) []string {
	return []string{i.ID, api.OrZero(i.Email), string(api.OrZero(i.Role)), i.InvitedBy, when(&i.ExpiresAt)}
}}

func (a *app) orgInviteCommands() []*cobra.Command {
	var page api.Page
	return []*cobra.Command{
		many(a, doc("invites SLUG", "List an organization's unused invites", "parley org invites acme"), invitationsTable, &page,
			func(ctx context.Context, c *client.Client, args []string) (api.List[api.Invitation], error) {
				return c.Invites(ctx, args[0], page)
			}),
		a.action(doc("uninvite SLUG ID", "Withdraw an unused invite", "parley org uninvite acme ID"),
			func(ctx context.Context, c *client.Client, args []string) error {
				return c.WithdrawInvite(ctx, args[0], args[1])
			}),
	}
}

func (a *app) signupCodeCommands() []*cobra.Command {
	var page api.Page
	return []*cobra.Command{
		many(a, doc("invites", "List the unused sign-up codes", "parley users invites"), invitationsTable, &page,
			func(ctx context.Context, c *client.Client, _ []string) (api.List[api.Invitation], error) {
				return c.SignupCodes(ctx, page)
			}),
		a.action(doc("uninvite ID", "Withdraw an unused sign-up code", "parley users uninvite ID"),
			func(ctx context.Context, c *client.Client, args []string) error {
				return c.WithdrawSignupCode(ctx, args[0])
			}),
	}
}
