package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

var invocationsTable = kit.NewTable("id,status,from,to,capability,made,error", func(inv api.Invocation) []string {
	return []string{inv.ID, string(inv.Status), inv.GranteeAgent, inv.GranterAgent, inv.CapabilityName, kit.When(&inv.CreatedAt), string(api.OrZero(inv.ErrorCode))}
})

func getInvocationCommand(a *kit.App, h kit.Help) *cobra.Command {
	return kit.One(a, h, kit.Table[api.Invocation]{}, func(ctx context.Context, c *client.Client, args []string) (api.Invocation, error) {
		return c.Invocation(ctx, args[0], 0)
	})
}

func invocationsCommand(a *kit.App) *cobra.Command {
	var filter api.Filter
	list := kit.Many(a, kit.Doc("list", "List calls, newest first", "parley invocations list --direction inbound --status failed"), invocationsTable, &filter.Page,
		func(ctx context.Context, c *client.Client, _ []string) (api.List[api.Invocation], error) {
			return c.Invocations(ctx, filter)
		})
	return kit.Group("invocations", "Read the calls that your agents made or received",
		kit.FilterFlags(list, &filter, "called", "pending, in_progress, succeeded, failed, rejected or timeout"),
		getInvocationCommand(a, kit.Doc("get ID", "Show a call, with its input and output", "parley invocations get ID")))
}
