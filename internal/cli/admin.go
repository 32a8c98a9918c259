package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
)

var (
	codeTable = table[api.SignupCode]{"code,for,expires", func(c api.SignupCode) []string {
		return []string{c.Code, api.OrZero(c.Email), when(&c.ExpiresAt)}
	}}
	usersTable = table[api.RelayUser]{"id,account,email,name,joined,standing", func(u api.RelayUser) []string {
		var standing string
		if u.SuspendedAt != nil {
			standing = "suspended"
		} else if u.IsAdmin {
			standing = "admin"
		} else if u.Guest {
			standing = "guest"
		}
		return []string{u.ID, u.Account, u.Email, u.DisplayName, when(&u.CreatedAt), standing}
	}}
	resetTable = table[api.PasswordReset]{"for,code,expires", func(r api.PasswordReset) []string {
		return []string{r.Email, r.Code, when(&r.ExpiresAt)}
	}}
	originsTable = table[api.Origin]{"address,accounts", func(o api.Origin) []string {
		return []string{o.Address, strings.Join(o.Accounts, ", ")}
	}}
	signingKeysTable = table[api.SigningKey]{"kid,signs from,leaves the jwks", func(k api.SigningKey) []string {
		return []string{k.ID, when(k.SignsFrom), when(k.ExpiresAt)}
	}}
)

func (a *app) usersCommand() *cobra.Command {
	var req api.SignupCodeRequest
	invite := one(a, doc("invite", "Issue a code with which one person can sign up", "parley users invite", "parley users invite --email bob@example.com"), codeTable,
		func(ctx context.Context, c *client.Client, _ []string) (api.SignupCode, error) {
			code, err := c.InviteUser(ctx, req)
			if err == nil {
				say("They should run: parley signup --url %s --email EMAIL --name NAME --code %s", c.URL(), code.Code)
			}
			return code, err
		})
	invite.Flags().StringVar(&req.Email, "email", "", "let only this email use the code")
	refuseEmpty(invite, "email")

	var filter api.UserFilter
	list := many(a, doc("list [USER]", "List the relay's users, newest first, or find one", "parley users list", "parley users list bob@example.com"), usersTable, &filter.Page,
		func(ctx context.Context, c *client.Client, args []string) (api.List[api.RelayUser], error) {
			filter.User = args[0]
			return c.Users(ctx, filter)
		})
	suspend := one(a, doc("suspend USER", "Lock a user out, with their keys and their personal agents", "parley users suspend bob@example.com"), usersTable,
		func(ctx context.Context, c *client.Client, args []string) (api.RelayUser, error) {
			return c.SuspendUser(ctx, args[0])
		})
	reinstate := one(a, doc("reinstate USER", "Let a suspended user back in", "parley users reinstate bob@example.com"), usersTable,
		func(ctx context.Context, c *client.Client, args []string) (api.RelayUser, error) {
			return c.ReinstateUser(ctx, args[0])
		})
	cmd := group("users", "Manage the relay's users (admins only)", invite, list, suspend, reinstate, a.resetPasswordCommand())
	cmd.AddCommand(a.signupCodeCommands()...)
	return cmd
}

func (a *app) resetPasswordCommand() *cobra.Command {
	var req api.PasswordResetRequest
	cmd := one(a, doc("reset-password USER", "Withdraw a user's password, end their logins, and issue a reset code", "parley users reset-password bob@example.com"), resetTable,
		func(ctx context.Context, c *client.Client, args []string) (api.PasswordReset, error) {
			reset, err := c.ResetPassword(ctx, args[0], req)
			if err == nil {
				say("They should open %s", reset.URL)
				say("or run: parley password recover --url %s %s", c.URL(), reset.Code)
			}
			return reset, err
		})
	cmd.Flags().BoolVar(&req.RevokeKeys, "revoke-keys", false, "also revoke their owner keys; their agents' keys stay")
	return cmd
}

func (a *app) originsCommand() *cobra.Command {
	var page api.Page
	return group("origins", "Share private gateway addresses between accounts (admins only)",
		many(a, doc("list", "List the private addresses that accounts hold", "parley origins list"), originsTable, &page,
			func(ctx context.Context, c *client.Client, _ []string) (api.List[api.Origin], error) {
				return c.Origins(ctx, page)
			}),
		a.action(doc("allow URL ACCOUNT", "Let another account register a private address", "parley origins allow http://192.168.1.20:18800 bob"),
			func(ctx context.Context, c *client.Client, args []string) error {
				origins, err := c.AllowOrigin(ctx, api.OriginRequest{URL: args[0], Account: args[1]})
				if err != nil {
					return err
				}
				return originsTable.print(a, origins, origins)
			}))
}

func (a *app) keysCommand() *cobra.Command {
	var req api.RotateRequest
	rotate := a.action(doc("rotate", "Replace the keys that sign calls, receipts, checkpoints and manifests", "parley keys rotate", "parley keys rotate --now").
		more("The new key is published at once and signs from five minutes later, when every cached JWKS\nhas it. The old key stays in the JWKS for a day more. So no call fails."),
		func(ctx context.Context, c *client.Client, _ []string) error {
			keys, err := c.RotateSigningKey(ctx, req)
			if err != nil {
				return err
			}
			return signingKeysTable.print(a, keys, keys)
		})
	rotate.Flags().BoolVar(&req.Now, "now", false, "the old key has leaked: withdraw it at once, even if some calls fail")
	return group("keys", "Manage the relay's signing keys (admins only)", rotate)
}
