package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/internal/cli/kit"
)

type shownNetwork struct {
	Name     string `json:"name"`
	URL      string `json:"url"`
	Current  bool   `json:"current"`
	SignedIn bool   `json:"signed_in"`
}

var networksTable = kit.NewTable("name,url,current,signed in", func(n shownNetwork) []string {
	return []string{n.Name, n.URL, fmt.Sprint(n.Current), fmt.Sprint(n.SignedIn)}
})

func show(c *kit.Config, n kit.Network) shownNetwork {
	return shownNetwork{n.Name, n.URL, n.Name == c.Current, n.Credential != ""}
}

func networksCommand(a *kit.App) *cobra.Command {
	saved := func(h kit.Help, run func(c *kit.Config, name string) error) *cobra.Command {
		return kit.Local(h, func(_ context.Context, args []string) error {
			c, err := kit.LoadConfig()
			if err != nil {
				return err
			}
			return run(c, strings.Join(args, ""))
		})
	}
	var address string
	add := saved(kit.Doc("add NAME", "Save a relay under a name", "parley networks add home --relay-url https://relay.example.com"), func(c *kit.Config, name string) error {
		if _, err := a2a.ParseURL(address); err != nil {
			return fmt.Errorf("--relay-url: %w", err)
		}
		if _, taken := c.Networks[name]; taken {
			return fmt.Errorf("a relay is already saved as %q; remove it first", name)
		}
		c.Networks[name], c.Current = kit.Network{URL: strings.TrimRight(address, "/")}, cmp.Or(c.Current, name)
		return c.Save()
	})
	add.Flags().StringVar(&address, "relay-url", "", "the relay's URL")
	add.Flags().String("app-url", "", "ignored: one URL serves everything")
	kit.Require(add, "relay-url")

	return kit.Group("networks", "Switch between saved relays", add,
		saved(kit.Doc("list", "List the saved relays", "parley networks list"), func(c *kit.Config, _ string) error {
			var shown []shownNetwork
			for _, name := range slices.Sorted(maps.Keys(c.Networks)) {
				n, _ := c.Named(name)
				shown = append(shown, show(c, n))
			}
			return networksTable.Print(a, shown, shown)
		}),
		kit.Local(kit.Doc("show", "Show the relay in use", "parley networks show"), func(context.Context, []string) error {
			c, n, err := a.Choose()
			if err != nil {
				return err
			}
			return networksTable.PrintOne(a, show(c, n))
		}),
		saved(kit.Doc("use NAME", "Make a saved relay the current one", "parley networks use home"), func(c *kit.Config, name string) error {
			n, err := c.Named(name)
			if err != nil {
				return err
			}
			return c.Use(n)
		}),
		saved(kit.Doc("remove NAME", "Forget a saved relay", "parley networks remove home"), func(c *kit.Config, name string) error {
			if _, err := c.Named(name); err != nil {
				return err
			}
			delete(c.Networks, name)
			if c.Current == name {
				c.Current = ""
			}
			return c.Save()
		}))
}
