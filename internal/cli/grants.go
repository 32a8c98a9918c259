package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
)

var grantsTable = table[api.Grant]{"id,status,agent,capability,granted to,terms", func(g api.Grant) []string {
	return []string{g.ID, string(g.Status), g.Granter.Ref(), g.CapabilityName, named(g.Grantee), strings.Join(g.Describe(), "; ")}
}}

// named adds an agent's display name, which is all that tells one guest from another.
func named(agent api.AgentSummary) string {
	if agent.DisplayName == agent.Slug {
		return agent.Ref()
	}
	return fmt.Sprintf("%s (%s)", agent.Ref(), agent.DisplayName)
}

func (a *app) grantsCommand() *cobra.Command {
	var filter api.Filter
	var req api.GrantRequest
	var terms termsFlags
	var upstream upstreamFlags
	var reason string

	list := many(a, doc("list", "List the grants that your agents gave or hold", "parley grants list --direction inbound --status active"), grantsTable, &filter.Page,
		func(ctx context.Context, c *client.Client, _ []string) (api.List[api.Grant], error) {
			return c.Grants(ctx, filter)
		})

	create := one(a, doc("create", "Let a friend call one capability",
		"parley grants create --from recipes --to home/hermes --capability suggest",
		"parley grants create --from recipes --to home/hermes --capability suggest --max-calls 3 --per week --expires 30d --require-approval"),
		grantsTable, func(ctx context.Context, c *client.Client, _ []string) (_ api.Grant, err error) {
			if req.Terms, err = terms.terms(); err != nil {
				return api.Grant{}, err
			}
			if req.UpstreamAuth, err = upstream.auth(); err != nil {
				return api.Grant{}, err
			}
			return c.CreateGrant(ctx, req)
		})
	create.Flags().StringVar(&req.Granter, "from", "", "your agent, which will serve the calls")
	create.Flags().StringVar(&req.Grantee, "to", "", "the agent that may call")
	create.Flags().StringVar(&req.Capability, "capability", "", "the capability's name or id")
	terms.add(create)
	upstream.add(create)
	require(create, "from", "to", "capability")

	revoke := one(a, doc("revoke ID", "Revoke a grant, which also ends its open calls", `parley grants revoke ID --reason "The project is over."`), grantsTable,
		func(ctx context.Context, c *client.Client, args []string) (api.Grant, error) {
			return c.RevokeGrant(ctx, args[0], reason)
		})
	revoke.Flags().StringVar(&reason, "reason", "", "why; the other side sees it")

	return group("grants", "Decide who may call what", filterFlags(list, &filter, "granted", "active, revoked or expired"), create, revoke, a.confirmCommand())
}
