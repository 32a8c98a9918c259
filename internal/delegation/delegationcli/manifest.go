// Package delegationcli owns the commands for manifests and contracts.
package delegationcli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/internal/delegation"
	"github.com/parley-relay/parley/internal/delegation/manifest"
	"github.com/parley-relay/parley/internal/proof/proofcli"
)

var pointsTable = kit.NewTable("on,the agent", func(p manifest.Point) []string { return []string{p.Topic, p.Says} })

func printManifest(a *kit.App, m api.Manifest, err error) error {
	if err != nil {
		return err
	}
	points := []manifest.Point{{Topic: "Everything", Says: "may do nothing: its manifest is revoked"}}
	if !m.Revoked {
		points = manifest.Describe(m.Mandate)
	}
	kit.Say("Version %d, signed %s.", m.Version, kit.When(&m.SignedAt))
	return pointsTable.Print(a, m, points)
}

// ManifestCommand returns `parley manifest`.
func ManifestCommand(a *kit.App) *cobra.Command {
	var version int
	var jwks string
	show := a.Action(kit.Doc("show AGENT", "Show the manifest of your agent, or of a friend", "parley manifest show assistant", "parley manifest show assistant --json > signed.json"),
		func(ctx context.Context, c *client.Client, args []string) error {
			signed, err := c.Manifest(ctx, args[0], version)
			return printManifest(a, signed, err)
		})
	show.Aliases = []string{"get"}
	show.Flags().IntVar(&version, "version", 0, "an earlier version")

	type verified struct {
		Type string `json:"type"`
		Hash string `json:"hash"`
	}
	verify := kit.Local(kit.Doc("verify FILE", "Check a signed manifest, contract document or reputation entry offline", "parley manifest verify signed.json --jwks jwks.json"),
		func(ctx context.Context, args []string) error {
			document, err := kit.JSONArgument("FILE", "@"+strings.TrimPrefix(args[0], "@"))
			if err != nil {
				return err
			}
			keys, err := proofcli.RelayKeys(ctx, a, jwks)
			if err != nil {
				return err
			}
			var v verified
			v.Type, v.Hash, err = delegation.VerifyDocument(document, keys)
			if err != nil {
				return fmt.Errorf("%s does not verify: %w", args[0], err)
			}
			return kit.NewTable("verified,hash", func(v verified) []string { return []string{v.Type, v.Hash} }).PrintOne(a, v)
		})
	proofcli.JWKSFlag(verify, &jwks)

	return kit.Group("manifest", "Say what an agent may commit you to", show, verify,
		a.Action(kit.Doc("set AGENT FILE", "Sign a JSON or YAML file as the agent's next manifest", "parley manifest set assistant manifest.yaml"),
			func(ctx context.Context, c *client.Client, args []string) error {
				file, err := kit.TextArgument("FILE", "@"+strings.TrimPrefix(args[1], "@"))
				if err != nil {
					return err
				}
				signed, err := c.SetManifestFile(ctx, args[0], file)
				return printManifest(a, signed, err)
			}),
		a.Action(kit.Doc("revoke AGENT", "Stop an agent from calling and answering until it has a new manifest", "parley manifest revoke assistant"),
			func(ctx context.Context, c *client.Client, args []string) error {
				signed, err := c.RevokeManifest(ctx, args[0])
				return printManifest(a, signed, err)
			}))
}
