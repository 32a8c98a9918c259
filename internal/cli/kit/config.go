package kit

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
	"github.com/parley-relay/parley/internal/format/safefile"
	"github.com/parley-relay/parley/internal/format/wire"
)

// DefaultURL is where a relay on this machine listens.
const DefaultURL = "http://127.0.0.1:8090"

// Config is the CLI's saved logins, one for each relay.
type Config struct {
	Current  string             `json:"current"`
	Networks map[string]Network `json:"networks"`

	Path string `json:"-"` // the file that it was read from
}

// Network is a saved relay, with the credential for it.
type Network struct {
	Name       string `json:"-"`
	URL        string `json:"url"`
	Credential string `json:"credential,omitempty"`
	Minted     bool   `json:"minted,omitzero"` // the CLI made the key, so logging out revokes it

	EarlierLogins []string `json:"earlier_logins,omitempty"` // hashes, so that a password change keeps what they set up
}

// LoadConfig reads the saved relays.
func LoadConfig() (*Config, error) {
	c := &Config{Path: os.Getenv("PARLEY_CONFIG"), Networks: map[string]Network{}}
	if dir, err := os.UserConfigDir(); c.Path == "" && err == nil {
		c.Path = filepath.Join(dir, "parley", "config.json")
	}
	data, err := os.ReadFile(c.Path)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && len(data) == 0) {
		return c, nil
	}
	if err == nil {
		err = wire.Unmarshal(wire.FileText(data), c)
	}
	if err != nil {
		return nil, fmt.Errorf("read the saved logins in %s: %w; mend the file, or delete it and log in again", c.Path, err)
	}
	if c.Networks == nil { // the file says null
		c.Networks = map[string]Network{}
	}
	return c, nil
}

// Save writes the saved relays, for their user alone.
func (c *Config) Save() error {
	if c.Path == "" || c.Path == os.DevNull {
		return errors.New("there is nowhere to save a login; set PARLEY_CONFIG to a file")
	}
	if err := os.MkdirAll(filepath.Dir(c.Path), 0o700); err != nil {
		return err
	}
	return safefile.Write(c.Path, func(f *os.File) error { return wire.Write(f, c) })
}

// Use saves a network as the current one.
func (c *Config) Use(n Network) error {
	c.Networks[n.Name], c.Current = n, n.Name
	return c.Save()
}

// Named returns the saved relay with a name.
func (c *Config) Named(name string) (Network, error) {
	n, found := c.Networks[name]
	if !found {
		return n, BadArgument("no relay is saved as %q; `parley networks list` shows those that are", name)
	}
	n.Name = name
	return n, nil
}

// Choose returns the relay that the flags and the environment ask for. A saved
// credential comes with it only if it was saved for that very URL.
func (a *App) Choose() (*Config, Network, error) {
	c, err := LoadConfig()
	if err != nil {
		return nil, Network{}, err
	}
	if name := cmp.Or(a.Network, c.Current); a.Network != "" || (a.URL == "" && name != "") {
		n, err := c.Named(name)
		return c, n, err
	}
	address := strings.TrimRight(cmp.Or(a.URL, DefaultURL), "/")
	u, err := a2a.ParseURL(address)
	if err != nil {
		return nil, Network{}, BadArgument("the relay's URL: %w", err)
	}
	for _, name := range append([]string{c.Current}, slices.Sorted(maps.Keys(c.Networks))...) {
		if n, _ := c.Named(name); n.URL == address {
			return c, n, nil
		}
	}
	return c, Network{Name: u.Host + u.Path, URL: address}, nil
}

// Client returns a client of the relay that the flags, the environment or the saved login name.
func (a *App) Client() (*client.Client, error) {
	_, n, err := a.Choose()
	return client.New(n.URL, cmp.Or(strings.TrimSpace(os.Getenv("PARLEY_API_KEY")), n.Credential)), err
}

// App holds what every command shares.
type App struct {
	JSON    bool
	Network string
	URL     string
}
