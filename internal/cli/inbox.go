package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

func inboxCommand(a *kit.App) *cobra.Command {
	var claim api.ClaimRequest
	var wait, lease time.Duration
	pull := kit.One(a, kit.Doc("pull", "Claim waiting calls, and print them", "parley inbox pull --agent hermes --wait 25"), kit.Table[[]api.Invocation]{},
		func(ctx context.Context, c *client.Client, _ []string) ([]api.Invocation, error) {
			claim.WaitSecs, claim.LeaseSecs = kit.WholeSeconds(wait), kit.WholeSeconds(lease)
			return c.Claim(ctx, claim)
		})
	pull.Flags().StringVar(&claim.Agent, "agent", "", "your pull agent; implied by an agent key")
	pull.Flags().IntVar(&claim.Limit, "limit", 25, "claim at most this many")
	kit.SpanFlag(pull, &wait, "wait", 0, "if there are none, wait this long for one (up to 25s)")
	kit.SpanFlag(pull, &lease, "lease", 0, "deliver them again if they are not answered within this long")

	var result api.Result
	var output, commitment string
	respond := kit.One(a, kit.Doc("respond ID", "Answer a claimed call", `parley inbox respond ID --output '{"answer":42}'`, `parley inbox respond ID --status failed --error "No such file."`),
		invocationsTable, func(ctx context.Context, c *client.Client, args []string) (_ api.Invocation, err error) {
			result.Output, err = kit.JSONArgument("--output", output)
			if err != nil {
				return api.Invocation{}, err
			}
			if err := kit.DecodeArgument("--commitment", commitment, &result.Commitment); err != nil {
				return api.Invocation{}, err
			}
			if result.Status == "" {
				result.Status = api.Succeeded
				if result.Error != "" {
					result.Status = api.Failed
				}
			}
			return respondInPerson(ctx, c, args[0], result)
		})
	respond.Flags().StringVar((*string)(&result.Status), "status", "", "succeeded, failed, or input_required to ask the question in --output; by default, failed if there is an --error")
	respond.Flags().StringVar(&output, "output", "", "the result, as JSON or @file")
	respond.Flags().StringVar(&commitment, "commitment", "", "what the result commits you to, as JSON or @file")
	addTurnFlag(respond, &result.Turn)
	respond.Flags().StringVar(&result.Error, "error", "", "why it failed")

	return kit.Group("inbox", "Take and answer the calls to a pull agent", inboxServeCommand(a), pull, respond, inboxProgressCommand(a),
		getInvocationCommand(a, kit.Doc("status ID", "Show a call, with its input and output", "parley inbox status ID")),
		kit.One(a, kit.Doc("release ID", "Give back a claimed call that you have not worked on", "parley inbox release ID"), invocationsTable,
			func(ctx context.Context, c *client.Client, args []string) (api.Invocation, error) {
				return c.Release(ctx, args[0], "")
			}))
}

// respondInPerson sends a result that somebody typed. The relay believes that only of an owner's credential.
func respondInPerson(ctx context.Context, c *client.Client, id string, result api.Result) (api.Invocation, error) {
	result.ConfirmedByHuman = true
	if err := c.Respond(ctx, id, result); err != nil {
		return api.Invocation{}, err
	}
	inv, err := c.Invocation(ctx, id, 0)
	if err == nil && inv.Status.Final() && inv.Status != result.Status {
		err = callError(inv)
	}
	return inv, err
}

func inboxProgressCommand(a *kit.App) *cobra.Command {
	var progress api.Progress
	var artifact string
	cmd := kit.One(a, kit.Doc("progress ID [MESSAGE]", "Tell the caller how a claimed call is going",
		`parley inbox progress ID "Halfway there."`, `parley inbox progress ID --artifact '{"rows":120}'`), invocationsTable,
		func(ctx context.Context, c *client.Client, args []string) (_ api.Invocation, err error) {
			progress.Artifact, err = kit.JSONArgument("--artifact", artifact)
			if err != nil {
				return api.Invocation{}, err
			}
			progress.Message = args[1]
			return c.Report(ctx, args[0], progress)
		})
	cmd.Flags().StringVar(&artifact, "artifact", "", "something made so far, as JSON or @file")
	return cmd
}
