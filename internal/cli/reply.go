package cli

import (
	"cmp"
	"context"
	"crypto/rand"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/internal/format/wire"
)

func invokeReplyCommand(a *kit.App) *cobra.Command {
	var f resultFlags
	var reply api.Reply
	var input, text string
	cmd := a.Action(kit.Doc("reply ID [INPUT]", "Answer the question of a call that you made",
		`parley invoke reply ID '{"date":"2030-03-01"}' --wait`, `parley invoke reply ID --text "Friday suits me." --follow`).
		More("INPUT is JSON, or @file, or @- for stdin."),
		func(ctx context.Context, c *client.Client, args []string) (err error) {
			reply.Input, err = kit.JSONArgument("the reply", cmp.Or(args[1], input))
			if err != nil {
				return err
			}
			if (len(reply.Input) == 0) == (text == "") {
				return kit.BadArgument("give the reply either as INPUT or as --text")
			}
			if text != "" {
				reply.Input, err = wire.MarshalExactly(map[string]string{"text": text})
				if err != nil {
					return kit.BadArgument("--text must be UTF-8; check your terminal's encoding")
				}
			}
			reply.IdempotencyKey = cmp.Or(reply.IdempotencyKey, rand.Text())
			inv, err := sendBriefly(ctx, "reply", reply.IdempotencyKey, func() (api.Invocation, error) { return c.Reply(ctx, args[0], reply) })
			switch {
			case err != nil:
				return err
			case f.waits():
				return finish(ctx, a, c, f, inv.ID, inv.Events)
			}
			return invocationsTable.PrintOne(a, inv)
		})
	cmd.Flags().StringVar(&input, "input", "", "the same as INPUT")
	cmd.Flags().StringVar(&text, "text", "", `short for the input {"text": …}`)
	addTurnFlag(cmd, &reply.Turn)
	cmd.Flags().StringVar(&reply.IdempotencyKey, "idempotency-key", "", "run the command again with the same key, and no second reply is made")
	f.add(cmd, "timeout")
	return kit.WithExitCodes(cmd)
}

// addTurnFlag binds an answer to the turn that its writer has read.
func addTurnFlag(cmd *cobra.Command, turn *int) {
	cmd.Flags().IntVar(turn, "turn", 0, "refuse the answer unless the call is still at this turn: 1, plus one for each reply so far")
}
