package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/internal/domain/auth"
)

// loginDays is the life of the key that the CLI saves, in place of a token that lasts a day.
const loginDays = 90

func meCells(me api.Me) []string {
	var accounts []string
	for _, m := range me.Memberships {
		accounts = append(accounts, m.Slug+" ("+string(m.Role)+")")
	}
	cells := []string{me.User.Email, strings.Join(accounts, ", "), "", ""}
	if me.Agent != nil {
		cells[2] = me.Agent.Ref()
	}
	if me.User.IsAdmin {
		cells[3] = "yes"
	}
	return cells
}

const meHeaders = "user,accounts,acting as,relay admin"

var sessionTable = kit.NewTable(meHeaders, func(s api.Session) []string { return meCells(s.Me) })

// signIn asks for a password, starts a session with it, and saves a key.
func signIn(ctx context.Context, a *kit.App, fromStdin, isNew bool, start func(c *client.Client, password string) (api.Session, error)) error {
	saved, n, err := a.Choose()
	if err != nil {
		return err
	}
	password, err := readPassword(ctx, fromStdin, isNew)
	if err != nil {
		return err
	}
	session, err := start(client.New(n.URL, ""), password)
	if err != nil {
		return err
	}
	n.Credential, err = mintLoginKey(ctx, n.URL, session)
	if err != nil {
		return err
	}
	n.Minted = true
	return errors.Join(sessionTable.PrintOne(a, session), remember(ctx, saved, n))
}

// mintLoginKey returns the key to save for a session.
func mintLoginKey(ctx context.Context, url string, session api.Session) (string, error) {
	host, _ := os.Hostname()
	key, err := client.New(url, session.Token).CreateKey(ctx, api.KeyRequest{Name: api.LoginKeyPrefix + host, ExpiresInDays: new(loginDays)})
	return key.Plaintext, err
}

// endLogin revokes a saved credential, if signing in made it.
func endLogin(ctx context.Context, n kit.Network) {
	if !n.Minted {
		return
	}
	if err := client.New(n.URL, n.Credential).LogOut(ctx); err != nil && api.CodeOf(err) != api.Unauthorized {
		kit.Say("The earlier login could not be revoked (%v). Revoke it later with `parley connections revoke` or `parley api-keys revoke`.", err)
	}
}

// loginsSoFar returns the hashes of the latest logins that this machine has had, with the saved one.
// A name would not do, since whoever has the password can give a login any name.
func loginsSoFar(n kit.Network) []string {
	if !n.Minted {
		return n.EarlierLogins
	}
	hashes := slices.Concat(n.EarlierLogins, []string{auth.Hash(n.Credential)})
	return hashes[max(0, len(hashes)-api.MaxEarlierLogins):]
}

// remember saves a login, and ends the one that it replaces.
func remember(ctx context.Context, saved *kit.Config, n kit.Network) error {
	replaced := saved.Networks[n.Name]
	n.EarlierLogins = loginsSoFar(replaced)
	if err := saved.Use(n); err != nil {
		return err
	}
	if replaced.Credential != n.Credential {
		endLogin(ctx, replaced)
	}
	kit.Say("Signed in to %s.", n.URL)
	if key := os.Getenv("PARLEY_API_KEY"); key != "" && key != n.Credential {
		kit.Say("PARLEY_API_KEY is set, and commands use it instead of this login.")
	}
	return nil
}

func signupCommand(a *kit.App) *cobra.Command {
	var req api.SignupRequest
	var fromStdin bool
	cmd := kit.Local(kit.Doc("signup", "Create your user and personal account, and sign in",
		"parley signup --email ada@example.com --name Ada --code CODE",
		`echo "$PASSWORD" | parley signup --url https://relay.example.com --email ada@example.com --name Ada --code CODE --password-stdin`),
		func(ctx context.Context, _ []string) error {
			return signIn(ctx, a, fromStdin, true, func(c *client.Client, password string) (api.Session, error) {
				req.Password = password
				return c.SignUp(ctx, req)
			})
		})
	cmd.Flags().StringVar(&req.Email, "email", "", "your email; the part before the @ names your account")
	cmd.Flags().StringVar(&req.Name, "name", "", "your name")
	cmd.Flags().StringVar(&req.Code, "code", "", "a code from an admin, or the setup code that a new relay prints")
	cmd.Flags().BoolVar(&fromStdin, "password-stdin", false, "read the password from stdin")
	kit.Require(cmd, "email", "name")
	return cmd
}

