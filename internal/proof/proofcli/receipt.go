// Package proofcli owns the commands for receipts, the audit log, identities and envelopes.
package proofcli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/internal/proof/audit"
)

// ReceiptCommand returns `parley receipt`.
func ReceiptCommand(a *kit.App) *cobra.Command {
	return kit.Group("receipt", "Get or check the signed proof of a finished call", verifyReceiptCommand(a),
		kit.One(a, kit.Doc("get ID", "Print a call's receipt", "parley receipt get ID > receipt.json"), kit.Table[json.RawMessage]{}, kit.ByID((*client.Client).Receipt)),
		kit.One(a, kit.Doc("jwks", "Print the relay's public keys, to keep with your receipts", "parley receipt jwks > jwks.json"), kit.Table[json.RawMessage]{},
			func(ctx context.Context, c *client.Client, _ []string) (json.RawMessage, error) { return c.JWKS(ctx) }))
}

// checkedReceipt is what a valid receipt says, and which payloads were found to match it.
type checkedReceipt struct {
	Valid        bool       `json:"valid"`
	Relay        string     `json:"relay"`
	InvocationID string     `json:"invocation_id"`
	Caller       string     `json:"caller"`
	Target       string     `json:"target"`
	Capability   string     `json:"capability"`
	Status       api.Status `json:"status"`
	EndedAt      time.Time  `json:"ended_at"`
	Matches      []string   `json:"matches"`
}

var receiptTable = kit.NewTable("valid,signed by,call,from,to,capability,status,ended,matches", func(r checkedReceipt) []string {
	return []string{"yes", r.Relay, r.InvocationID, r.Caller, r.Target, r.Capability, string(r.Status), r.EndedAt.Format(time.RFC3339), strings.Join(r.Matches, " and ")}
})

func verifyReceiptCommand(a *kit.App) *cobra.Command {
	var jwks, input, output string
	cmd := kit.Local(kit.Doc("verify FILE", "Check a receipt, with no relay", "parley receipt verify receipt.json --jwks jwks.json --input input.json --output output.json").
		More("It exits with 0 only if the relay signed the receipt, its entries are in the sealed audit log,\nand each payload that you give is the call's own."),
		func(ctx context.Context, args []string) error {
			document, err := kit.TextArgument("the receipt", "@"+args[0])
			if err != nil {
				return err
			}
			keys, err := RelayKeys(ctx, a, jwks)
			if err != nil {
				return err
			}
			r, err := keys.Receipt(document)
			if err != nil {
				return err
			}
			checked := checkedReceipt{true, r.Relay, r.InvocationID, r.Caller.Agent, r.Target.Agent, r.Capability, r.Status, r.EndedAt, nil}
			for _, p := range []struct {
				name, path string
				check      func(api.Receipt, []byte) error
			}{{"input", input, audit.CheckInput}, {"output", output, audit.CheckOutput}} {
				if p.path == "" {
					continue
				}
				payload, err := kit.TextArgument("--"+p.name, "@"+strings.TrimPrefix(p.path, "@"))
				if err != nil {
					return err
				}
				if err := p.check(r, payload); err != nil {
					return fmt.Errorf("%s: %w", p.path, err)
				}
				checked.Matches = append(checked.Matches, p.name)
			}
			return receiptTable.PrintOne(a, checked)
		})
	JWKSFlag(cmd, &jwks)
	cmd.Flags().StringVar(&input, "input", "", "a JSON file that should be the call's input")
	cmd.Flags().StringVar(&output, "output", "", "a JSON file that should be the call's output")
	return cmd
}
