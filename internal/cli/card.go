package cli

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/internal/cli/kit"
)

var cardTable = kit.NewTable("name,endpoint,binding,dialect,skills,security,required extensions,found at", func(c a2a.Fetched) []string {
	var skills []string
	for _, skill := range c.Skills {
		skills = append(skills, skill.ID)
	}
	return []string{
		c.Name, c.Endpoint, string(c.Binding), string(c.Dialect), strings.Join(skills, ", "),
		strings.Join(c.SecuritySchemes, ", "), strings.Join(c.RequiredExtensions, ", "), c.URL,
	}
})

func cardCommand(a *kit.App) *cobra.Command {
	return kit.Group("card", "Read A2A agent cards",
		kit.Local(kit.Doc("inspect URL|FILE", "Say how the relay would call the agent of a card, or why it could not",
			"parley card inspect https://gateway.example.com", "parley card inspect agent-card.json --json"),
			func(ctx context.Context, args []string) error {
				card, err := readCard(ctx, args[0])
				if err != nil {
					return fmt.Errorf("the card cannot be used: %w", err)
				}
				return cardTable.PrintOne(a, card)
			}))
}

func readCard(ctx context.Context, source string) (a2a.Fetched, error) {
	if strings.Contains(source, "://") {
		return a2a.Discover(ctx, http.DefaultClient, source)
	}
	data, err := kit.TextArgument("it is not a URL, nor a file", "@"+strings.TrimPrefix(source, "@"))
	if err != nil {
		return a2a.Fetched{}, err
	}
	card, err := a2a.ParseCard(data)
	return a2a.Fetched{Card: card}, err
}
