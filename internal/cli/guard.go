package cli

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/internal/cli/kit"
)

const guardHelp = `It passes on only the requests that carry the relay's JWT for this agent, each once, and serves
the gateway's card with itself as the endpoint. Register the guard's address as the agent's card
URL, and let the gateway listen on localhost alone.

The agent's id is needed first: create the agent, start the guard, then set --agent-card-url on the agent.`

func guardCommand() *cobra.Command {
	var relayURL, agentID, listen, upstreamURL string
	var flags upstreamFlags
	cmd := kit.Local(kit.Doc("guard", "Check the relay's JWTs for a gateway that cannot",
		"parley guard --relay https://relay.example.com --agent AGENT_ID --listen :18900 --upstream http://localhost:18800 --upstream-token @token.txt").More(guardHelp),
		func(ctx context.Context, _ []string) error {
			if _, err := a2a.ParseURL(relayURL); err != nil {
				return kit.BadArgument("--relay: %v", err)
			}
			upstream, err := a2a.ParseURL(upstreamURL)
			if err != nil {
				return kit.BadArgument("--upstream: %v", err)
			}
			id, err := uuid.Parse(agentID)
			if err != nil {
				return kit.BadArgument("--agent must be the agent's id, which `parley agents list` shows: a name can pass to another agent")
			}
			secret, err := flags.secret()
			if err != nil {
				return err
			}
			listener, err := new(net.ListenConfig).Listen(ctx, "tcp", listen)
			if err != nil {
				return err
			}
			kit.Say("Guarding %s at http://%s. Press Ctrl-C to stop.", upstream, listener.Addr())
			return serveUntilDone(ctx, listener, a2a.Guard(a2a.NewVerifier(relayURL, id.String()), upstream, secret))
		})
	cmd.Flags().StringVar(&relayURL, "relay", "", "the relay's public URL")
	cmd.Flags().StringVar(&agentID, "agent", "", "the id of the gateway's agent on that relay")
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:18900", "the address to listen on")
	cmd.Flags().StringVar(&upstreamURL, "upstream", "", "the gateway's URL")
	flags.add(cmd)
	kit.Require(cmd, "relay", "agent", "upstream")
	return cmd
}

// serveUntilDone gives the calls under way some time to finish.
func serveUntilDone(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), 20*time.Second)
	defer cancel()
	if err := server.Shutdown(patience); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}
