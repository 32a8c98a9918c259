package proofcli

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/proof/audit"
)

func exportAuditCommand(a *kit.App) *cobra.Command {
	var req api.ExportRequest
	cmd := a.Action(kit.Doc("export", "Print your accounts' audit entries with their proofs", "parley audit export > audit.jsonl").
		More("Each line is a signed page of up to 1,000 entries. `parley audit verify FILE` checks them with no relay."),
		func(ctx context.Context, c *client.Client, _ []string) error {
			for {
				raw, err := c.ExportAudit(ctx, req)
				var page api.AuditExport
				err = cmp.Or(err, wire.Unmarshal(raw, &page))
				if err != nil {
					return err
				}
				if _, err := fmt.Printf("%s\n", kit.EscapeForTerminal(raw)); err != nil || page.NextCursor == "" {
					return err
				}
				req.Cursor = page.NextCursor
			}
		})
	cmd.Flags().StringVar(&req.Account, "account", "", "only this account; by default, all of yours")
	return cmd
}

// auditReport is what `audit verify` has proved.
type auditReport struct {
	Valid        bool   `json:"valid"`
	Relay        string `json:"relay"`
	Size         int64  `json:"size"`
	Root         []byte `json:"root"`
	PreviousSize *int64 `json:"previous_size"` // null if there was no earlier checkpoint
	OwnEntries   *int   `json:"own_entries,omitzero"`
	AllEntries   bool   `json:"all_entries_checked,omitzero"`
}

var auditReportTable = kit.NewTable("relay,entries,grown from,your entries,every entry", func(r auditReport) []string {
	row := []string{r.Relay, fmt.Sprint(r.Size), "", "", ""}
	if r.PreviousSize != nil {
		row[2] = fmt.Sprint(*r.PreviousSize)
	}
	if r.OwnEntries != nil {
		row[3] = fmt.Sprint(*r.OwnEntries, ", all as they were sealed")
	}
	if r.AllEntries {
		row[4] = "is as it was sealed"
	}
	return row
})

func verifyAuditCommand(a *kit.App) *cobra.Command {
	var jwks string
	var monitor auditMonitor
	cmd := kit.Local(kit.Doc("verify [FILE]", "Prove that the audit log has only grown, or check an export", "parley audit verify", "parley audit verify audit.jsonl --jwks jwks.json").
		More("With no FILE it proves that the relay's log continues the checkpoint that it saw last time,\n"+
			"and remembers the new one. Signed in as an owner, it also checks your own entries; as an\nadmin, it has the relay check all of them."),
		func(ctx context.Context, args []string) (err error) {
			export := args[0]
			if export != "" && (monitor.sincePath != "" || monitor.statePath != "" || monitor.quick) {
				return kit.BadArgument("--since, --state and --quick check a running relay, and do not go with FILE")
			}
			monitor.keys, err = RelayKeys(ctx, a, jwks)
			if err != nil {
				return err
			}
			var report auditReport
			if export != "" {
				report, err = verifyExport(monitor.keys, export)
			} else if monitor.client, err = a.Client(); err == nil {
				report, err = monitor.run(ctx)
			}
			if err != nil {
				return err
			}
			report.Valid = true
			return auditReportTable.PrintOne(a, report)
		})
	JWKSFlag(cmd, &jwks)
	cmd.Flags().StringVar(&monitor.statePath, "state", "", "remember the checkpoint in this file, instead of beside the saved logins")
	cmd.Flags().StringVar(&monitor.sincePath, "since", "", "also prove growth since the checkpoint in this file, such as a partner's receipt")
	cmd.Flags().BoolVar(&monitor.quick, "quick", false, "check only the checkpoint, and no entries")
	return cmd
}

func verifyExport(keys audit.Keys, path string) (report auditReport, err error) {
	file := os.Stdin
	if path != "-" {
		file, err = os.Open(path)
		if err != nil {
			return report, err
		}
		defer file.Close() //nolint:errcheck // it is only read
	}
	checker := audit.ExportChecker{Keys: keys}
	for pages := jsontext.NewDecoder(transform.NewReader(file, unicode.BOMOverride(transform.Nop))); ; {
		document, err := pages.ReadValue()
		if errors.Is(err, io.EOF) && checker.Done() {
			return report, nil
		} else if err != nil {
			return report, fmt.Errorf("the export is damaged or cut short: %w", err)
		}
		_, checkpoint, err := checker.Next(document)
		if err != nil {
			return report, err
		}
		report = auditReport{Relay: checkpoint.Relay, Size: checkpoint.Size, Root: checkpoint.Root, OwnEntries: &checker.Entries}
	}
}

var auditTable = kit.NewTable("time,action,summary", func(e api.AuditEvent) []string {
	return []string{e.CreatedAt.Local().Format(time.DateTime), e.Action, e.Summary}
})

// AuditCommand returns `parley audit`.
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
