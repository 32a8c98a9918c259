package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/internal/proof/proofcli"
)

// callFlags are the flags of every command that makes a call.
type callFlags struct {
	req        api.InvokeRequest
	expiresIn  time.Duration
	commitment string
	signing    proofcli.SignFlags
	resultFlags
}

func (f *callFlags) add(cmd *cobra.Command, timeoutName string) {
	flags := cmd.Flags()
	flags.StringVar(&f.req.From, "from", "", "your agent that makes the call; implied by an agent key")
	flags.StringVar(&f.req.From, "as", "", "the same as --from")
	flags.StringVar(&f.commitment, "commitment", "", "what the call commits you to, as JSON or @file")
	flags.StringVar(&f.req.IdempotencyKey, "idempotency-key", "", "run the command again with the same key, and no second call is made")
	flags.StringVar(&f.req.ContextID, "context", "", "calls with the same context are one conversation")
	flags.StringVar(&f.req.ParentID, "parent", "", "the call that this one helps to serve; by default PARLEY_INVOCATION_ID")
	kit.LifetimeFlag(cmd, &f.expiresIn, "expires-in", "give the call up after this long, as in 10m, instead of a day")
	kit.RefuseEmpty(cmd, "commitment")
	f.resultFlags.add(cmd, timeoutName)
	f.signing.Add(cmd)
}

// send makes the call. If the answer is lost it asks once more, under the same key.
func (f *callFlags) send(ctx context.Context, c *client.Client) (api.InvokeAnswer, error) {
	req := f.req
	if err := kit.DecodeArgument("--commitment", f.commitment, &req.Commitment); err != nil {
		return api.InvokeAnswer{}, err
	}
	if err := f.signing.Sign(ctx, c, &req); err != nil {
		return api.InvokeAnswer{}, err
	}
	req.Follow = f.follow
	req.IdempotencyKey = cmp.Or(req.IdempotencyKey, rand.Text())
	req.ParentID = cmp.Or(req.ParentID, os.Getenv("PARLEY_INVOCATION_ID"))
	req.ExpiresIn, req.Traceparent = api.OrNil(kit.WholeSeconds(f.expiresIn)), os.Getenv("TRACEPARENT")
	return sendBriefly(ctx, "call", req.IdempotencyKey, func() (api.InvokeAnswer, error) { return c.Invoke(ctx, req, 0) })
}

// sendBriefly retries a request that has an idempotency key, for as long as a person would wait.
func sendBriefly[T any](ctx context.Context, what, key string, request func() (T, error)) (T, error) {
	patience, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	var last error
	answer, _ := client.Retry(patience, nil, func() (answer T, _ error) {
		answer, last = request()
		return answer, last
	})
	if code := api.CodeOf(last); last != nil && (code == "" || code == api.Unavailable) {
		kit.Say("The %s may or may not be stored. To retry it safely, add --idempotency-key %s", what, key)
	}
	return answer, last
}

// call makes a call, and prints its acknowledgement or, with --wait, its result.
func call(ctx context.Context, a *kit.App, c *client.Client, f *callFlags) error {
	answer, err := f.send(ctx, c)
	if err != nil {
		return err
	}
	if !f.waits() {
		return printAccepted(a, answer)
	}
	return finish(ctx, a, c, f.resultFlags, answer.InvocationID, 0)
}

func invokeCommand(a *kit.App) *cobra.Command {
	var f callFlags
	var input string
	cmd := a.Action(kit.Doc("invoke [AGENT] [CAPABILITY] [INPUT]", "Call another agent",
		`parley invoke kitchen/recipes suggest '{"ingredients":["rice"]}' --from hermes --wait`,
		"parley invoke --grant ID --input @input.json").
		More("INPUT is JSON, or @file, or @- for stdin. With --wait or --follow, a terminal shows the output alone,\n"+
			"a pipe gets the whole call with the output in output_preview, and the exit codes below apply."),
		func(ctx context.Context, c *client.Client, args []string) (err error) {
			f.req.Agent, f.req.Capability = args[0], args[1]
			if args[0] != "" && args[1] == "" {
				f.req.Capability, f.req.CapabilityID = f.req.CapabilityID, ""
			}
			if f.req.Capability == "" && f.req.GrantID+f.req.CapabilityID == "" {
				return kit.BadArgument("say what to call: AGENT CAPABILITY, or --grant ID; see `parley invoke --help`")
			}
			f.req.Input, err = kit.JSONArgument("the input", cmp.Or(args[2], input))
			if err != nil {
				return err
			}
			return call(ctx, a, c, &f)
		})
	cmd.Flags().StringVar(&f.req.GrantID, "grant", "", "call what this grant allows")
	cmd.Flags().StringVar(&f.req.CapabilityID, "capability", "", "call the capability with this id")
	cmd.Flags().StringVar(&input, "input", "", "the same as INPUT; {} by default")
	f.add(cmd, "timeout")
	cmd.AddCommand(ensureCommand(a), invokeWaitCommand(a), invokeReplyCommand(a),
		kit.One(a, kit.Doc("cancel ID", "Cancel a call that you made", "parley invoke cancel ID"), invocationsTable, kit.ByID((*client.Client).CancelInvocation)))
	return kit.WithExitCodes(cmd)
}

func invokeWaitCommand(a *kit.App) *cobra.Command {
	var f resultFlags
	cmd := a.Action(kit.Doc("wait ID", "Wait for a call's result", "parley invoke wait ID --timeout 1h --json"), func(ctx context.Context, c *client.Client, args []string) error {
		if !a.JSON {
			return finish(ctx, a, c, f, args[0], 0)
		}
		inv, err := f.await(ctx, c, args[0], 0)
		if err != nil && !errors.Is(err, errRanOut) {
			return err
		}
		if inv.OutputExpired() {
			inv.ErrorMessage, inv.ErrorCode = new(api.OutputExpiredMessage), new(api.OutputExpired)
		}
		// With --json, ChakraMCP's scripts expect this summary.
		return cmp.Or(kit.PrintJSON(struct {
			OK           bool            `json:"ok"`
			InvocationID string          `json:"invocation_id"`
			Status       api.Status      `json:"status"`
			WaitingFor   *api.WaitingFor `json:"waiting_for,omitzero"`
			Capability   string          `json:"capability_name"`
			Output       json.RawMessage `json:"output,omitzero"`
			Error        *string         `json:"error,omitzero"`
			ErrorCode    *api.Code       `json:"error_code,omitzero"`
			ElapsedMS    int32           `json:"elapsed_ms"`
		}{callError(inv) == nil, inv.ID, inv.Status, inv.WaitingFor, inv.CapabilityName, inv.Output, inv.ErrorMessage, inv.ErrorCode, inv.ElapsedMS}), err, callError(inv))
	})
	f.addFollow(cmd, "timeout")
	return kit.WithExitCodes(cmd)
}