func loginCommand(a *kit.App) *cobra.Command {
	var email, key, method string
	var fromStdin, noBrowser bool
	cmd := kit.Local(kit.Doc("login", "Sign in, and save the login",
		"parley login --url https://relay.example.com", "parley login --method device", "parley login --email ada@example.com", "parley login --api-key @key.txt").
		More("With no flags, it opens the relay's console in your browser. Where the browser is on another\nmachine, as over SSH, it shows a code to enter there instead."),
		func(ctx context.Context, _ []string) error {
			switch {
			case !slices.Contains([]string{"", "browser", "device", "password", "api-key"}, method):
				return errors.New("--method can be browser, device, password or api-key")
			case method == "api-key" || (method == "" && key != ""):
				return saveKey(ctx, a, key)
			case method == "device" || (method == "" && email == "" && !fromStdin && !noBrowser && !hasBrowser()):
				return loginByDevice(ctx, a)
			case method == "browser" || (method == "" && email == "" && !fromStdin):
				return loginByBrowser(ctx, a, !noBrowser)
			case email == "":
				return errors.New("give --email to sign in with a password")
			}
			return signIn(ctx, a, fromStdin, false, func(c *client.Client, password string) (api.Session, error) {
				return c.LogIn(ctx, api.LoginRequest{Email: email, Password: password})
			})
		})
	cmd.Flags().StringVar(&email, "email", "", "your email")
	cmd.Flags().BoolVar(&fromStdin, "password-stdin", false, "read the password from stdin")
	cmd.Flags().StringVar(&key, "api-key", "", "an owner key or an agent key, or @file")
	cmd.Flags().StringVar(&method, "method", "", "browser, device, password or api-key; implied by the other flags")
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "print the address to open, and do not open it")
	return cmd
}

func configureCommand(a *kit.App) *cobra.Command {
	var key string
	cmd := kit.Local(kit.Doc("configure", "Save an API key as the login", "parley configure --url https://relay.example.com --api-key @key.txt"),
		func(ctx context.Context, _ []string) error { return saveKey(ctx, a, key) })
	cmd.Flags().StringVar(&key, "api-key", "", "an owner key or an agent key, or @file; by default PARLEY_API_KEY")
	return cmd
}

func saveKey(ctx context.Context, a *kit.App, argument string) error {
	saved, n, err := a.Choose()
	key, unreadable := kit.TextArgument("--api-key", cmp.Or(argument, os.Getenv("PARLEY_API_KEY")))
	err = cmp.Or(err, unreadable)
	if err != nil {
		return err
	}
	return adopt(ctx, a, saved, n, strings.TrimSpace(string(key)), false)
}

// adopt saves a credential as the login, once the relay has said whose it is.
func adopt(ctx context.Context, a *kit.App, saved *kit.Config, n kit.Network, credential string, minted bool) error {
	n.Credential, n.Minted = credential, minted
	me, err := client.New(n.URL, n.Credential).Me(ctx)
	if err != nil {
		return err
	}
	return errors.Join(kit.NewTable(meHeaders, meCells).PrintOne(a, me), remember(ctx, saved, n))
}

func logoutCommand(a *kit.App) *cobra.Command {
	return kit.Local(kit.Doc("logout", "Forget the saved login, and revoke the key that signing in made", "parley logout"), func(ctx context.Context, _ []string) error {
		saved, n, err := a.Choose()
		if err != nil || n.Credential == "" {
			return err
		}
		endLogin(ctx, n)
		saved.Networks[n.Name] = kit.Network{URL: n.URL, EarlierLogins: loginsSoFar(n)}
		return saved.Save()
	})
}

func whoamiCommand(a *kit.App) *cobra.Command {
	type identity struct {
		Network string `json:"network"`
		Auth    string `json:"auth"`
		api.Me
	}
	shown := kit.NewTable("relay,"+meHeaders, func(id identity) []string { return append([]string{id.Network}, meCells(id.Me)...) })
	return kit.One(a, kit.Doc("whoami", "Show whom your credential stands for", "parley whoami"), shown,
		func(ctx context.Context, c *client.Client, _ []string) (identity, error) {
			me, err := c.Me(ctx)
			id := identity{Network: c.URL(), Auth: "owner", Me: me}
			if me.Agent != nil {
				id.Auth = "agent"
			}
			return id, err
		})
}
