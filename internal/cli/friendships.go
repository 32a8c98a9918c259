package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
)

var friendshipsTable = table[api.Friendship]{"id,status,from,to,message", func(f api.Friendship) []string {
	return []string{f.ID, string(f.Status), f.Proposer.Ref(), f.Target.Ref(), api.OrZero(f.ProposerMessage)}
}}

func (a *app) friendshipsCommand() *cobra.Command {
	var filter api.Filter
	var req api.FriendshipRequest

	list := many(a, doc("list", "List your agents' friendships", "parley friendships list --direction inbound --status proposed"), friendshipsTable, &filter.Page,
		func(ctx context.Context, c *client.Client, _ []string) (api.List[api.Friendship], error) {
			return c.Friendships(ctx, filter)
		})
	propose := one(a, doc("propose", "Ask another agent for friendship", `parley friendships propose --from hermes --to kitchen/recipes --message "It is Ada."`),
		friendshipsTable, func(ctx context.Context, c *client.Client, _ []string) (api.Friendship, error) {
			return c.ProposeFriendship(ctx, req)
		})
	propose.Flags().StringVar(&req.Proposer, "from", "", "your agent; implied by an agent key")
	propose.Flags().StringVar(&req.Target, "to", "", "the other agent")
	propose.Flags().StringVar(&req.Message, "message", "", "a note for its owner")
	require(propose, "to")

	return group("friendships", "Make and end friendships between agents",
		filterFlags(list, &filter, "proposed", "proposed, accepted, rejected, cancelled or countered"), propose, a.friendshipWaitCommand(),
		a.moveCommand(client.Accept, "Accept a proposal"),
		a.moveCommand(client.Reject, "Reject a proposal"),
		a.moveCommand(client.Counter, "Answer a proposal with one of your own"),
		a.moveCommand(client.Cancel, "Withdraw your proposal"),
		a.moveCommand(client.End, "End a friendship, which revokes its grants"))
}

func (a *app) moveCommand(move client.Move, short string) *cobra.Command {
	var reply api.FriendshipReply
	cmd := one(a, doc(string(move)+" ID", short, "parley friendships "+string(move)+" ID"), friendshipsTable,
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

func (a *app) friendshipWaitCommand() *cobra.Command {
	var timeout time.Duration
	cmd := a.action(doc("wait ID", "Wait until a proposal is answered", "parley friendships wait ID --timeout 10m"),
		func(ctx context.Context, c *client.Client, args []string) error {
			f, err := awaitFriendship(ctx, c, args[0], timeout)
			if f.ID != "" {
				err = cmp.Or(err, friendshipsTable.printOne(a, f))
			}
			if err == nil && f.Status != api.FriendshipAccepted {
				return exitf(exitNo, "the friendship was %s", f.Status)
			}
			return err
		})
	waitFlags(cmd, &timeout, "timeout")
	return withExitCodes(cmd)
}
