package cli

import (
	"context"
	"encoding/json"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/forward"
	"github.com/parley-relay/parley/internal/cli/kit"
)

const forwardHelp = `With --forward, each call goes to an unmodified A2A server of any version, with its progress,
questions and cancels. No port is opened, and calls wait in the inbox while the server is down.`

func inboxServeCommand(a *kit.App) *cobra.Command {
	var worker client.Worker
	var command, forwardTo string
	var upstream upstreamFlags
	cmd := a.Action(kit.Doc("serve", "Serve an agent's calls with a script, or with a local A2A server", "parley inbox serve --agent hermes --exec ./answer.sh",
		"parley inbox serve --agent hermes --forward http://localhost:9999",
		`PARLEY_API_KEY=$AGENT_KEY parley inbox serve --exec 'jq "{sum: (.a + .b)}"'`).More(execHelp+"\n\n"+forwardHelp),
		func(ctx context.Context, c *client.Client, _ []string) error {
			worker.Client, worker.Handler = c, logged(script(command))
			if forwardTo != "" {
				if _, err := a2a.ParseURL(forwardTo); err != nil {
					return kit.BadArgument("--forward: %v", err)
				}
				secret, err := upstream.secret()
				if err != nil {
					return err
				}
				forwarder := &forward.Forwarder{Client: c, URL: forwardTo, Secret: secret, Say: kit.Say}
				worker.Handler, worker.Ready = logged(forwarder.Handle), forwarder.Ready
			}
			worker.OnError = func(err error) { kit.Say("%v", err) }
			kit.Say("Serving calls from %s. Press Ctrl-C to stop.", c.URL())
			return worker.Run(ctx)
		})
	cmd.Flags().StringVar(&worker.Agent, "agent", "", "your pull agent; implied by an agent key")
	cmd.Flags().StringVar(&command, "exec", "", "the shell command to run for each call")
	cmd.Flags().IntVar(&worker.Concurrency, "concurrency", 4, "calls to run at once")
	kit.SpanFlag(cmd, &worker.Lease, "lease", 30*time.Second, "how soon a call is delivered again if this process dies")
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
		kit.Say("%s  %s from %s, %s: %s", call.ID, call.CapabilityName, call.GranteeAgent, time.Since(began).Round(time.Millisecond), outcome)
		return output, err
	}
}
