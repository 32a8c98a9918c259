package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

var webhookTable = kit.NewTable("url,signing secret,last tried,last error", func(w api.Webhook) []string {
	return []string{w.URL, w.Secret, kit.When(w.LastTriedAt), api.OrZero(w.LastError)}
})

func webhookCommand(a *kit.App) *cobra.Command {
	return kit.Group("webhook", "Be told when something waits for you", hookCommands(a, "webhook", "your webhook", "", "https://ntfy.sh/A-LONG-RANDOM-TOPIC")...)
}

func wakeCommand(a *kit.App) *cobra.Command {
	return kit.Group("wake", "Have a URL called when a call waits for a pull agent", hookCommands(a, "wake", "an agent's wake URL", "hermes", "https://hooks.example.com/start")...)
}

// hookCommands returns the commands of the owner's webhook or, given an agent for the examples, of a wake URL.
func hookCommands(a *kit.App, parent, noun, exampleAgent, exampleURL string) []*cobra.Command {
	agentArgument, agentOf := "", func([]string) string { return "" }
	if exampleAgent != "" {
		agentArgument, exampleAgent, agentOf = " AGENT", " "+exampleAgent, func(args []string) string { return args[0] }
	}
	example := func(verb string) string { return "parley " + parent + " " + verb + exampleAgent }

	var bearer string
	set := kit.One(a, kit.Doc("set"+agentArgument+" URL", "Set "+noun+", with a new signing secret", example("set")+" "+exampleURL), webhookTable,
		func(ctx context.Context, c *client.Client, args []string) (api.Webhook, error) {
			token, err := kit.TextArgument("--bearer", bearer)
			if err != nil {
				return api.Webhook{}, err
			}
			return c.SetWebhook(ctx, agentOf(args), api.WebhookRequest{URL: args[len(args)-1], Bearer: string(token)})
		})
	set.Flags().StringVar(&bearer, "bearer", "", "a token that the receiver asks for, or @file")

	commands := []*cobra.Command{set,
		kit.One(a, kit.Doc("show"+agentArgument, "Show "+noun+", and how its latest delivery went", example("show")), webhookTable,
			func(ctx context.Context, c *client.Client, args []string) (api.Webhook, error) {
				return c.Webhook(ctx, agentOf(args))
			}),
		kit.One(a, kit.Doc("test"+agentArgument, "Send a test to "+noun, example("test")), webhookTable,
			func(ctx context.Context, c *client.Client, args []string) (api.Webhook, error) {
				hook, err := c.TestWebhook(ctx, agentOf(args))
				switch {
				case err != nil:
				case hook.LastTriedAt == nil:
					err = errors.New("the test waits behind an earlier delivery that failed; setting the URL again drops those")
				case hook.LastError != nil:
					err = fmt.Errorf("the test was not delivered: %s", *hook.LastError)
				}
				return hook, err
			}),
		a.Action(kit.Doc("remove"+agentArgument, "Remove "+noun, example("remove")), func(ctx context.Context, c *client.Client, args []string) error {
			return c.RemoveWebhook(ctx, agentOf(args))
		}),
	}
	for _, cmd := range commands {
		cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
			if agentArgument != "" && strings.TrimSpace(args[0]) == "" { // which would mean the owner's own webhook
				return kit.Misuse(cmd, errors.New("AGENT is empty"))
			}
			return nil
		}
	}
	return commands
}
