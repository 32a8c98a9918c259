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
)

type shownNetwork struct {
	Name     string `json:"name"`
	URL      string `json:"url"`
	Current  bool   `json:"current"`
	SignedIn bool   `json:"signed_in"`
}

var networksTable = table[shownNetwork]{"name,url,current,signed in", func(n shownNetwork) []string {
	return []string{n.Name, n.URL, fmt.Sprint(n.Current), fmt.Sprint(n.SignedIn)}
}}

func (c *config) show(n network) shownNetwork {
	return shownNetwork{n.Name, n.URL, n.Name == c.Current, n.Credential != ""}
}

func (a *app) networksCommand() *cobra.Command {
	saved := func(h help, run func(c *config, name string) error) *cobra.Command {
		return local(h, func(_ context.Context, args []string) error {
			c, err := loadConfig()
			if err != nil {
				return err
			}
			return run(c, strings.Join(args, ""))
		})
	}
	var address string
	add := saved(doc("add NAME", "Save a relay under a name", "parley networks add home --relay-url https://relay.example.com"), func(c *config, name string) error {
		if _, err := a2a.ParseURL(address); err != nil {
			return fmt.Errorf("--relay-url: %w", err)
		}
		if _, taken := c.Networks[name]; taken {
			return fmt.Errorf("a relay is already saved as %q; remove it first", name)
		}
		c.Networks[name], c.Current = network{URL: strings.TrimRight(address, "/")}, cmp.Or(c.Current, name)
		return c.save()
	})
	add.Flags().StringVar(&address, "relay-url", "", "the relay's URL")
	add.Flags().String("app-url", "", "ignored: one URL serves everything")
	require(add, "relay-url")

	return group("networks", "Switch between saved relays", add,
		saved(doc("list", "List the saved relays", "parley networks list"), func(c *config, _ string) error {
			var shown []shownNetwork
			for _, name := range slices.Sorted(maps.Keys(c.Networks)) {
				n, _ := c.named(name)
				shown = append(shown, c.show(n))
			}
			return networksTable.print(a, shown, shown)
		}),
		local(doc("show", "Show the relay in use", "parley networks show"), func(context.Context, []string) error {
			c, n, err := a.choose()
			if err != nil {
				return err
			}
			return networksTable.printOne(a, c.show(n))
		}),
		saved(doc("use NAME", "Make a saved relay the current one", "parley networks use home"), func(c *config, name string) error {
			n, err := c.named(name)
			if err != nil {
				return err
			}
			return c.use(n)
		}),
		saved(doc("remove NAME", "Forget a saved relay", "parley networks remove home"), func(c *config, name string) error {
			if _, err := c.named(name); err != nil {
				return err
			}
			if delete(c.Networks, name); c.Current == name {
				c.Current = ""
			}
			return c.save()
		}))
}
