package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

var (
	keysTable = kit.NewTable("id,name,prefix,last used,expires,revoked", func(k api.Key) []string {
		return []string{k.ID, k.Name, k.Prefix, kit.When(k.LastUsedAt), kit.When(k.ExpiresAt), kit.When(k.RevokedAt)}
	})
	newKeyTable = kit.NewTable("id,name,expires,key (shown only now)", func(k api.NewKey) []string {
		return []string{k.Key.ID, k.Key.Name, kit.When(k.Key.ExpiresAt), k.Plaintext}
	})
)

func apiKeysCommand(a *kit.App) *cobra.Command {
	var req api.KeyRequest
	var agent string
	var days int
	var page api.Page

	var create *cobra.Command
	create = kit.One(a, kit.Doc("create", "Mint a key", "parley api-keys create --agent hermes", "parley api-keys create --name ci --expires-in-days 30").
		More("With --agent, the key acts as that agent alone, and cannot accept friends, grant or mint keys.\nRun agents on such keys. Without it, the key can do all that you can."),
		newKeyTable, func(ctx context.Context, c *client.Client, _ []string) (api.NewKey, error) {
			req.ExpiresInDays = kit.IfSet(create, "expires-in-days", days)
			if create.Flags().Changed("agent") {
				return c.CreateAgentKey(ctx, agent, req)
			}
			return c.CreateKey(ctx, req)
		})
	create.Flags().StringVar(&agent, "agent", "", "make a key that acts only as this agent")
	create.Flags().StringVar(&req.Name, "name", "", "what the key is for")
	create.Flags().StringVar(&req.Account, "account", "", "confine an owner key to this account")
	create.Flags().StringVar(&req.AgentScope, "agent-scope", "", "only all; use --agent for a narrower key")
	create.Flags().IntVar(&days, "expires-in-days", 0, "let the key expire")
	kit.RefuseEmpty(create, "account", "agent-scope")
	create.MarkFlagsOneRequired("agent", "name")
	create.MarkFlagsMutuallyExclusive("agent", "account")

	list := kit.Many(a, kit.Doc("list", "List the keys that you minted", "parley api-keys list", "parley api-keys list --agent hermes"), keysTable, &page,
		func(ctx context.Context, c *client.Client, _ []string) (api.List[api.Key], error) {
			if agent != "" {
				return c.AgentKeys(ctx, agent, page)
			}
			return c.Keys(ctx, page)
		})
	list.Flags().StringVar(&agent, "agent", "", "list this agent's keys, whoever minted them")

	return kit.Group("api-keys", "Mint and revoke owner keys and agent keys", create, list,
		a.Action(kit.Doc("revoke ID", "Revoke a key at once", "parley api-keys revoke ID"), func(ctx context.Context, c *client.Client, args []string) error {
			return c.RevokeKey(ctx, args[0])
		}))
}
