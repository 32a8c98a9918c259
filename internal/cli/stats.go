package cli

import (
	"context"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

var talliesTable = kit.NewTable("from,calls,succeeded,failed,open,median,p95", func(t api.Tally) []string {
	calls := strconv.Itoa(t.Calls)
	if t.Partial {
		calls += "+"
	}
	latency := func(ms *int64) string {
		if ms == nil {
			return ""
		}
		return (time.Duration(*ms) * time.Millisecond).String()
	}
	return []string{
		t.Start.Local().Format("Jan 2 15:04"), calls, strconv.Itoa(t.Succeeded), strconv.Itoa(t.Failed), strconv.Itoa(t.Open),
		latency(t.MedianMS), latency(t.P95MS),
	}
})

func statsCommand(a *kit.App) *cobra.Command {
	var q api.StatsQuery
	cmd := a.Action(kit.Doc("stats", "Count your agents' calls, failures and latency over time", "parley stats", "parley stats --period week --direction inbound"),
		func(ctx context.Context, c *client.Client, _ []string) error {
			stats, err := c.Stats(ctx, q)
			if err != nil {
				return err
			}
			return talliesTable.Print(a, stats, stats.Buckets)
		})
	cmd.Flags().StringVar((*string)(&q.Period), "period", "day", "the last hour, day, week or month")
	cmd.Flags().StringVar((*string)(&q.Direction), "direction", "", "outbound (you called) or inbound")
	cmd.Flags().StringVar(&q.Agent, "agent", "", "only this agent of yours")
	return cmd
}
