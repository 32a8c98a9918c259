package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

var friendshipsTable = kit.NewTable("id,status,from,to,message", func(f api.Friendship) []string {
	return []string{f.ID, string(f.Status), f.Proposer.Ref(), f.Target.Ref(), api.OrZero(f.ProposerMessage)}
})

func friendshipsCommand(a *kit.App) *cobra.Command {
	var filter api.Filter
	var req api.FriendshipRequest

	list := kit.Many(a, kit.Doc("list", "List your agents' friendships", "parley friendships list --direction inbound --status proposed"), friendshipsTable, &filter.Page,
		func(ctx context.Context, c *client.Client, _ []string) (api.List[api.Friendship], error) {
			return c.Friendships(ctx, filter)
		})
	propose := kit.One(a, kit.Doc("propose", "Ask another agent for friendship", `parley friendships propose --from hermes --to kitchen/recipes --message "It is Ada."`),
		friendshipsTable, func(ctx context.Context, c *client.Client, _ []string) (api.Friendship, error) {
			return c.ProposeFriendship(ctx, req)
		})
	propose.Flags().StringVar(&req.Proposer, "from", "", "your agent; implied by an agent key")
	propose.Flags().StringVar(&req.Target, "to", "", "the other agent")
	propose.Flags().StringVar(&req.Message, "message", "", "a note for its owner")
	kit.Require(propose, "to")

	return kit.Group("friendships", "Make and end friendships between agents",
		kit.FilterFlags(list, &filter, "proposed", "proposed, accepted, rejected, cancelled or countered"), propose, friendshipWaitCommand(a),
		moveCommand(a, client.Accept, "Accept a proposal"),
		moveCommand(a, client.Reject, "Reject a proposal"),
		moveCommand(a, client.Counter, "Answer a proposal with one of your own"),
		moveCommand(a, client.Cancel, "Withdraw your proposal"),
		moveCommand(a, client.End, "End a friendship, which revokes its grants"))
}

func moveCommand(a *kit.App, move client.Move, short string) *cobra.Command {
	var reply api.FriendshipReply
	cmd := kit.One(a, kit.Doc(string(move)+" ID", short, "parley friendships "+string(move)+" ID"), friendshipsTable,
		func(ctx context.Context, c *client.Client, args []string) (api.Friendship, error) {
			return c.MoveFriendship(ctx, args[0], move, reply)
		})
	switch move {
	case client.Accept, client.Reject:
		cmd.Flags().StringVar(&reply.Message, "message", "", "a note for the proposer")
	case client.Counter:
		cmd.Flags().StringVar(&reply.CounterMessage, "message", "", "what you propose instead")
	}
	return cmd
}

// friendshipNews says what a friendship waits for, or returns "" once it is answered.
func friendshipNews(f api.Friendship) string {
	if f.Status != api.FriendshipProposed {
		return ""
	}
	return "Waiting for the owner of " + f.Target.Ref() + " to run: parley friendships accept " + f.ID
}

func awaitFriendship(ctx context.Context, c *client.Client, id string, timeout time.Duration) (api.Friendship, error) {
	return waitUntil(ctx, timeout, func(wait time.Duration) (api.Friendship, error) { return c.Friendship(ctx, id, wait) }, friendshipNews)
}

func friendshipWaitCommand(a *kit.App) *cobra.Command {
	var timeout time.Duration
	cmd := a.Action(kit.Doc("wait ID", "Wait until a proposal is answered", "parley friendships wait ID --timeout 10m"),
		func(ctx context.Context, c *client.Client, args []string) error {
			f, err := awaitFriendship(ctx, c, args[0], timeout)
			if f.ID != "" {
				err = cmp.Or(err, friendshipsTable.PrintOne(a, f))
			}
			if err == nil && f.Status != api.FriendshipAccepted {
				return kit.Exitf(kit.ExitNo, "the friendship was %s", f.Status)
			}
			return err
		})
	waitFlags(cmd, &timeout, "timeout")
	return kit.WithExitCodes(cmd)
}
