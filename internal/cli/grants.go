package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
)

var grantsTable = table[api.Grant]{"id,status,from,capability,to,expires", func(g api.Grant) []string {
	return []string{g.ID, string(g.Status), g.Granter.Ref(), g.CapabilityName, g.Grantee.Ref(), when(g.ExpiresAt)}
}}

func (a *app) grantsCommand() *cobra.Command {
	var filter api.Filter
	var req api.GrantRequest
	var expires, reason string

	list := many(a, doc("list", "List the grants that your agents gave or hold", "parley grants list --direction inbound --status active"), grantsTable, &filter.Page,
		func(ctx context.Context, c *client.Client, _ []string) (api.List[api.Grant], error) {
			return c.Grants(ctx, filter)
		})

	create := one(a, doc("create", "Let a friend call one capability",
		"parley grants create --from recipes --to home/hermes --capability suggest",
		"parley grants create --from recipes --to home/hermes --capability suggest --expires 30d"),
		grantsTable, func(ctx context.Context, c *client.Client, _ []string) (_ api.Grant, err error) {
			if req.ExpiresAt, err = parseExpiry(expires); err != nil {
				return api.Grant{}, err
			}
			return c.CreateGrant(ctx, req)
		})
	create.Flags().StringVar(&req.Granter, "from", "", "your agent, which will serve the calls")
	create.Flags().StringVar(&req.Grantee, "to", "", "the agent that may call")
	create.Flags().StringVar(&req.Capability, "capability", "", "the capability's name or id")
	create.Flags().StringVar(&req.Purpose, "purpose", "", "why you grant it")
	create.Flags().StringVar(&expires, "expires", "", "when it ends: after 30d, at the start of the day 2030-03-01, or at an RFC 3339 time")
	require(create, "from", "to", "capability")

	revoke := one(a, doc("revoke ID", "Revoke a grant, which also ends its open calls", `parley grants revoke ID --reason "The project is over."`), grantsTable,
		func(ctx context.Context, c *client.Client, args []string) (api.Grant, error) {
			return c.RevokeGrant(ctx, args[0], reason)
		})
	revoke.Flags().StringVar(&reason, "reason", "", "why; the other side sees it")

	return group("grants", "Decide who may call what", filterFlags(list, &filter, "granted", "active, revoked or expired"), create, revoke)
}

// parseExpiry returns the zero time for "".
func parseExpiry(text string) (time.Time, error) {
	var life span
	if text == "" {
		return time.Time{}, nil
	}
	if life.Set(text) == nil {
		return time.Now().Add(time.Duration(life)), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return at, nil
		}
	}
	return time.Time{}, errors.New("--expires takes a length such as 30d, a day such as 2030-03-01, or a time such as 2030-03-01T09:00:00Z")
}
