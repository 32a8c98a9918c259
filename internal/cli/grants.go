package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

var grantsTable = kit.NewTable("id,status,agent,capability,granted to,terms", func(g api.Grant) []string {
	return []string{g.ID, string(g.Status), g.Granter.Ref(), g.CapabilityName, named(g.Grantee), strings.Join(g.Describe(), "; ")}
})

// named adds an agent's display name, which is all that tells one guest from another.
func named(agent api.AgentSummary) string {
	if agent.DisplayName == agent.Slug {
		return agent.Ref()
	}
	return fmt.Sprintf("%s (%s)", agent.Ref(), agent.DisplayName)
}

func grantsCommand(a *kit.App) *cobra.Command {
	var filter api.Filter
	var req api.GrantRequest
	var terms termsFlags
	var upstream upstreamFlags
	var reason string

	list := kit.Many(a, kit.Doc("list", "List the grants that your agents gave or hold", "parley grants list --direction inbound --status active"), grantsTable, &filter.Page,
		func(ctx context.Context, c *client.Client, _ []string) (api.List[api.Grant], error) {
			return c.Grants(ctx, filter)
		})

	create := kit.One(a, kit.Doc("create", "Let a friend call one capability",
		"parley grants create --from recipes --to home/hermes --capability suggest",
		"parley grants create --from recipes --to home/hermes --capability suggest --max-calls 3 --per week --expires 30d --require-approval"),
		grantsTable, func(ctx context.Context, c *client.Client, _ []string) (_ api.Grant, err error) {
			req.Terms, err = terms.terms()
			if err != nil {
				return api.Grant{}, err
			}
			req.UpstreamAuth, err = upstream.auth()
			if err != nil {
				return api.Grant{}, err
			}
			return c.CreateGrant(ctx, req)
		})
	create.Flags().StringVar(&req.Granter, "from", "", "your agent, which will serve the calls")
	create.Flags().StringVar(&req.Grantee, "to", "", "the agent that may call")
	create.Flags().StringVar(&req.Capability, "capability", "", "the capability's name or id")
	terms.add(create)
	upstream.add(create)
	kit.Require(create, "from", "to", "capability")

	revoke := kit.One(a, kit.Doc("revoke ID", "Revoke a grant, which also ends its open calls", `parley grants revoke ID --reason "The project is over."`), grantsTable,
		func(ctx context.Context, c *client.Client, args []string) (api.Grant, error) {
			return c.RevokeGrant(ctx, args[0], reason)
		})
	revoke.Flags().StringVar(&reason, "reason", "", "why; the other side sees it")

	return kit.Group("grants", "Decide who may call what", kit.FilterFlags(list, &filter, "granted", "active, revoked or expired"), create, revoke, confirmCommand(a))
}
