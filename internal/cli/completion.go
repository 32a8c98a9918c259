package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

var flagChoices = map[string][]string{
	"direction":          {"inbound", "outbound", "all"},
	"visibility":         {"private", "org", "network"},
	"default-visibility": {"private", "org", "network"},
	"semantics":          {"autonomous", "human_in_loop"},
	"redelivery":         {"auto", "always", "never"},
	"per":                {"hour", "day", "week", "month", "total"},
	"log-level":          {"debug", "info", "warn", "error"},
	"log-format":         {"text", "json"},
	"role":               {"owner", "admin", "member"},
	"signup":             {"invite", "open"},
	"urgency":            {"low", "normal", "high"},
	"template":           {client.MessageOwner.Name},
}

// addCompletions lets the shell complete fixed choices and, from the relay, agents' names.
func addCompletions(a *kit.App, cmd *cobra.Command) {
	register := func(flag string, complete cobra.CompletionFunc) {
		if cmd.Flags().Lookup(flag) != nil {
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete))
		}
	}
	for flag, choices := range flagChoices {
		register(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
	}
	own, anyone := completeAgents(a, false), completeAgents(a, true)
	for flag, complete := range map[string]cobra.CompletionFunc{"agent": own, "from": own, "as": own, "to": anyone} {
		register(flag, complete)
	}
	if words := strings.Fields(cmd.Use); len(words) > 1 && (strings.Contains(words[1], "AGENT") || words[1] == "PEER") {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return anyone(cmd, args, typed)
		}
	}
	for _, child := range cmd.Commands() {
		addCompletions(a, child)
	}
}

// completeAgents offers nothing if the relay does not answer quickly.
func completeAgents(a *kit.App, others bool) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
		defer cancel()
		if c, err := a.Client(); err == nil {
			own, _ := c.Agents(ctx, api.Page{})
			for _, agent := range own.Items {
				names = append(names, agent.Slug, agent.Ref())
			}
			if others {
				network, _ := c.Network(ctx, api.Page{Limit: 200})
				for _, agent := range network.Items {
					names = append(names, agent.Ref())
				}
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}
