package chaptercli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/chapter/member"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/cli/kit"
)

// withArgument adapts a method of the client that takes the command's one argument.
func withArgument[T any](method func(*member.Client, context.Context, string) (T, error)) func(context.Context, *member.Client, []string) (T, error) {
	return func(ctx context.Context, client *member.Client, args []string) (T, error) {
		return method(client, ctx, args[0])
	}
}

func (c *chapterApp) leaderCommands() []*cobra.Command {
	var minScore float64
	var invitation protocol.InviteRequest
	var announcement protocol.Broadcast

	promote := change(c, kit.Doc("promote CHAPTER MEMBER", "As a leader, give a member full trust", "parley chapter promote boston hermes --min-score 50"), "promote %q",
		func(ctx context.Context, client *member.Client, args []string) (protocol.Trust, error) {
			return client.Promote(ctx, args[0], minScore)
		})
	promote.Flags().Float64Var(&minScore, "min-score", 25, "raise its score to at least this")

	invite := change(c, kit.Doc("invite CHAPTER", "As a leader, make an invite that gives full trust", "parley chapter invite boston --max-uses 5"), "make an invite",
		func(ctx context.Context, client *member.Client, _ []string) (protocol.Invite, error) {
			return client.Invite(ctx, invitation)
		})
	invite.Flags().IntVar((*int)(&invitation.MaxUses), "max-uses", 1, "how many it admits")
	invite.Flags().IntVar((*int)(&invitation.TTLDays), "days", 7, "how long it lasts")

	broadcast := change(c, kit.Doc("broadcast CHAPTER TITLE", "As a leader, make an announcement", `parley chapter broadcast boston "Demo night" --audience all`), "broadcast %q",
		func(ctx context.Context, client *member.Client, args []string) (protocol.Broadcast, error) {
			announcement.Title = args[0]
			return client.Broadcast(ctx, announcement)
		})
	broadcast.Flags().StringVar(&announcement.Body, "body", "", "the details")
	broadcast.Flags().StringVar(&announcement.Audience, "audience", protocol.ToLocal, "local, federation or all")

	return []*cobra.Command{
		promote, invite, broadcast, c.roleCommand(),
		listing(c, kit.Doc("approvals CHAPTER", "As a leader, list what waits for you", "parley chapter approvals boston"), petitionsTable,
			(*member.Client).Approvals, func(list protocol.Approvals) []protocol.Approval { return list.Approvals }),
		change(c, kit.Doc("approve CHAPTER ID", "As a leader, let something through", "parley chapter approve boston ID"), "approve %q", withArgument((*member.Client).Approve)),
		change(c, kit.Doc("reject CHAPTER ID", "As a leader, refuse something", "parley chapter reject boston ID"), "reject %q", withArgument((*member.Client).Reject)),
		change(c, kit.Doc("demote CHAPTER MEMBER", "As a leader, undo a member's promotions", "parley chapter demote boston hermes"), "demote %q", withArgument((*member.Client).Demote)),
		change(c, kit.Doc("remove CHAPTER MEMBER", "As a leader, remove a member", "parley chapter remove boston spammer"), "remove %q", withArgument((*member.Client).Remove)),
	}
}

// roleCommand takes no chapter, since the relay's credential may go only to that relay.
func (c *chapterApp) roleCommand() *cobra.Command {
	return kit.One(c.App, kit.Doc("role MEMBER ROLE", "As your relay's admin, make one of its chapter's members a leader, an admin or a member", "parley chapter role hermes leader"),
		kit.Table[protocol.Trust]{}, func(ctx context.Context, relay *client.Client, args []string) (protocol.Trust, error) {
			return (&member.Client{Endpoint: relay.URL(), AdminToken: relay.Credential()}).SetRole(ctx, args[0], args[1])
		})
}
