package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/manifest"
)

var pointsTable = table[manifest.Point]{"on,the agent", func(p manifest.Point) []string { return []string{p.Topic, p.Says} }}

func (a *app) printManifest(m api.Manifest, err error) error {
	if err != nil {
		return err
	}
	points := []manifest.Point{{Topic: "Everything", Says: "may do nothing: its manifest is revoked"}}
	if !m.Revoked {
		points = manifest.Describe(m.Mandate)
	}
	say("Version %d, signed %s.", m.Version, when(&m.SignedAt))
	return pointsTable.print(a, m, points)
}

func (a *app) manifestCommand() *cobra.Command {
	var version int
	var jwks string
	show := a.action(doc("show AGENT", "Show the manifest of your agent, or of a friend", "parley manifest show assistant", "parley manifest show assistant --json > signed.json"),
		func(ctx context.Context, c *client.Client, args []string) error {
			return a.printManifest(c.Manifest(ctx, args[0], version))
		})
	show.Aliases = []string{"get"}
	show.Flags().IntVar(&version, "version", 0, "an earlier version")

	type verified struct {
		Type string `json:"type"`
		Hash string `json:"hash"`
	}
	verify := local(doc("verify FILE", "Check a signed manifest, contract document or reputation entry offline", "parley manifest verify signed.json --jwks jwks.json"),
		func(ctx context.Context, args []string) error {
			document, err := jsonArgument("FILE", "@"+strings.TrimPrefix(args[0], "@"))
			if err != nil {
				return err
			}
			keys, err := a.relayKeys(ctx, jwks)
			if err != nil {
				return err
			}
			var v verified
			if v.Type, v.Hash, err = grants.VerifyDocument(document, keys); err != nil {
				return fmt.Errorf("%s does not verify: %w", args[0], err)
			}
			return table[verified]{"verified,hash", func(v verified) []string { return []string{v.Type, v.Hash} }}.printOne(a, v)
		})
	jwksFlag(verify, &jwks)

	return group("manifest", "Say what an agent may commit you to", show, verify,
		a.action(doc("set AGENT FILE", "Sign a JSON or YAML file as the agent's next manifest", "parley manifest set assistant manifest.yaml"),
			func(ctx context.Context, c *client.Client, args []string) error {
				file, err := textArgument("FILE", "@"+strings.TrimPrefix(args[1], "@"))
				if err != nil {
					return err
				}
				return a.printManifest(c.SetManifestFile(ctx, args[0], file))
			}),
		a.action(doc("revoke AGENT", "Stop an agent from calling and answering until it has a new manifest", "parley manifest revoke assistant"),
			func(ctx context.Context, c *client.Client, args []string) error {
				return a.printManifest(c.RevokeManifest(ctx, args[0]))
			}))
}
