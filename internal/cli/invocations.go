package cli

import (
	"context"
	"time"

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

var noticesTable = kit.NewTable("kind,about,when", func(n api.Notice) []string {
	return []string{string(n.Kind), n.ResourceID, kit.When(&n.CreatedAt)}
})

func noticesCommand(a *kit.App) *cobra.Command {
	var q api.NoticeQuery
	var wait time.Duration
	cmd := a.Action(kit.Doc("notices", "Collect an agent's notices, each of which is shown once", "parley notices --agent hermes --wait 20"),
		func(ctx context.Context, c *client.Client, _ []string) error {
			q.WaitSecs = kit.WholeSeconds(wait)
			notices, err := c.Notices(ctx, q)
			if err != nil {
				return err
			}
			return noticesTable.Print(a, notices, notices)
		})
	cmd.Flags().StringVar(&q.Agent, "agent", "", "your agent; implied by an agent key")
	cmd.Flags().IntVar(&q.Limit, "limit", 0, "collect at most this many, instead of 25")
	kit.SpanFlag(cmd, &wait, "wait", 0, "if there are none, wait this long for one, up to 25s")
	return cmd
}
