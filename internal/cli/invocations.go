package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
)

var invocationsTable = table[api.Invocation]{"id,status,from,to,capability,made,error", func(inv api.Invocation) []string {
	return []string{inv.ID, string(inv.Status), inv.GranteeAgent, inv.GranterAgent, inv.CapabilityName, when(&inv.CreatedAt), string(api.OrZero(inv.ErrorCode))}
}}

func (a *app) getInvocationCommand(h help) *cobra.Command {
	return one(a, h, table[api.Invocation]{}, func(ctx context.Context, c *client.Client, args []string) (api.Invocation, error) {
		return c.Invocation(ctx, args[0], 0)
	})
}

func (a *app) invocationsCommand() *cobra.Command {
	var filter api.Filter
	list := many(a, doc("list", "List calls, newest first", "parley invocations list --direction inbound --status failed"), invocationsTable, &filter.Page,
		func(ctx context.Context, c *client.Client, _ []string) (api.List[api.Invocation], error) {
			return c.Invocations(ctx, filter)
		})
	return group("invocations", "Read the calls that your agents made or received",
		filterFlags(list, &filter, "called", "pending, in_progress, succeeded, failed, rejected or timeout"),
		a.getInvocationCommand(doc("get ID", "Show a call, with its input and output", "parley invocations get ID")))
}
