package chaptercli

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/internal/chapter/member"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/internal/proof/proofcli"
)

func (c *chapterApp) joinCommand() *cobra.Command {
	var profile protocol.JoinRequest
	var signer proofcli.SignerFlags
	cmd := c.command(kit.Doc("join CHAPTER", "Join a chapter, or change your profile there",
		"parley chapter join https://boston.example.com --id hermes --skill cooking --skill 'meal planning'", "parley chapter join boston --as hermes").
		More("The first join makes a key, which then serves every chapter. With --as it takes the key\nthat `parley identity create` made, which links the member to that agent on its relay."),
		func(ctx context.Context, args []string) error {
			m, err := c.home.resolve(ctx, args[0])
			if err != nil {
				return err
			}
			key, err := c.keyFor(ctx, &c.home, signer)
			if err != nil {
				return err
			}
			slug := signer.Agent[strings.LastIndex(signer.Agent, "/")+1:]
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
	memberKeyFlags(cmd, &signer)
	return cmd
}

func memberKeyFlags(cmd *cobra.Command, signer *proofcli.SignerFlags) {
	cmd.Flags().StringVar(&signer.Agent, "as", "", "use the identity of this agent of yours")
	cmd.Flags().StringVar(&signer.KeyPath, "key", "", "use the key in this file")
	cmd.MarkFlagsMutuallyExclusive("as", "key")
}

// keyFor returns the key that a home is to use. It saves nothing, since the user has not agreed yet.
func (c *chapterApp) keyFor(ctx context.Context, home *chapterHome, f proofcli.SignerFlags) (ed25519.PrivateKey, error) {
	switch {
	case f.KeyPath != "":
		s, err := proofcli.ReadKey(f.KeyPath)
		return s.Key, cmp.Or(err, home.checkKey(s.Key))
	case f.Agent != "":
		relay, err := c.Client()
		if err != nil {
			return nil, err
		}
		s, err := f.Signer(ctx, relay)
		return s.Key, cmp.Or(err, home.checkKey(s.Key))
	case home.key != nil:
		return home.key, nil
	}
	return proofcli.NewSigner().Key, nil
}

func (c *chapterApp) join(ctx context.Context, m membership, key ed25519.PrivateKey, profile protocol.JoinRequest) (err error) {
	joining := m
	joining.MemberID = profile.AgentID
	if err := c.home.checkRoom(joining); err != nil {
		return err
	}
	if m.Scheme != protocol.SchemeV03 {
		m.Scheme, err = member.Negotiate(ctx, m.Endpoint)
		if err != nil {
			return err
		}
	}
	if m.Scheme == protocol.SchemeV02 {
		kit.Say("This chapter speaks only v0.2, whose signatures it could replay at another chapter.")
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
		kit.Say("A leader has yet to admit you. `parley chapter profile` will show when one has.")
	}
	return cmp.Or(c.home.replace(m.Endpoint, m), kit.PrintJSON(joined))
}

func (c *chapterApp) rotateCommand() *cobra.Command {
	var next chapterHome
	var signer proofcli.SignerFlags
	cmd := c.command(kit.Doc("rotate CHAPTER", "Replace your key in a chapter, and keep your id and trust",
		"parley chapter rotate boston --to ./new-key", "parley chapter rotate boston --to ./hermes --as hermes").
		More("A folder holds one key, so the membership moves to the folder of the new one, which is your\n"+
			"--home for that chapter from then on. If the command is cut short, run it again."),
		func(ctx context.Context, args []string) error {
			m, err := c.home.resolveJoined(ctx, args[0])
			err = cmp.Or(err, next.load(), next.checkRoom(m))
			if err != nil {
				return err
			}
			key, err := c.keyFor(ctx, &next, signer)
			if err != nil {
				return err
			}
			if key.Equal(c.home.key) {
				return kit.BadArgument("that is the key that you have now; give --to a folder that is new, or holds another")
			}
			if err := c.confirm(ctx, m, c.home.key, "replace your key with "+fingerprint(key)); err != nil {
				return err
			}
			return c.rotate(ctx, m, &next, key)
		})
	cmd.Flags().StringVar(&next.dir, "to", "", "the `FOLDER` of the new key, which is made if there is none")
	memberKeyFlags(cmd, &signer)
	kit.Require(cmd, "to")
	return cmd
}

func (c *chapterApp) rotate(ctx context.Context, m membership, next *chapterHome, key ed25519.PrivateKey) error {
	if err := next.adopt(key); err != nil {
		return err
	}
	old := c.home.client(m)
	_, refused := old.Rotate(ctx, old.Rotation(m.AgentID, signed.Public(key)))
	// A request that needs the new key proves it to the chapter, and finds an earlier attempt whose answer was lost.
	if _, err := next.client(m).Subscriptions(ctx); err != nil {
		return cmp.Or(refused, err)
	}
	if err := next.replace(m.Endpoint, m); err != nil {
		return err
	}
	kit.Say("From now on, use --home %s for %s.", next.dir, m.Slug)
	return cmp.Or(c.home.replace(m.Endpoint), kit.PrintJSON(protocol.Rotated{AgentID: m.MemberID, Rotated: true, NewKey: protocol.KeyText(signed.Public(key))}))
}

func (c *chapterApp) leaveCommand() *cobra.Command {
	return change(c, kit.Doc("leave CHAPTER", "Leave a chapter, and lose your trust there", "parley chapter leave boston"), "leave",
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
