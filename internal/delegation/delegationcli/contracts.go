package delegationcli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

var (
	contractsTable = kit.NewTable("id,status,from,to,purpose", func(c api.Contract) []string {
		return []string{c.ID, string(c.Status), c.Proposer.Ref(), c.Target.Ref(), c.Purpose}
	})
	reputationTable = kit.NewTable("seq,outcome,call,reported", func(e api.ReputationEntry) []string {
		return []string{strconv.Itoa(e.Seq), string(e.Outcome), e.CommitmentID, kit.When(&e.At)}
	})
)

// printContract shows a person all that they would be approving.
func printContract(a *kit.App, c api.Contract, err error) error {
	if err != nil {
		return err
	}
	if a.WantsJSON() {
		return kit.PrintJSON(c)
	}
	rows := []api.Difference{{Topic: "Approved", Proposer: kit.When(c.Proposer.ApprovedAt), Target: kit.When(c.Target.ApprovedAt)}}
	fmt.Println(kit.Printable(fmt.Sprintf("Contract %s is %s. Its purpose: %s", c.ID, c.Status, c.Purpose)))
	fmt.Println()
	for _, term := range c.Terms {
		fmt.Println(" ", kit.Printable(term))
	}
	fmt.Println()
	differences := kit.NewTable("where they differ,"+c.Proposer.Ref()+","+c.Target.Ref(), func(d api.Difference) []string {
		return []string{d.Topic, d.Proposer, d.Target}
	})
	if c.AwaitsMe() {
		defer kit.Say("To agree to it: parley contracts approve %s --hash %s", c.ID, c.Hash)
	}
	return differences.Print(a, c, append(c.Differences, rows...))
}

// ContractsCommand returns `parley contracts`.
func ContractsCommand(a *kit.App) *cobra.Command {
	var filter api.Filter
	var hash string
	var report api.OutcomeReport
	list := kit.Many(a, kit.Doc("list", "List your agents' contracts", "parley contracts list --status proposed"), contractsTable, &filter.Page,
		func(ctx context.Context, c *client.Client, _ []string) (api.List[api.Contract], error) {
			return c.Contracts(ctx, filter)
		})
	approve := a.Action(kit.Doc("approve ID", "Agree to a contract that you have read", "parley contracts approve ID --hash HASH"),
		func(ctx context.Context, c *client.Client, args []string) error {
			contract, err := c.ApproveContract(ctx, args[0], hash)
			return printContract(a, contract, err)
		})
	approve.Flags().StringVar(&hash, "hash", "", "the hash that the show command gives")
	kit.Require(approve, "hash")
	outcome := kit.One(a, kit.Doc("report ID CALL OUTCOME", "Say whether a commitment was kept, broken, cancelled or is disputed", "parley contracts report ID CALL kept"), reputationTable,
		func(ctx context.Context, c *client.Client, args []string) (api.ReputationEntry, error) {
			report.CommitmentID, report.Outcome = args[1], api.Outcome(args[2])
			return c.ReportOutcome(ctx, args[0], report)
		})
	outcome.Flags().StringVar(&report.By, "agent", "", "your agent that reports, if you own both")

	return kit.Group("contracts", "Agree on what two assistants may settle between them",
		proposeContractCommand(a), kit.FilterFlags(list, &filter, "proposed", "proposed, active, rejected, revoked or expired"), approve, outcome,
		a.Action(kit.Doc("show ID", "Show a contract, and where the two manifests differ", "parley contracts show ID"),
			func(ctx context.Context, c *client.Client, args []string) error {
				contract, err := c.Contract(ctx, args[0])
				return printContract(a, contract, err)
			}),
		kit.One(a, kit.Doc("end ID", "Reject a proposed contract, or revoke an active one", "parley contracts end ID"), contractsTable, kit.ByID((*client.Client).EndContract)),
		kit.Many(a, kit.Doc("log ID", "List the signed log of kept and broken commitments", "parley contracts log ID"), reputationTable, &filter.Page,
			func(ctx context.Context, c *client.Client, args []string) (api.List[api.ReputationEntry], error) {
				return c.Reputation(ctx, args[0], filter.Page)
			}))
}

func proposeContractCommand(a *kit.App) *cobra.Command {
	var req api.ContractRequest
	var constraints, expires string
	cmd := a.Action(kit.Doc("propose", "Propose a contract to a friend",
		`parley contracts propose --from assistant --to bob/assistant --purpose "Find meeting times" --scopes calendar:rw --constraints '{"max_meeting_minutes":120}'`),
		func(ctx context.Context, c *client.Client, _ []string) (err error) {
			if err := kit.DecodeArgument("--constraints", constraints, &req.Constraints); err != nil {
				return err
			}
			req.ExpiresAt, err = kit.ParseExpiry(expires)
			if err != nil {
				return err
			}
			contract, err := c.ProposeContract(ctx, req)
			return printContract(a, contract, err)
		})
	flags := cmd.Flags()
	flags.StringVar(&req.Proposer, "from", "", "your agent; implied by an agent key")
	flags.StringVar(&req.Target, "to", "", "the other agent")
	flags.StringVar(&req.Purpose, "purpose", "", "what the two will work on")
	flags.StringSliceVar(&req.Scopes, "scopes", nil, "what they may commit to, such as calendar:rw")
	flags.StringVar(&constraints, "constraints", "", "hours, channels, max_meeting_minutes and cancel_notice_minutes, as JSON or @file")
	flags.StringSliceVar(&req.Profiles, "profiles", nil, "message formats, by preference")
	flags.StringVar(&expires, "expires", "", "when it ends: after 90d, as the day 2030-03-01 begins, or at an RFC 3339 time")
	kit.Require(cmd, "to", "purpose", "scopes")
	kit.RefuseEmpty(cmd, "constraints", "expires")
	return cmd
}
