package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

var approvalsTable = kit.NewTable("id,status,from,to,capability,input,draft result", func(ap api.Approval) []string {
	var draft string
	if ap.Kind == api.DraftResult {
		draft = string(ap.Output)
	}
	if ap.Error != nil {
		draft += ", failing with: " + *ap.Error
	}
	return []string{ap.ID, string(ap.Status), named(ap.Caller), ap.Target.Ref(), ap.CapabilityName, string(ap.Input), draft}
})

func approvalsCommand(a *kit.App) *cobra.Command {
	var filter api.Filter
	var reason string
	list := kit.Many(a, kit.Doc("list", "List the held calls and draft results that wait for you", "parley approvals list"), approvalsTable, &filter.Page,
		func(ctx context.Context, c *client.Client, _ []string) (api.List[api.Approval], error) {
			return c.Approvals(ctx, filter)
		})
	list.Flags().StringVar(&filter.Status, "status", "", "pending (the default), approved, denied or lapsed")
	deny := kit.One(a, kit.Doc("deny ID", "Refuse, which ends the call", `parley approvals deny ID --reason "I am away that day."`), approvalsTable,
		func(ctx context.Context, c *client.Client, args []string) (api.Approval, error) {
			return c.Deny(ctx, args[0], reason)
		})
	deny.Flags().StringVar(&reason, "reason", "", "why; the caller sees it")

	return kit.Group("approvals", "Decide on held calls and draft results", list, deny,
		kit.One(a, kit.Doc("get ID", "Show all that an approval would let through", "parley approvals get ID"), approvalsTable, kit.ByID((*client.Client).Approval)),
		kit.One(a, kit.Doc("approve ID", "Let a held call or a draft result through", "parley approvals approve ID"), approvalsTable, kit.ByID((*client.Client).Approve)))
}
