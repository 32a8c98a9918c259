package cli

import (
	"context"
	"encoding/json"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/forward"
)

func (a *app) inboxCommand() *cobra.Command {
	var claim api.ClaimRequest
	var wait, lease time.Duration
	pull := one(a, doc("pull", "Claim waiting calls, and print them", "parley inbox pull --agent hermes --wait 25"), table[[]api.Invocation]{},
		func(ctx context.Context, c *client.Client, _ []string) ([]api.Invocation, error) {
			claim.WaitSecs, claim.LeaseSecs = wholeSeconds(wait), wholeSeconds(lease)
			return c.Claim(ctx, claim)
		})
	pull.Flags().StringVar(&claim.Agent, "agent", "", "your pull agent; implied by an agent key")
	pull.Flags().IntVar(&claim.Limit, "limit", 25, "claim at most this many")
	spanFlag(pull, &wait, "wait", 0, "if there are none, wait this long for one (up to 25s)")
	spanFlag(pull, &lease, "lease", 0, "deliver them again if they are not answered within this long")

	var result api.Result
	var output, commitment string
	respond := one(a, doc("respond ID", "Answer a claimed call", `parley inbox respond ID --output '{"answer":42}'`, `parley inbox respond ID --status failed --error "No such file."`),
		invocationsTable, func(ctx context.Context, c *client.Client, args []string) (_ api.Invocation, err error) {
			if result.Output, err = jsonArgument("--output", output); err != nil {
				return api.Invocation{}, err
			}
			if result.Commitment, err = commitmentArgument(commitment); err != nil {
				return api.Invocation{}, err
			}
			if result.Status == "" {
				if result.Status = api.Succeeded; result.Error != "" {
					result.Status = api.Failed
				}
			}
			return respondInPerson(ctx, c, args[0], result)
		})
	respond.Flags().StringVar((*string)(&result.Status), "status", "", "succeeded, failed, or input_required to ask the question in --output; by default, failed if there is an --error")
	respond.Flags().StringVar(&output, "output", "", "the result, as JSON or @file")
	respond.Flags().StringVar(&commitment, "commitment", "", "what the result commits you to, as JSON or @file")
	respond.Flags().StringVar(&result.Error, "error", "", "why it failed")

	return group("inbox", "Take and answer the calls to a pull agent", a.inboxServeCommand(), pull, respond, a.inboxProgressCommand(),
		a.getInvocationCommand(doc("status ID", "Show a call, with its input and output", "parley inbox status ID")),
		one(a, doc("release ID", "Give back a claimed call that you have not worked on", "parley inbox release ID"), invocationsTable,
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
		err = verdict(inv)
	}
	return inv, err
}

const forwardHelp = `With --forward, each call goes to an unmodified A2A server of any version, with its progress,
questions and cancels. No port is opened, and calls wait in the inbox while the server is down.`

func (a *app) inboxServeCommand() *cobra.Command {
	var worker client.Worker
	var command, forwardTo string
	var upstream upstreamFlags
	cmd := a.action(doc("serve", "Serve an agent's calls with a script, or with a local A2A server", "parley inbox serve --agent hermes --exec ./answer.sh",
		"parley inbox serve --agent hermes --forward http://localhost:9999",
		`PARLEY_API_KEY=$AGENT_KEY parley inbox serve --exec 'jq "{sum: (.a + .b)}"'`).more(execHelp+"\n\n"+forwardHelp),
		func(ctx context.Context, c *client.Client, _ []string) error {
			worker.Client, worker.Handler = c, logged(script(command))
			if forwardTo != "" {
				if _, err := a2a.ParseURL(forwardTo); err != nil {
					return badArgument("--forward: %v", err)
				}
				secret, err := upstream.secret()
				if err != nil {
					return err
				}
				forwarder := &forward.Forwarder{Client: c, URL: forwardTo, Secret: secret, Say: say}
				worker.Handler, worker.Ready = logged(forwarder.Handle), forwarder.Ready
			}
			worker.OnError = func(err error) { say("%v", err) }
			say("Serving calls from %s. Press Ctrl-C to stop.", c.URL())
			return worker.Run(ctx)
		})
	cmd.Flags().StringVar(&worker.Agent, "agent", "", "your pull agent; implied by an agent key")
	cmd.Flags().StringVar(&command, "exec", "", "the shell command to run for each call")
	cmd.Flags().IntVar(&worker.Concurrency, "concurrency", 4, "calls to run at once")
	spanFlag(cmd, &worker.Lease, "lease", 30*time.Second, "how soon a call is delivered again if this process dies")
	cmd.Flags().StringVar(&forwardTo, "forward", "", "the URL of the A2A server to pass each call to")
	upstream.add(cmd)
	cmd.MarkFlagsOneRequired("exec", "forward")
	cmd.MarkFlagsMutuallyExclusive("exec", "forward")
	cmd.MarkFlagsMutuallyExclusive("exec", "upstream-token")
	return cmd
}

// logged reports each call on stderr.
func logged(handler client.Handler) client.Handler {
	return func(ctx context.Context, call api.Invocation) (json.RawMessage, error) {
		began := time.Now()
		output, err := handler(ctx, call)
		outcome := "done"
		if err != nil {
			outcome = err.Error()
		}
		say("%s  %s from %s, %s: %s", call.ID, call.CapabilityName, call.GranteeAgent, time.Since(began).Round(time.Millisecond), outcome)
		return output, err
	}
}
