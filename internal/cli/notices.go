package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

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
