package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

var connectionsTable = kit.NewTable("id,name,origin,acts as,reach,last used,connected", func(c api.Connection) []string {
	actsAs := c.ApprovedBy
	if c.Agent != nil {
		actsAs = c.Agent.Ref()
	}
	return []string{c.ID, c.Name, c.Origin, actsAs, string(c.Reach), kit.When(c.LastUsedAt), kit.When(&c.CreatedAt)}
})

func connectionsCommand(a *kit.App) *cobra.Command {
	var page api.Page
	var choice api.SignInChoice
	paired := kit.NewTable("status,account,agent", func(p api.Paired) []string { return []string{p.Status, p.AccountSlug, p.AgentSlug} })
	approve := kit.One(a, kit.Doc("approve CODE", "Pair the device that shows a code",
		"parley connections approve BCDF-GHJK --agent hermes", "parley connections approve BCDF-GHJK --new-agent kitchen-pi").
		More("Approve only a code that you read from a device of your own."),
		paired, func(ctx context.Context, c *client.Client, args []string) (api.Paired, error) {
			if choice.Agent == "" && choice.Slug == "" && !choice.Manage {
				return api.Paired{}, errors.New("say whom the device acts as, with --agent or --new-agent")
			}
			return c.ApprovePairing(ctx, api.PairingDecision{UserCode: args[0], SignInChoice: choice})
		})
	approve.Flags().StringVar(&choice.Agent, "agent", "", "the agent that the device acts as")
	approve.Flags().StringVar(&choice.Slug, "new-agent", "", "make a pull agent with this slug for it")
	approve.Flags().StringVar(&choice.Account, "account", "", "the new agent's account")
	approve.Flags().BoolVar(&choice.Manage, "manage", false, "give it an owner credential, as parley login asks for")
	approve.MarkFlagsMutuallyExclusive("agent", "new-agent")

	return kit.Group("connections", "See and sign out the MCP hosts and machines that are signed in",
		kit.Many(a, kit.Doc("list", "List what is signed in as you or as your agents", "parley connections list"), connectionsTable, &page,
			func(ctx context.Context, c *client.Client, _ []string) (api.List[api.Connection], error) {
				return c.Connections(ctx, page)
			}),
		a.Action(kit.Doc("revoke ID", "Sign a connection out at once", "parley connections revoke ID"), func(ctx context.Context, c *client.Client, args []string) error {
			return c.RevokeConnection(ctx, args[0])
		}),
		approve,
		a.Action(kit.Doc("deny CODE", "Turn away the device that shows a code", "parley connections deny BCDF-GHJK"), func(ctx context.Context, c *client.Client, args []string) error {
			return c.DenyPairing(ctx, args[0])
		}))
}
