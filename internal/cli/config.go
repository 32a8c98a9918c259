package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/server"
	"github.com/parley-relay/parley/internal/wire"
)

const defaultURL = "http://127.0.0.1:8090"

// config is the CLI's saved logins, one for each relay.
type config struct {
	Current  string             `json:"current"`
	Networks map[string]network `json:"networks"`

	path string
}

type network struct {
	Name       string `json:"-"`
	URL        string `json:"url"`
	Credential string `json:"credential,omitempty"`
	Minted     bool   `json:"minted,omitzero"` // the CLI made the key, so logging out revokes it
}

func loadConfig() (*config, error) {
	c := &config{path: os.Getenv("PARLEY_CONFIG"), Networks: map[string]network{}}
	if dir, err := os.UserConfigDir(); c.path == "" && err == nil {
		c.path = filepath.Join(dir, "parley", "config.json")
	}
	data, err := os.ReadFile(c.path)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && len(data) == 0) {
		return c, nil
	}
	if err == nil {
		err = wire.Unmarshal(wire.FileText(data), c)
	}
	if err != nil {
		return nil, fmt.Errorf("read the saved logins in %s: %w; mend the file, or delete it and log in again", c.path, err)
	}
	return c, nil
}

func (c *config) save() error {
	if c.path == "" || c.path == os.DevNull {
		return errors.New("there is nowhere to save a login; set PARLEY_CONFIG to a file")
	}
	if err := os.MkdirAll(filepath.Dir(c.path), 0o700); err != nil {
		return err
	}
	return server.WriteFile(c.path, func(f *os.File) error { return wire.Write(f, c) })
}

// use saves a network as the current one.
func (c *config) use(n network) error {
	c.Networks[n.Name], c.Current = n, n.Name
	return c.save()
}

func (c *config) named(name string) (network, error) {
	n, found := c.Networks[name]
	if !found {
		return n, badArgument("no relay is saved as %q; `parley networks list` shows those that are", name)
	}
	n.Name = name
	return n, nil
}

// choose returns the relay that the flags and the environment ask for. A saved
// credential comes with it only if it was saved for that very URL.
func (a *app) choose() (*config, network, error) {
	c, err := loadConfig()
	if err != nil {
		return nil, network{}, err
	}
	if name := cmp.Or(a.network, c.Current); a.network != "" || (a.url == "" && name != "") {
		n, err := c.named(name)
		return c, n, err
	}
	address := strings.TrimRight(cmp.Or(a.url, defaultURL), "/")
	u, err := a2a.ParseURL(address)
	if err != nil {
		return nil, network{}, badArgument("the relay's URL: %w", err)
	}
	for _, name := range append([]string{c.Current}, slices.Sorted(maps.Keys(c.Networks))...) {
		if n, _ := c.named(name); n.URL == address {
			return c, n, nil
		}
	}
	return c, network{Name: u.Host + u.Path, URL: address}, nil
}

func (a *app) client() (*client.Client, error) {
	_, n, err := a.choose()
	return client.New(n.URL, cmp.Or(strings.TrimSpace(os.Getenv("PARLEY_API_KEY")), n.Credential)), err
}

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
