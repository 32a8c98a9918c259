package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/internal/format/wire"
)

var errMessageNotText = kit.BadArgument("the message must be UTF-8; check your terminal's encoding")

// note is the input of message_owner.
type note struct {
	Message      string `json:"message"`
	From         string `json:"from_display_name,omitempty"`
	Urgency      string `json:"urgency"`
	ExpectsReply bool   `json:"expects_reply"`
}

// noteCommand returns a command that calls message_owner in the way that send does.
func noteCommand(a *kit.App, h kit.Help, req *api.InvokeRequest, send func(context.Context, *client.Client) error) *cobra.Command {
	var n note
	var noReply bool
	cmd := a.Action(h, func(ctx context.Context, c *client.Client, args []string) error {
		n.Message, n.ExpectsReply = args[1], !noReply
		input, err := wire.MarshalExactly(n)
		if err != nil {
			return errMessageNotText
		}
		req.Agent, req.Capability, req.Input = args[0], client.MessageOwner.Name, input
		return send(ctx, c)
	})
	cmd.Flags().StringVar(&n.Urgency, "urgency", "normal", "low, normal or high")
	cmd.Flags().StringVar(&n.From, "from-display-name", "", "the name to sign it with")
	cmd.Flags().BoolVar(&noReply, "no-reply-expected", false, "say that it needs no answer")
	return cmd
}

func messageCommand(a *kit.App) *cobra.Command {
	var f callFlags
	cmd := noteCommand(a, kit.Doc("message PEER TEXT", "Leave a message for the person behind an agent", `parley message kitchen/recipes "Dinner at eight?" --from hermes`).
		More("It calls the agent's message_owner capability. The exit codes below apply with --wait or --follow."), &f.req,
		func(ctx context.Context, c *client.Client) error { return call(ctx, a, c, &f) })
	f.add(cmd, "timeout")

	e := &ensure{app: a}
	ensure := noteCommand(a, kit.Doc("ensure PEER TEXT", "Befriend an agent if need be, and leave its owner a message",
		`parley message ensure kitchen/recipes "Dinner at eight?" --from hermes --wait-for-friendship --wait-for-grant`).More(ensureHelp), &e.req, e.run)

	var status string
	var turn int
	reply := kit.One(a, kit.Doc("reply ID [TEXT]", "Answer a message that you have pulled from your inbox", `parley message reply ID "Eight is fine."`), invocationsTable,
		func(ctx context.Context, c *client.Client, args []string) (api.Invocation, error) {
			output, err := wire.MarshalExactly(struct {
				Status      string    `json:"status"`
				Reply       string    `json:"reply,omitempty"`
				RespondedAt time.Time `json:"responded_at"`
			}{status, args[1], time.Now().UTC()})
			if err != nil {
				return api.Invocation{}, errMessageNotText
			}
			return respondInPerson(ctx, c, args[0], api.Result{Status: api.Succeeded, Output: output, Turn: turn})
		})
	reply.Flags().StringVar(&status, "status", "replied", "replied, acknowledged, ignored or deferred")
	addTurnFlag(reply, &turn)

	cmd.AddCommand(e.add(ensure), reply)
	return kit.WithExitCodes(cmd)
}
