package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/internal/format/wire"
)

func passwordCommand(a *kit.App) *cobra.Command {
	return kit.Group("password", "Change or recover your password", changePasswordCommand(a), recoverPasswordCommand(a))
}

func changePasswordCommand(a *kit.App) *cobra.Command {
	var req api.PasswordChange
	var fromStdin bool
	cmd := a.Action(kit.Doc("change", "Change your password, and end your other logins", "parley password change",
		`printf '%s\n%s\n' "$OLD" "$NEW" | parley password change --password-stdin`),
		func(ctx context.Context, c *client.Client, _ []string) (err error) {
			req.Current, req.New, err = readOldAndNewPassword(ctx, fromStdin)
			if err != nil {
				return err
			}
			me, err := c.Me(ctx)
			if err != nil {
				return err
			}
			if _, n, err := a.Choose(); err == nil {
				req.EarlierLogins = n.EarlierLogins
			}
			if err := c.ChangePassword(ctx, req); err != nil {
				return err
			}
			kit.Say("Your password is changed, and your browsers and other machines are signed out.")
			kit.Say("The links, webhooks and wake URLs that your other logins made have ended.")
			return renewLogin(ctx, a, c, api.LoginRequest{Email: me.User.Email, Password: req.New})
		})
	cmd.Flags().BoolVar(&fromStdin, "password-stdin", false, "read two lines from stdin: the current password, then the new one")
	cmd.Flags().BoolVar(&req.RevokeKeys, "revoke-keys", false, "also revoke your other owner keys, and end the webhooks, links and invites that your logins made")
	return cmd
}

// renewLogin signs in again, if c's credential was the saved login and has ended with the old password.
func renewLogin(ctx context.Context, a *kit.App, c *client.Client, req api.LoginRequest) error {
	if _, err := c.Me(ctx); api.CodeOf(err) != api.Unauthorized {
		return nil
	}
	if os.Getenv("PARLEY_API_KEY") != "" {
		kit.Say("PARLEY_API_KEY held a login, which has ended with the old password.")
		return nil
	}
	saved, n, err := a.Choose()
	if err != nil {
		return err
	}
	n.EarlierLogins = loginsSoFar(n)
	session, err := client.New(n.URL, "").LogIn(ctx, req)
	if err == nil {
		n.Credential, err = mintLoginKey(ctx, n.URL, session)
	}
	if err != nil {
		return fmt.Errorf("this machine's login ended too, and could not be renewed; run `parley login`: %w", err)
	}
	n.Minted = true
	saved.Networks[n.Name] = n
	return saved.Save()
}

func readOldAndNewPassword(ctx context.Context, fromStdin bool) (current, next string, err error) {
	if fromStdin {
		text, err := io.ReadAll(io.LimitReader(os.Stdin, 8<<10))
		lines := strings.FieldsFunc(string(wire.FileText(text)), func(r rune) bool { return r == '\r' || r == '\n' })
		if err != nil || len(lines) != 2 {
			return "", "", errors.Join(err, errors.New("stdin must hold two lines: the current password, then the new one"))
		}
		return lines[0], lines[1], nil
	}
	if kit.IsTerminal(os.Stdin) {
		current, err = promptSecret(ctx, "Current password: ")
		if err != nil {
			return "", "", err
		}
		kit.Say("Now choose the new one.")
	}
	next, err = readPassword(ctx, false, true)
	return current, next, err
}

func recoverPasswordCommand(a *kit.App) *cobra.Command {
	var fromStdin bool
	cmd := kit.Local(kit.Doc("recover CODE", "Choose a new password with an admin's reset code, and sign in", "parley password recover CODE"),
		func(ctx context.Context, args []string) error {
			return signIn(ctx, a, fromStdin, true, func(c *client.Client, password string) (api.Session, error) {
				return c.RecoverPassword(ctx, api.PasswordRecovery{Code: args[0], New: password})
			})
		})
	cmd.Flags().BoolVar(&fromStdin, "password-stdin", false, "read the new password from stdin")
	return cmd
}

// readPassword prompts on a terminal, twice for a new password, or reads a line of stdin.
func readPassword(ctx context.Context, fromStdin, isNew bool) (string, error) {
	if fromStdin {
		line, err := bufio.NewReader(os.Stdin).ReadBytes('\n')
		if len(line) == 0 {
			return "", fmt.Errorf("read the password from stdin: %w", err)
		}
		return strings.TrimRight(string(wire.FileText(line)), "\r\n"), nil
	}
	if !kit.IsTerminal(os.Stdin) {
		return "", errors.New("there is no terminal to ask for a password on; pipe it in, with --password-stdin")
	}
	password, err := promptSecret(ctx, "Password: ")
	if err == nil && isNew {
		if again, _ := promptSecret(ctx, "Password again: "); again != password {
			return "", errors.New("the two passwords differ")
		}
	}
	return password, err
}

func promptSecret(ctx context.Context, prompt string) (string, error) {
	fd := int(os.Stdin.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	// The read cannot be interrupted, and Ctrl-C must not leave the terminal silent.
	defer context.AfterFunc(ctx, func() {
		_ = term.Restore(fd, state)
		os.Exit(kit.ExitFailure)
	})()
	fmt.Fprint(os.Stderr, prompt)
	defer fmt.Fprintln(os.Stderr)
	secret, err := term.ReadPassword(fd)
	return string(secret), err
}
