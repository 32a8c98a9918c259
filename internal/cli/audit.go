package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
)

var auditTable = table[api.AuditEvent]{"time,action,summary", func(e api.AuditEvent) []string {
	return []string{e.CreatedAt.Local().Format(time.DateTime), e.Action, e.Summary}
}}

func (a *app) auditCommand() *cobra.Command {
	var filter api.AuditFilter
	cmd := a.action(doc("audit", "Show the audit trail of your accounts, newest first", "parley audit", "parley audit --action grant.revoke"),
		func(ctx context.Context, c *client.Client, _ []string) error {
			page, err := c.Audit(ctx, filter)
			if err != nil {
				return err
			}
			defer sayMore(page.NextCursor)
			return auditTable.print(a, page, page.Events)
		})
	cmd.Flags().StringVar(&filter.ResourceType, "resource-type", "", "only this kind of thing, such as grant or invocation")
	cmd.Flags().StringVar(&filter.Action, "action", "", "only this action, such as grant.revoke")
	pageFlags(cmd, &filter.Page)
	cmd.AddCommand(a.verifyAuditCommand(), a.exportAuditCommand())
	return cmd
}
