package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
)

var noticesTable = table[api.Notice]{"kind,about,when", func(n api.Notice) []string {
	return []string{string(n.Kind), n.ResourceID, when(&n.CreatedAt)}
}}

func (a *app) noticesCommand() *cobra.Command {
	var q api.NoticeQuery
	var wait time.Duration
	cmd := a.action(doc("notices", "Collect an agent's notices, each of which is shown once", "parley notices --agent hermes --wait 20"),
		func(ctx context.Context, c *client.Client, _ []string) error {
			q.WaitSecs = wholeSeconds(wait)
			notices, err := c.Notices(ctx, q)
			if err != nil {
				return err
			}
			return noticesTable.print(a, notices, notices)
		})
	cmd.Flags().StringVar(&q.Agent, "agent", "", "your agent; implied by an agent key")
	cmd.Flags().IntVar(&q.Limit, "limit", 0, "collect at most this many, instead of 25")
	spanFlag(cmd, &wait, "wait", 0, "if there are none, wait this long for one, up to 25s")
	return cmd
}
