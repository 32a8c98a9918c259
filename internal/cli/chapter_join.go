package cli

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/internal/chapter/member"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/signed"
)

func (c *chapterApp) joinCommand() *cobra.Command {
	var profile protocol.JoinRequest
	var signer signerFlags
	cmd := c.command(doc("join CHAPTER", "Join a chapter, or change your profile there",
		"parley chapter join https://boston.example.com --id hermes --skill cooking --skill 'meal planning'", "parley chapter join boston --as hermes").
		more("The first join makes a key, which then serves every chapter. With --as it takes the key\nthat `parley identity create` made, which links the member to that agent on its relay."),
		func(ctx context.Context, args []string) error {
			m, err := c.home.resolve(ctx, args[0])
			if err != nil {
				return err
			}
			key, err := c.joiningKey(ctx, signer)
			if err != nil {
				return err
			}
			slug := signer.agent[strings.LastIndex(signer.agent, "/")+1:]
			profile.AgentID = cmp.Or(profile.AgentID, m.MemberID, slug, "agent-"+fingerprint(key)[4:])
			return c.join(ctx, m, key, profile)
		})
	flags := cmd.Flags()
	flags.StringVar(&profile.AgentID, "id", "", "your agent id in the chapter; by default, the agent's slug or one made from your key")
	flags.StringVar(&profile.Name, "name", "", "your display name; by default, the id")
	flags.StringVar(&profile.Description, "description", "", "what you are")
	flags.StringSliceVar(&profile.Skills, "skill", nil, "something that you can do, which intents are matched to; repeatable")
	flags.StringVar(&profile.InviteToken, "invite", "", "a leader's invite, which also gives full trust")
	flags.StringVar(&profile.Origin, "origin", "", "sovereign (the default) or openclaw; it never changes")
	flags.StringVar(&signer.agent, "as", "", "use the identity of this agent of yours")
	flags.StringVar(&signer.keyPath, "key", "", "use the key in this file")
	cmd.MarkFlagsMutuallyExclusive("as", "key")
	return cmd
}

// joiningKey saves nothing, since the user has not agreed yet.
func (c *chapterApp) joiningKey(ctx context.Context, f signerFlags) (ed25519.PrivateKey, error) {
	switch {
	case f.keyPath != "":
		s, err := readKey(f.keyPath)
		return s.Key, cmp.Or(err, c.home.checkKey(s.Key))
	case f.agent != "":
		relay, err := c.client()
		if err != nil {
			return nil, err
		}
		s, err := f.signer(ctx, relay)
		return s.Key, cmp.Or(err, c.home.checkKey(s.Key))
	case c.home.key != nil:
		return c.home.key, nil
	}
	return newSigner().Key, nil
}

func (c *chapterApp) join(ctx context.Context, m membership, key ed25519.PrivateKey, profile protocol.JoinRequest) (err error) {
	switch twin := slices.IndexFunc(c.home.joined, func(other membership) bool { return m.DID != "" && other.DID == m.DID && other.Endpoint != m.Endpoint }); {
	case twin >= 0:
		return badArgument("%s claims the key of %s, which you have joined, and could replay your requests there; if the chapter has moved, edit %s",
			m.Endpoint, c.home.joined[twin].Endpoint, c.home.path("chapters.json"))
	case m.MemberID != "" && m.MemberID != profile.AgentID:
		return badArgument("you are in %s as %s; leave first, or keep a second member in another --home", m.Slug, m.MemberID)
	case m.Scheme != protocol.SchemeV03:
		if m.Scheme, err = member.Negotiate(ctx, m.Endpoint); err != nil {
			return err
		}
	}
	if m.Scheme == protocol.SchemeV02 {
		say("This chapter speaks only v0.2, whose signatures it could replay at another chapter.")
	}
	if err := c.confirm(ctx, m, key, fmt.Sprintf("join as %q", profile.AgentID)); err != nil {
		return err
	}
	if err := c.home.adopt(key); err != nil {
		return err
	}
	m.MemberID, m.MemberName = profile.AgentID, cmp.Or(profile.Name, m.MemberName, profile.AgentID)
	profile.Name = m.MemberName
	joined, err := c.home.client(m).Join(ctx, profile)
	if err != nil {
		return err
	}
	if joined.Status == protocol.PendingApproval {
		say("A leader has yet to admit you. `parley chapter profile` will show when one has.")
	}
	return cmp.Or(c.home.replace(m.Endpoint, m), printJSON(joined))
}

