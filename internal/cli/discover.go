package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

var profilesTable = kit.NewTable("agent,name,last seen,capabilities,description", func(p api.Profile) []string {
	var offers []string
	for _, offer := range p.Capabilities {
		offers = append(offers, offer.Name+" ("+string(offer.Access)+")")
	}
	seen := cmp.Or(kit.When(p.LastSeenAt), "never")
	if p.Online {
		seen = "online"
	}
	return []string{p.Ref(), p.DisplayName, seen, strings.Join(offers, ", "), p.Description}
})

func discoverCommand(a *kit.App) *cobra.Command {
	var q api.DiscoveryQuery
	var tags []string
	var agent string
	cmd := a.Action(kit.Doc("discover [WORDS...]", "Search the agents that you can see",
		"parley discover book meeting", "parley discover --tags food --capability suggest", "parley discover --agent kitchen/recipes --json").
		More("It finds the agents that have every word in their name, description, tags or capabilities, best\nfirst. Each capability is marked granted, public, requested, or ask."),
		func(ctx context.Context, c *client.Client, words []string) error {
			if agent != "" {
				profile, err := c.Profile(ctx, agent)
				if err != nil {
					return err
				}
				return profilesTable.PrintOne(a, profile)
			}
			q.Text, q.Tags = strings.TrimSpace(q.Text+" "+strings.Join(words, " ")), strings.Join(tags, ",")
			page, err := c.Discover(ctx, q)
			if err != nil {
				return err
			}
			defer kit.SayMore(api.OrZero(page.NextCursor))
			return profilesTable.Print(a, page, page.Agents)
		})
	flags := cmd.Flags()
	flags.StringVarP(&q.Text, "query", "q", "", "the same as WORDS")
	flags.StringSliceVar(&tags, "tags", nil, "only agents with all these tags, separated by commas")
	flags.StringVar(&q.Capability, "capability", "", "only agents with a capability of this name")
	flags.StringVar(&q.Scope, "scope", "", "only agents whose manifest allows this, such as calendar:rw")
	flags.StringVar((*string)(&q.Mode), "mode", "", "only pull agents, or only push agents")
	flags.StringVar(&agent, "agent", "", "show this one agent; its JSON has the schemas")
	// ChakraMCP's scripts pass these.
	flags.BoolVar(&q.Verified, "verified", false, "finds nothing: this relay verifies no publishers")
	flags.Bool("include-dormant", false, "ignored: agents that are offline are always included")
	flags.Lookup("verified").Hidden, flags.Lookup("include-dormant").Hidden = true, true
	kit.PageFlags(cmd, &q.Page)
	return cmd
}
