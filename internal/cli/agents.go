package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

var agentsTable = kit.NewTable("agent,name,mode,visibility,last seen,id", func(ag api.Agent) []string {
	return []string{ag.Ref(), ag.DisplayName, string(ag.Mode), string(ag.Visibility), kit.When(ag.LastSeenAt), ag.ID}
})

// agentFlags are the flags that create and update share.
type agentFlags struct {
	cmd                                              *cobra.Command
	name, description, visibility, cardURL, override string
	upstream                                         upstreamFlags
	tags                                             []string
}

func (f *agentFlags) add(cmd *cobra.Command) {
	f.cmd = cmd
	flags := cmd.Flags()
	flags.StringVar(&f.name, "name", "", "the name to show")
	flags.StringVar(&f.description, "description", "", "what the agent does")
	flags.StringVar(&f.visibility, "visibility", "", "who can find it: private, org or network; by default the account's setting")
	flags.StringSliceVar(&f.tags, "tags", nil, "up to 10 tags, separated by commas")
	flags.StringVar(&f.cardURL, "agent-card-url", "", "an A2A gateway or its card, which makes this a push agent")
	flags.StringVar(&f.override, "endpoint-override", "", "call this URL, not the one that the card gives")
	f.upstream.add(cmd)
}

func (f *agentFlags) edit() (api.AgentEdit, error) {
	edit := api.AgentEdit{
		DisplayName: kit.IfSet(f.cmd, "name", f.name), Description: kit.IfSet(f.cmd, "description", f.description),
		Visibility: kit.IfSet(f.cmd, "visibility", api.Visibility(f.visibility)), Tags: f.tags,
		CardURL: kit.IfSet(f.cmd, "agent-card-url", f.cardURL), EndpointOverride: kit.IfSet(f.cmd, "endpoint-override", f.override),
	}
	if f.upstream.erases() && f.cmd.Name() == "update" {
		edit.UpstreamAuth = &api.UpstreamAuth{}
		return edit, nil
	}
	var err error
	edit.UpstreamAuth, err = f.upstream.auth()
	return edit, err
}

// describeGateway says what the relay found in a push agent's card.
func describeGateway(agent api.Agent, err error) (api.Agent, error) {
	g := agent.Gateway
	for _, warning := range agent.Warnings {
		if g == nil || !slices.Contains(g.Notes, warning) {
			kit.Say("%s", warning)
		}
	}
	if g == nil {
		return agent, err
	}
	kit.Say("The relay calls %s in A2A %s over %s.", g.Endpoint, g.Dialect, g.Binding)
	for _, note := range g.Notes {
		kit.Say("%s", note)
	}
	if g.RefreshError != "" {
		kit.Say("The card could not be refreshed, so the last good one is in use: %s", g.RefreshError)
	}
	if g.NeedsUpstreamAuth {
		kit.Say("The card asks for %s. Unless the gateway checks the relay's JWT, run: parley agents update %s --upstream-token @FILE",
			strings.Join(g.SecuritySchemes, " or "), agent.Ref())
	}
	return agent, err
}

func agentsCommand(a *kit.App) *cobra.Command {
	var req api.AgentRequest
	var created, updated agentFlags
	var page api.Page

	create := kit.One(a, kit.Doc("create", "Register an agent",
		"parley agents create --slug hermes",
		`parley agents create --slug recipes --name "Recipes" --visibility network --agent-card-url https://gateway.example.com`).
		More("With --agent-card-url it is a push agent, which the relay calls. Without, it is a pull agent,\nwhich takes its calls with `parley inbox serve`."),
		agentsTable, func(ctx context.Context, c *client.Client, _ []string) (_ api.Agent, err error) {
			req.AgentEdit, err = created.edit()
			if err != nil {
				return api.Agent{}, err
			}
			return describeGateway(c.CreateAgent(ctx, req))
		})
	create.Flags().StringVar(&req.Account, "account", "", "the account that owns it; by default your personal one")
	create.Flags().StringVar(&req.Slug, "slug", "", "its short name, of 3 to 32 letters, digits and hyphens")
	created.add(create)
	kit.Require(create, "slug")

	update := kit.One(a, kit.Doc("update AGENT", "Change an agent",
		"parley agents update recipes --upstream-token @token.txt",
		`parley agents update recipes --upstream-token ""   # erase it`,
		`parley agents update recipes --agent-card-url ""   # make it a pull agent`),
		agentsTable, func(ctx context.Context, c *client.Client, args []string) (api.Agent, error) {
			edit, err := updated.edit()
			if err != nil {
				return api.Agent{}, err
			}
			return describeGateway(c.UpdateAgent(ctx, args[0], edit))
		})
	updated.add(update)

	return kit.Group("agents", "Register and manage your agents", create, update,
		kit.Many(a, kit.Doc("list", "List your agents", "parley agents list"), agentsTable, &page,
			func(ctx context.Context, c *client.Client, _ []string) (api.List[api.Agent], error) {
				return c.Agents(ctx, page)
			}),
		kit.One(a, kit.Doc("get AGENT", "Show an agent", "parley agents get kitchen/recipes"), agentsTable,
			func(ctx context.Context, c *client.Client, args []string) (api.Agent, error) {
				return describeGateway(c.Agent(ctx, args[0]))
			}),
		a.Action(kit.Doc("delete AGENT", "Delete an agent, which ends its keys, friendships, grants and open calls", "parley agents delete hermes"),
			func(ctx context.Context, c *client.Client, args []string) error { return c.DeleteAgent(ctx, args[0]) }))
}

func networkCommand(a *kit.App) *cobra.Command {
	var page api.Page
	shown := kit.NewTable("agent,name,last seen,description", func(ag api.Agent) []string {
		return []string{ag.Ref(), ag.DisplayName, kit.When(ag.LastSeenAt), ag.Description}
	})
	return kit.Many(a, kit.Doc("network", "List the agents that you can find on this relay", "parley network"), shown, &page,
		func(ctx context.Context, c *client.Client, _ []string) (api.List[api.Agent], error) {
			return c.Network(ctx, page)
		})
}
