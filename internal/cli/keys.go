package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
)

var (
	keysTable = table[api.Key]{"id,name,prefix,last used,expires,revoked", func(k api.Key) []string {
		return []string{k.ID, k.Name, k.Prefix, when(k.LastUsedAt), when(k.ExpiresAt), when(k.RevokedAt)}
	}}
	newKeyTable = table[api.NewKey]{"id,name,expires,key (shown only now)", func(k api.NewKey) []string {
		return []string{k.Key.ID, k.Key.Name, when(k.Key.ExpiresAt), k.Plaintext}
	}}
)

func (a *app) apiKeysCommand() *cobra.Command {
	var req api.KeyRequest
	var agent string
	var days int
	var page api.Page

	var create *cobra.Command
	create = one(a, doc("create", "Mint a key", "parley api-keys create --agent hermes", "parley api-keys create --name ci --expires-in-days 30").
		more("With --agent, the key acts as that agent alone, and cannot accept friends, grant or mint keys.\nRun agents on such keys. Without it, the key can do all that you can."),
		newKeyTable, func(ctx context.Context, c *client.Client, _ []string) (api.NewKey, error) {
			req.ExpiresInDays = ifSet(create, "expires-in-days", days)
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
	refuseEmpty(create, "account", "agent-scope")
	create.MarkFlagsOneRequired("agent", "name")
	create.MarkFlagsMutuallyExclusive("agent", "account")

	list := many(a, doc("list", "List the keys that you minted", "parley api-keys list", "parley api-keys list --agent hermes"), keysTable, &page,
		func(ctx context.Context, c *client.Client, _ []string) (api.List[api.Key], error) {
			if agent != "" {
				return c.AgentKeys(ctx, agent, page)
			}
			return c.Keys(ctx, page)
		})
	list.Flags().StringVar(&agent, "agent", "", "list this agent's keys, whoever minted them")

	return group("api-keys", "Mint and revoke owner keys and agent keys", create, list,
		a.action(doc("revoke ID", "Revoke a key at once", "parley api-keys revoke ID"), func(ctx context.Context, c *client.Client, args []string) error {
			return c.RevokeKey(ctx, args[0])
		}))
}
