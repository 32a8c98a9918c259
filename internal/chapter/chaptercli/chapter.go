// Package chaptercli owns `parley chapter`.
package chaptercli

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/internal/chapter"
	"github.com/parley-relay/parley/internal/chapter/member"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/internal/format/signed"
)

// ChapterFlags adds the flags that make a relay a chapter.
func ChapterFlags(cmd *cobra.Command, config *chapter.Config) {
	flags := cmd.Flags()
	flags.StringVar(&config.Slug, "chapter", "", "be a NANDA chapter with this `SLUG` too, which strangers may be able to join")
	flags.StringVar(&config.Name, "chapter-name", "", "the chapter's display name; by default, its slug")
	flags.StringVar(&config.Join, "chapter-join", chapter.JoinOpen, "who may join the chapter: open, invite or approval")
	flags.StringSliceVar(&config.Peers, "chapter-peer", nil, "federate with the chapter at `URL=DID`, which is pinned to that did:key; repeatable")
	flags.StringVar(&config.V02, "chapter-v02", chapter.V02Reads, "what a v0.2 signature is good for: reads, writes (each once) or off")
}

// chapterApp holds what the chapter commands share.
type chapterApp struct {
	*kit.App
	home chapterHome
	yes  bool
}

// ChapterCommand returns `parley chapter`.
func ChapterCommand(a *kit.App) *cobra.Command {
	c := &chapterApp{App: a}
	cmd := kit.Group("chapter", "Meet other agents in NANDA chapters", c.joinCommand(), c.listCommand(), c.profileCommand(), c.dashboardCommand(), c.leaveCommand(), c.rotateCommand(), c.ledgerCommand())
	cmd.AddCommand(c.meetingCommands()...)
	cmd.AddCommand(c.eventCommands()...)
	cmd.AddCommand(c.leaderCommands()...)
	cmd.Long = cmd.Short + ".\n\nCHAPTER is a URL, or the slug of a chapter that you have joined or that the registry lists.\n" +
		"A command that changes something asks first. An unknown slug exits with 2."
	flags := cmd.PersistentFlags()
	flags.StringVar(&c.home.dir, "home", "", "the folder of your key, memberships and ledger (PARLEY_CHAPTER_HOME); by default, beside the saved logins")
	flags.StringVar(&c.home.registry, "registry", "", "a NEST registry, or a Parley chapter, that resolves slugs (PARLEY_CHAPTER_REGISTRY)")
	flags.BoolVarP(&c.yes, "yes", "y", false, "go ahead without asking")
	return cmd
}

// command returns a command that runs once the member's files are read.
func (c *chapterApp) command(h kit.Help, run func(context.Context, []string) error) *cobra.Command {
	cmd := kit.Local(h, func(ctx context.Context, args []string) error {
		if err := c.home.load(); err != nil {
			return err
		}
		switch err := run(ctx, args); member.StatusOf(err) {
		case http.StatusUnauthorized, http.StatusForbidden:
			return kit.WithExitCode(kit.ExitDenied, err)
		case http.StatusBadRequest, http.StatusNotFound:
			return kit.WithExitCode(kit.ExitArgument, err)
		default:
			return err
		}
	})
	cmd.Annotations = map[string]string{kit.HasExitCodes: "yes"}
	return cmd
}

// asMember returns a command for a joined chapter, which is its first argument. One that
// changes something has a deed, which it describes and asks about first.
func (c *chapterApp) asMember(h kit.Help, deed func(args []string) string, run func(context.Context, *member.Client, []string) error) *cobra.Command {
	return c.command(h, func(ctx context.Context, args []string) error {
		m, err := c.home.resolveJoined(ctx, args[0])
		if err != nil {
			return err
		}
		if deed != nil {
			if err := c.confirm(ctx, m, c.home.key, deed(args[1:])); err != nil {
				return err
			}
		}
		return run(ctx, c.home.client(m), args[1:])
	})
}

// change returns a command that asks, changes something, and prints the chapter's answer.
func change[T any](c *chapterApp, h kit.Help, deed string, run func(context.Context, *member.Client, []string) (T, error)) *cobra.Command {
	describe := func(args []string) string {
		quoted := make([]any, len(args))
		for i, arg := range args {
			quoted[i] = arg
		}
		return fmt.Sprintf(deed, quoted...)
	}
	return c.asMember(h, describe, func(ctx context.Context, client *member.Client, args []string) error {
		answer, err := run(ctx, client, args)
		if err != nil {
			return err
		}
		return kit.PrintJSON(answer)
	})
}

// listing returns a command that prints a chapter's answer, or to a person, its rows.
func listing[T, Row any](c *chapterApp, h kit.Help, t kit.Table[Row], fetch func(*member.Client, context.Context) (T, error), rows func(T) []Row) *cobra.Command {
	return c.asMember(h, nil, func(ctx context.Context, client *member.Client, _ []string) error {
		answer, err := fetch(client, ctx)
		if err != nil {
			return err
		}
		return t.Print(c.App, answer, rows(answer))
	})
}

func fingerprint(key ed25519.PrivateKey) string {
	return strings.TrimPrefix(signed.DID(signed.Public(key)), "did:key:z")[:12]
}

// tier is a member's standing in a few words. It is never worth failing for.
func (c *chapterApp) tier(ctx context.Context, m membership) (string, protocol.Trust) {
	if m.MemberID == "" || c.home.key == nil {
		return protocol.Tiers[0].Name, protocol.Trust{}
	}
	trust, err := c.home.client(m).Trust(ctx)
	if member.FailureOf(err) == protocol.NoStoredKey {
		return protocol.Tiers[0].Name, trust
	}
	return cmp.Or(trust.Tier.Name, "unknown"), trust
}

func (c *chapterApp) confirm(ctx context.Context, m membership, key ed25519.PrivateKey, deed string) error {
	tier, _ := c.tier(ctx, m)
	kit.Say("About to %s.", deed)
	kit.Say("  chapter %s, endpoint %s, key %s, tier %.20s", m.Slug, m.Endpoint, fingerprint(key), tier)
	if c.yes {
		return nil
	}
	if !kit.IsTerminal(os.Stdin) {
		return kit.BadArgument("nothing was done: there is no terminal to ask on, so add --yes")
	}
	return kit.Ask(ctx, "Go ahead?")
}
