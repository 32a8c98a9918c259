package chaptercli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/internal/chapter/member"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/internal/format/signed"
)

var chaptersTable = kit.NewTable("slug,name,endpoint", func(c member.Chapter) []string { return []string{c.Slug, c.Name, c.Endpoint} })

func (c *chapterApp) listCommand() *cobra.Command {
	return c.command(kit.Doc("list", "List the registry's chapters or, with no registry, those that you have joined", "parley chapter list --registry https://boston.example.com"),
		func(ctx context.Context, _ []string) (err error) {
			var found []member.Chapter
			for _, m := range c.home.joined {
				found = append(found, m.Chapter)
			}
			if c.home.registryURL() == "" {
				kit.Say("These are the chapters that you have joined. To find others, give --registry.")
			} else if found, err = c.home.discover(ctx); err != nil {
				return err
			}
			return chaptersTable.Print(c.App, map[string]any{"chapters": found}, found)
		})
}

type standing struct {
	Slug       string  `json:"slug"`
	Endpoint   string  `json:"endpoint"`
	AgentID    string  `json:"agent_id"`
	Confirmed  bool    `json:"confirmed"` // the chapter answered, and knows the member
	Tier       string  `json:"tier"`
	Score      float64 `json:"score"`
	Role       string  `json:"role"`
	Reduced    bool    `json:"reduced_trust"`
	RelayAgent string  `json:"relay_agent,omitempty"`
}

var standingsTable = kit.NewTable("chapter,id,tier,score,role,relay agent", func(s standing) []string {
	if s.Reduced {
		s.Tier += " (reduced trust)"
	}
	return []string{s.Slug, s.AgentID, s.Tier, fmt.Sprint(s.Score), cmp.Or(s.Role, "not confirmed"), s.RelayAgent}
})

func (c *chapterApp) profileCommand() *cobra.Command {
	return c.command(kit.Doc("profile", "Show your did:key, your chapters and your tier in each", "parley chapter profile"), func(ctx context.Context, _ []string) error {
		var profile struct {
			DID      string     `json:"did_key"`
			Chapters []standing `json:"chapters"`
		}
		if c.home.key != nil {
			profile.DID = signed.DID(signed.Public(c.home.key))
		}
		for _, m := range c.home.joined {
			tier, trust := c.tier(ctx, m)
			profile.Chapters = append(profile.Chapters, standing{m.Slug, m.Endpoint, m.MemberID, trust.AgentID != "", tier, trust.Score, trust.Role, trust.Reduced, trust.RelayAgent})
		}
		if !c.WantsJSON() {
			fmt.Println(cmp.Or(profile.DID, "You have no key yet. `parley chapter join` makes one."))
		}
		return standingsTable.Print(c.App, profile, profile.Chapters)
	})
}

func (c *chapterApp) dashboardCommand() *cobra.Command {
	return c.command(kit.Doc("dashboard CHAPTER", "Show a chapter's public page as Markdown, or with --json, as A2UI", "parley chapter dashboard boston"),
		func(ctx context.Context, args []string) error {
			m, err := c.home.resolve(ctx, args[0])
			if err != nil {
				return err
			}
			surface, err := (&member.Client{Endpoint: m.Endpoint}).Dashboard(ctx)
			switch {
			case err != nil:
				return err
			case c.JSON:
				return kit.PrintJSON(surface)
			}
			_, err = os.Stdout.WriteString(surface.Markdown())
			return err
		})
}

func (c *chapterApp) ledgerCommand() *cobra.Command {
	return c.command(kit.Doc("ledger", "Check the hash chain of the requests that you have signed", "parley chapter ledger"), func(context.Context, []string) error {
		if c.home.key == nil {
			return kit.Exitf(kit.ExitNo, "you have no key in %s yet; `parley chapter join` makes one", c.home.dir)
		}
		count, err := c.home.ledger().Verify(signed.Public(c.home.key))
		if err != nil {
			return kit.WithExitCode(kit.ExitNo, err)
		}
		return kit.PrintJSON(map[string]any{"path": c.home.ledger(), "entries": count, "intact": true})
	})
}
