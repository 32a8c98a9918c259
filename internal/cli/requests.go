package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

var requestsTable = kit.NewTable("id,status,from,to,capability,reason,response", func(r api.AccessRequest) []string {
	return []string{r.ID, string(r.Status), r.Requester.Ref(), r.Target.Ref(), r.CapabilityName, r.Reason, api.OrZero(r.ResponseMessage)}
})

func requestsCommand(a *kit.App) *cobra.Command {
	var filter api.Filter
	var ask api.AccessAsk
	var reply api.AccessReply
	var terms termsFlags

	list := kit.Many(a, kit.Doc("list", "List the requests that your agents made or received", "parley requests list --direction inbound --status pending"), requestsTable, &filter.Page,
		func(ctx context.Context, c *client.Client, _ []string) (api.List[api.AccessRequest], error) {
			return c.AccessRequests(ctx, filter)
		})

	create := kit.One(a, kit.Doc("create AGENT CAPABILITY", "Ask for a capability, and for friendship if need be",
		`parley requests create ada/laptop book_meeting --from assistant --reason "To plan our review."`), requestsTable,
		func(ctx context.Context, c *client.Client, args []string) (api.AccessRequest, error) {
			ask.Agent, ask.Capability = args[0], args[1]
			return c.RequestAccess(ctx, ask)
		})
	create.Flags().StringVar(&ask.From, "from", "", "your agent that will call; implied by an agent key")
	create.Flags().StringVar(&ask.Reason, "reason", "", "why; the other owner sees it")

	accept := kit.One(a, kit.Doc("accept ID", "Make the friendship and the grant that a request asks for",
		"parley requests accept ID", "parley requests accept ID --max-calls 3 --per week --require-approval"), requestsTable,
		func(ctx context.Context, c *client.Client, args []string) (_ api.AccessRequest, err error) {
			reply.Terms, err = terms.terms()
			if err != nil {
				return api.AccessRequest{}, err
			}
			return c.AcceptRequest(ctx, args[0], reply)
		})
	terms.add(accept)

	deny := kit.One(a, kit.Doc("deny ID", "Refuse a request", `parley requests deny ID --message "Not this month."`), requestsTable,
		func(ctx context.Context, c *client.Client, args []string) (api.AccessRequest, error) {
			return c.DenyRequest(ctx, args[0], reply.Message)
		})
	for _, cmd := range []*cobra.Command{accept, deny} {
		cmd.Flags().StringVar(&reply.Message, "message", "", "a note for the requester")
	}

	return kit.Group("requests", "Ask for access, and answer those who ask",
		kit.FilterFlags(list, &filter, "asked", "pending, accepted, denied or cancelled"), create, accept, deny,
		kit.One(a, kit.Doc("get ID", "Show a request", "parley requests get ID"), requestsTable,
			func(ctx context.Context, c *client.Client, args []string) (api.AccessRequest, error) {
				return c.AccessRequest(ctx, args[0], 0)
			}),
		kit.One(a, kit.Doc("cancel ID", "Withdraw your request", "parley requests cancel ID"), requestsTable, kit.ByID((*client.Client).CancelRequest)))
}
