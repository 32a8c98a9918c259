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
	"github.com/parley-relay/parley/internal/auth"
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

var sessionTable = table[api.Session]{meHeaders, func(s api.Session) []string { return meCells(s.Me) }}

// signIn asks for a password, starts a session with it, and saves a key.
func (a *app) signIn(ctx context.Context, fromStdin, isNew bool, start func(c *client.Client, password string) (api.Session, error)) error {
	saved, n, err := a.choose()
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
	return errors.Join(sessionTable.printOne(a, session), remember(ctx, saved, n))
}

// mintLoginKey returns the key to save for a session.
func mintLoginKey(ctx context.Context, url string, session api.Session) (string, error) {
	host, _ := os.Hostname()
	key, err := client.New(url, session.Token).CreateKey(ctx, api.KeyRequest{Name: api.LoginKeyPrefix + host, ExpiresInDays: new(loginDays)})
	return key.Plaintext, err
}

// endLogin revokes a saved credential, if signing in made it.
func endLogin(ctx context.Context, n network) {
	if !n.Minted {
		return
	}
	if err := client.New(n.URL, n.Credential).LogOut(ctx); err != nil && api.CodeOf(err) != api.Unauthorized {
		say("The earlier login could not be revoked (%v). Revoke it later with `parley connections revoke` or `parley api-keys revoke`.", err)
	}
}

// loginsSoFar returns the hashes of the latest logins that this machine has had, with the saved one.
// A name would not do, since whoever has the password can give a login any name.
func (n network) loginsSoFar() []string {
	if !n.Minted {
		return n.EarlierLogins
	}
	hashes := slices.Concat(n.EarlierLogins, []string{auth.Hash(n.Credential)})
	return hashes[max(0, len(hashes)-api.MaxEarlierLogins):]
}

// remember saves a login, and ends the one that it replaces.
func remember(ctx context.Context, saved *config, n network) error {
	replaced := saved.Networks[n.Name]
	n.EarlierLogins = replaced.loginsSoFar()
	if err := saved.use(n); err != nil {
		return err
	}
	if replaced.Credential != n.Credential {
		endLogin(ctx, replaced)
	}
	say("Signed in to %s.", n.URL)
	if key := os.Getenv("PARLEY_API_KEY"); key != "" && key != n.Credential {
		say("PARLEY_API_KEY is set, and commands use it instead of this login.")
	}
	return nil
}

func (a *app) signupCommand() *cobra.Command {
	var req api.SignupRequest
	var fromStdin bool
	cmd := local(doc("signup", "Create your user and personal account, and sign in",
		"parley signup --email ada@example.com --name Ada --code CODE",
		`echo "$PASSWORD" | parley signup --url https://relay.example.com --email ada@example.com --name Ada --code CODE --password-stdin`),
		func(ctx context.Context, _ []string) error {
			return a.signIn(ctx, fromStdin, true, func(c *client.Client, password string) (api.Session, error) {
				req.Password = password
				return c.SignUp(ctx, req)
			})
		})
	cmd.Flags().StringVar(&req.Email, "email", "", "your email; the part before the @ names your account")
	cmd.Flags().StringVar(&req.Name, "name", "", "your name")
	cmd.Flags().StringVar(&req.Code, "code", "", "a code from an admin, or the setup code that a new relay prints")
	cmd.Flags().BoolVar(&fromStdin, "password-stdin", false, "read the password from stdin")
	require(cmd, "email", "name")
	return cmd
}

func (a *app) loginCommand() *cobra.Command {
	var email, key, method string
	var fromStdin, noBrowser bool
	cmd := local(doc("login", "Sign in, and save the login",
		"parley login --url https://relay.example.com", "parley login --method device", "parley login --email ada@example.com", "parley login --api-key @key.txt").
		more("With no flags, it opens the relay's console in your browser. Where the browser is on another\nmachine, as over SSH, it shows a code to enter there instead."),
		func(ctx context.Context, _ []string) error {
			switch {
			case !slices.Contains([]string{"", "browser", "device", "password", "api-key"}, method):
				return errors.New("--method can be browser, device, password or api-key")
			case method == "api-key" || (method == "" && key != ""):
				return a.saveKey(ctx, key)
			case method == "device" || (method == "" && email == "" && !fromStdin && !noBrowser && !hasBrowser()):
				return a.loginByDevice(ctx)
			case method == "browser" || (method == "" && email == "" && !fromStdin):
				return a.loginByBrowser(ctx, !noBrowser)
			case email == "":
				return errors.New("give --email to sign in with a password")
			}
			return a.signIn(ctx, fromStdin, false, func(c *client.Client, password string) (api.Session, error) {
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

func (a *app) configureCommand() *cobra.Command {
	var key string
	cmd := local(doc("configure", "Save an API key as the login", "parley configure --url https://relay.example.com --api-key @key.txt"),
		func(ctx context.Context, _ []string) error { return a.saveKey(ctx, key) })
	cmd.Flags().StringVar(&key, "api-key", "", "an owner key or an agent key, or @file; by default PARLEY_API_KEY")
	return cmd
}

func (a *app) saveKey(ctx context.Context, argument string) error {
	saved, n, err := a.choose()
	key, unreadable := textArgument("--api-key", cmp.Or(argument, os.Getenv("PARLEY_API_KEY")))
	if err = cmp.Or(err, unreadable); err != nil {
		return err
	}
	return a.adopt(ctx, saved, n, strings.TrimSpace(string(key)), false)
}

// adopt saves a credential as the login, once the relay has said whose it is.
func (a *app) adopt(ctx context.Context, saved *config, n network, credential string, minted bool) error {
	n.Credential, n.Minted = credential, minted
	me, err := client.New(n.URL, n.Credential).Me(ctx)
	if err != nil {
		return err
	}
	return errors.Join(table[api.Me]{meHeaders, meCells}.printOne(a, me), remember(ctx, saved, n))
}

func (a *app) logoutCommand() *cobra.Command {
	return local(doc("logout", "Forget the saved login, and revoke the key that signing in made", "parley logout"), func(ctx context.Context, _ []string) error {
		saved, n, err := a.choose()
		if err != nil || n.Credential == "" {
			return err
		}
		endLogin(ctx, n)
		saved.Networks[n.Name] = network{URL: n.URL, EarlierLogins: n.loginsSoFar()}
		return saved.save()
	})
}

func (a *app) whoamiCommand() *cobra.Command {
	type identity struct {
		Network string `json:"network"`
		Auth    string `json:"auth"`
		api.Me
	}
	shown := table[identity]{"relay," + meHeaders, func(id identity) []string { return append([]string{id.Network}, meCells(id.Me)...) }}
	return one(a, doc("whoami", "Show whom your credential stands for", "parley whoami"), shown,
		func(ctx context.Context, c *client.Client, _ []string) (identity, error) {
			me, err := c.Me(ctx)
			id := identity{Network: c.URL(), Auth: "owner", Me: me}
			if me.Agent != nil {
				id.Auth = "agent"
			}
			return id, err
		})
}
