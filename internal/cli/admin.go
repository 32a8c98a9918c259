package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

var (
	codeTable = kit.NewTable("code,for,expires", func(c api.SignupCode) []string {
		return []string{c.Code, api.OrZero(c.Email), kit.When(&c.ExpiresAt)}
	})
	usersTable = kit.NewTable("id,account,email,name,joined,standing", func(u api.RelayUser) []string {
		var standing string
		if u.SuspendedAt != nil {
			standing = "suspended"
		} else if u.IsAdmin {
			standing = "admin"
		} else if u.Guest {
			standing = "guest"
		}
		return []string{u.ID, u.Account, u.Email, u.DisplayName, kit.When(&u.CreatedAt), standing}
	})
	resetTable = kit.NewTable("for,code,expires", func(r api.PasswordReset) []string {
		return []string{r.Email, r.Code, kit.When(&r.ExpiresAt)}
	})
	originsTable = kit.NewTable("address,accounts", func(o api.Origin) []string {
		return []string{o.Address, strings.Join(o.Accounts, ", ")}
	})
	signingKeysTable = kit.NewTable("kid,signs from,leaves the jwks", func(k api.SigningKey) []string {
		return []string{k.ID, kit.When(k.SignsFrom), kit.When(k.ExpiresAt)}
	})
)

func usersCommand(a *kit.App) *cobra.Command {
	var req api.SignupCodeRequest
	invite := kit.One(a, kit.Doc("invite", "Issue a code with which one person can sign up", "parley users invite", "parley users invite --email bob@example.com"), codeTable,
		func(ctx context.Context, c *client.Client, _ []string) (api.SignupCode, error) {
			code, err := c.InviteUser(ctx, req)
			if err == nil {
				kit.Say("They should run: parley signup --url %s --email EMAIL --name NAME --code %s", c.URL(), code.Code)
			}
			return code, err
		})
	invite.Flags().StringVar(&req.Email, "email", "", "let only this email use the code")
	kit.RefuseEmpty(invite, "email")

	var filter api.UserFilter
	list := kit.Many(a, kit.Doc("list [USER]", "List the relay's users, newest first, or find one", "parley users list", "parley users list bob@example.com"), usersTable, &filter.Page,
		func(ctx context.Context, c *client.Client, args []string) (api.List[api.RelayUser], error) {
			filter.User = args[0]
			return c.Users(ctx, filter)
		})
	suspend := kit.One(a, kit.Doc("suspend USER", "Lock a user out, with their keys and their personal agents", "parley users suspend bob@example.com"), usersTable, kit.ByID((*client.Client).SuspendUser))
	reinstate := kit.One(a, kit.Doc("reinstate USER", "Let a suspended user back in", "parley users reinstate bob@example.com"), usersTable, kit.ByID((*client.Client).ReinstateUser))
	cmd := kit.Group("users", "Manage the relay's users (admins only)", invite, list, suspend, reinstate, resetPasswordCommand(a))
	cmd.AddCommand(signupCodeCommands(a)...)
	return cmd
}

func resetPasswordCommand(a *kit.App) *cobra.Command {
	var req api.PasswordResetRequest
	cmd := kit.One(a, kit.Doc("reset-password USER", "Withdraw a user's password, end their logins, and issue a reset code", "parley users reset-password bob@example.com"), resetTable,
		func(ctx context.Context, c *client.Client, args []string) (api.PasswordReset, error) {
			reset, err := c.ResetPassword(ctx, args[0], req)
			if err == nil {
				kit.Say("They should open %s", reset.URL)
				kit.Say("or run: parley password recover --url %s %s", c.URL(), reset.Code)
			}
			return reset, err
		})
	cmd.Flags().BoolVar(&req.RevokeKeys, "revoke-keys", false, "also revoke their owner keys; their agents' keys stay")
	return cmd
}

func originsCommand(a *kit.App) *cobra.Command {
	var page api.Page
	return kit.Group("origins", "Share private gateway addresses between accounts (admins only)",
		kit.Many(a, kit.Doc("list", "List the private addresses that accounts hold", "parley origins list"), originsTable, &page,
			func(ctx context.Context, c *client.Client, _ []string) (api.List[api.Origin], error) {
				return c.Origins(ctx, page)
			}),
		a.Action(kit.Doc("allow URL ACCOUNT", "Let another account register a private address", "parley origins allow http://192.168.1.20:18800 bob"),
			func(ctx context.Context, c *client.Client, args []string) error {
				origins, err := c.AllowOrigin(ctx, api.OriginRequest{URL: args[0], Account: args[1]})
				if err != nil {
					return err
				}
				return originsTable.Print(a, origins, origins)
			}))
}

func keysCommand(a *kit.App) *cobra.Command {
	var req api.RotateRequest
	rotate := a.Action(kit.Doc("rotate", "Replace the keys that sign calls, receipts, checkpoints and manifests", "parley keys rotate", "parley keys rotate --now").
		More("The new key is published at once and signs from five minutes later, when every cached JWKS\nhas it. The old key stays in the JWKS for a day more. So no call fails."),
		func(ctx context.Context, c *client.Client, _ []string) error {
			keys, err := c.RotateSigningKey(ctx, req)
			if err != nil {
				return err
			}
			return signingKeysTable.Print(a, keys, keys)
		})
	rotate.Flags().BoolVar(&req.Now, "now", false, "the old key has leaked: withdraw it at once, even if some calls fail")
	return kit.Group("keys", "Manage the relay's signing keys (admins only)", rotate)
}
