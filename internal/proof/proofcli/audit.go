package proofcli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

var auditTable = kit.NewTable("time,action,summary", func(e api.AuditEvent) []string {
	return []string{e.CreatedAt.Local().Format(time.DateTime), e.Action, e.Summary}
})

func AuditCommand(a *kit.App) *cobra.Command {
	var filter api.AuditFilter
	cmd := a.Action(kit.Doc("audit", "Show the audit trail of your accounts, newest first", "parley audit", "parley audit --action grant.revoke"),
		func(ctx context.Context, c *client.Client, _ []string) error {
			page, err := c.Audit(ctx, filter)
			if err != nil {
				return err
			}
			defer kit.SayMore(page.NextCursor)
			return auditTable.Print(a, page, page.Events)
		})
	cmd.Flags().StringVar(&filter.ResourceType, "resource-type", "", "only this kind of thing, such as grant or invocation")
	cmd.Flags().StringVar(&filter.Action, "action", "", "only this action, such as grant.revoke")
	kit.PageFlags(cmd, &filter.Page)
	cmd.AddCommand(verifyAuditCommand(a), exportAuditCommand(a))
	return cmd
}
