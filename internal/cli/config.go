package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/safefile"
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

	EarlierLogins []string `json:"earlier_logins,omitempty"` // hashes, so that a password change keeps what they set up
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
	if c.Networks == nil { // the file says null
		c.Networks = map[string]network{}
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
	return safefile.Write(c.path, func(f *os.File) error { return wire.Write(f, c) })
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
