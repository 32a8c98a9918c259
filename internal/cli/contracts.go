package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
)

var (
	contractsTable = table[api.Contract]{"id,status,from,to,purpose", func(c api.Contract) []string {
		return []string{c.ID, string(c.Status), c.Proposer.Ref(), c.Target.Ref(), c.Purpose}
	}}
	reputationTable = table[api.ReputationEntry]{"seq,outcome,call,reported", func(e api.ReputationEntry) []string {
		return []string{strconv.Itoa(e.Seq), string(e.Outcome), e.CommitmentID, when(&e.At)}
	}}
)

// printContract shows a person all that they would be approving.
func (a *app) printContract(c api.Contract, err error) error {
	if err != nil {
		return err
	}
	if a.wantsJSON() {
		return printJSON(c)
	}
	rows := []api.Difference{{Topic: "Approved", Proposer: when(c.Proposer.ApprovedAt), Target: when(c.Target.ApprovedAt)}}
	fmt.Println(printable(fmt.Sprintf("Contract %s is %s. Its purpose: %s", c.ID, c.Status, c.Purpose)))
	fmt.Println()
	for _, term := range c.Terms {
		fmt.Println(" ", printable(term))
	}
	fmt.Println()
	differences := table[api.Difference]{"where they differ," + c.Proposer.Ref() + "," + c.Target.Ref(), func(d api.Difference) []string {
		return []string{d.Topic, d.Proposer, d.Target}
	}}
	if c.AwaitsMe() {
		defer say("To agree to it: parley contracts approve %s --hash %s", c.ID, c.Hash)
	}
	return differences.print(a, c, append(c.Differences, rows...))
}

func (a *app) contractsCommand() *cobra.Command {
	var filter api.Filter
	var hash string
	var report api.OutcomeReport
	list := many(a, doc("list", "List your agents' contracts", "parley contracts list --status proposed"), contractsTable, &filter.Page,
		func(ctx context.Context, c *client.Client, _ []string) (api.List[api.Contract], error) {
			return c.Contracts(ctx, filter)
		})
	approve := a.action(doc("approve ID", "Agree to a contract that you have read", "parley contracts approve ID --hash HASH"),
		func(ctx context.Context, c *client.Client, args []string) error {
			return a.printContract(c.ApproveContract(ctx, args[0], hash))
		})
	approve.Flags().StringVar(&hash, "hash", "", "the hash that the show command gives")
	require(approve, "hash")
	outcome := one(a, doc("report ID CALL OUTCOME", "Say whether a commitment was kept, broken, cancelled or is disputed", "parley contracts report ID CALL kept"), reputationTable,
		func(ctx context.Context, c *client.Client, args []string) (api.ReputationEntry, error) {
			report.CommitmentID, report.Outcome = args[1], api.Outcome(args[2])
			return c.ReportOutcome(ctx, args[0], report)
		})
	outcome.Flags().StringVar(&report.By, "agent", "", "your agent that reports, if you own both")

	return group("contracts", "Agree on what two assistants may settle between them",
		a.proposeContractCommand(), filterFlags(list, &filter, "proposed", "proposed, active, rejected, revoked or expired"), approve, outcome,
		a.action(doc("show ID", "Show a contract, and where the two manifests differ", "parley contracts show ID"),
			func(ctx context.Context, c *client.Client, args []string) error {
				return a.printContract(c.Contract(ctx, args[0]))
			}),
		one(a, doc("end ID", "Reject a proposed contract, or revoke an active one", "parley contracts end ID"), contractsTable,
			func(ctx context.Context, c *client.Client, args []string) (api.Contract, error) {
				return c.EndContract(ctx, args[0])
			}),
		many(a, doc("log ID", "List the signed log of kept and broken commitments", "parley contracts log ID"), reputationTable, &filter.Page,
			func(ctx context.Context, c *client.Client, args []string) (api.List[api.ReputationEntry], error) {
				return c.Reputation(ctx, args[0], filter.Page)
			}))
}

func (a *app) proposeContractCommand() *cobra.Command {
	var req api.ContractRequest
	var constraints, expires string
	cmd := a.action(doc("propose", "Propose a contract to a friend",
		`parley contracts propose --from assistant --to bob/assistant --purpose "Find meeting times" --scopes calendar:rw --constraints '{"max_meeting_minutes":120}'`),
		func(ctx context.Context, c *client.Client, _ []string) (err error) {
			if err := decodeArgument("--constraints", constraints, &req.Constraints); err != nil {
				return err
			}
			if req.ExpiresAt, err = parseExpiry(expires); err != nil {
				return err
			}
			return a.printContract(c.ProposeContract(ctx, req))
		})
	flags := cmd.Flags()
	flags.StringVar(&req.Proposer, "from", "", "your agent; implied by an agent key")
	flags.StringVar(&req.Target, "to", "", "the other agent")
	flags.StringVar(&req.Purpose, "purpose", "", "what the two will work on")
	flags.StringSliceVar(&req.Scopes, "scopes", nil, "what they may commit to, such as calendar:rw")
	flags.StringVar(&constraints, "constraints", "", "hours, channels, max_meeting_minutes and cancel_notice_minutes, as JSON or @file")
	flags.StringSliceVar(&req.Profiles, "profiles", nil, "message formats, by preference")
	flags.StringVar(&expires, "expires", "", "when it ends: after 90d, as the day 2030-03-01 begins, or at an RFC 3339 time")
	require(cmd, "to", "purpose", "scopes")
	refuseEmpty(cmd, "constraints", "expires")
	return cmd
}