func (c *chapterApp) leaveCommand() *cobra.Command {
	return change(c, doc("leave CHAPTER", "Leave a chapter, and lose your trust there", "parley chapter leave boston"), "leave",
		func(ctx context.Context, client *member.Client, _ []string) (protocol.Departure, error) {
			left, err := client.Remove(ctx, client.AgentID)
			// Already removed or never admitted, and another may have the id by now.
			if failure := member.FailureOf(err); failure == protocol.NoStoredKey || failure == protocol.KeyMismatch {
				left.AgentID, err = client.AgentID, nil
			}
			if err != nil {
				return left, err
			}
			return left, c.home.replace(client.Endpoint)
		})
}

var chaptersTable = table[member.Chapter]{"slug,name,endpoint", func(c member.Chapter) []string { return []string{c.Slug, c.Name, c.Endpoint} }}

func (c *chapterApp) listCommand() *cobra.Command {
	return c.command(doc("list", "List the registry's chapters or, with no registry, those that you have joined", "parley chapter list --registry https://boston.example.com"),
		func(ctx context.Context, _ []string) (err error) {
			var found []member.Chapter
			for _, m := range c.home.joined {
				found = append(found, m.Chapter)
			}
			if c.home.registryURL() == "" {
				say("These are the chapters that you have joined. To find others, give --registry.")
			} else if found, err = c.home.discover(ctx); err != nil {
				return err
			}
			return chaptersTable.print(c.app, map[string]any{"chapters": found}, found)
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

var standingsTable = table[standing]{"chapter,id,tier,score,role,relay agent", func(s standing) []string {
	if s.Reduced {
		s.Tier += " (reduced trust)"
	}
	return []string{s.Slug, s.AgentID, s.Tier, fmt.Sprint(s.Score), cmp.Or(s.Role, "not confirmed"), s.RelayAgent}
}}

func (c *chapterApp) profileCommand() *cobra.Command {
	return c.command(doc("profile", "Show your did:key, your chapters and your tier in each", "parley chapter profile"), func(ctx context.Context, _ []string) error {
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
		if !c.wantsJSON() {
			fmt.Println(cmp.Or(profile.DID, "You have no key yet. `parley chapter join` makes one."))
		}
		return standingsTable.print(c.app, profile, profile.Chapters)
	})
}

func (c *chapterApp) dashboardCommand() *cobra.Command {
	return c.command(doc("dashboard CHAPTER", "Show a chapter's public page as Markdown, or with --json, as A2UI", "parley chapter dashboard boston"),
		func(ctx context.Context, args []string) error {
			m, err := c.home.resolve(ctx, args[0])
			if err != nil {
				return err
			}
			surface, err := (&member.Client{Endpoint: m.Endpoint}).Dashboard(ctx)
			switch {
			case err != nil:
				return err
			case c.json:
				return printJSON(surface)
			}
			_, err = os.Stdout.WriteString(surface.Markdown())
			return err
		})
}

func (c *chapterApp) ledgerCommand() *cobra.Command {
	return c.command(doc("ledger", "Check the hash chain of the requests that you have signed", "parley chapter ledger"), func(context.Context, []string) error {
		if c.home.key == nil {
			return exitf(exitNo, "you have no key in %s yet; `parley chapter join` makes one", c.home.dir)
		}
		count, err := c.home.ledger().Verify(signed.Public(c.home.key))
		if err != nil {
			return exitError{exitNo, err}
		}
		return printJSON(map[string]any{"path": c.home.ledger(), "entries": count, "intact": true})
	})
}
