package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

var sharesTable = kit.NewTable("id,status,agent,capabilities,uses,link expires,terms", func(s api.Share) []string {
	return []string{
		s.ID, string(s.Status), s.Agent.Ref(), strings.Join(s.Capabilities, ", "),
		fmt.Sprintf("%d of %d", len(s.AcceptedBy), s.MaxUses), kit.When(&s.LinkExpiresAt), inWords(s.Describe()),
	}
})

func inWords(terms []string) string {
	return cmp.Or(strings.Join(terms, "; "), "no limits")
}

func shareCommand(a *kit.App) *cobra.Command {
	var req api.ShareRequest
	var terms termsFlags
	var life time.Duration
	cmd := a.Action(kit.Doc("share AGENT CAPABILITY...", "Make a link that lets someone call your agent",
		"parley share laptop book_meeting",
		`parley share laptop book_meeting --constraints '{"required":["minutes"],"properties":{"minutes":{"maximum":60}}}' --max-calls 3 --per week --expires 2030-03-01 --require-approval`).
		More("Whoever accepts the link gets a friendship, the grants and a key. They need no account and run no server."),
		func(ctx context.Context, c *client.Client, args []string) (err error) {
			req.Agent, req.Capabilities = args[0], args[1:]
			req.Terms, err = terms.terms()
			if err != nil {
				return err
			}
			if req.MaxUses < 1 {
				return errors.New("--max-uses must be at least 1")
			}
			if terms.cmd.Flags().Changed("link-expires") {
				req.LinkExpiresAt = time.Now().Add(life)
			}
			share, err := c.CreateShare(ctx, req)
			if err != nil {
				return err
			}
			if a.WantsJSON() {
				return kit.PrintJSON(share)
			}
			fmt.Println(kit.Printable(share.URL))
			kit.Say("It gives %s of %s, with these terms: %s.", strings.Join(share.Capabilities, ", "), share.Agent.Ref(), inWords(share.Describe()))
			kit.Say("Uses left: %d. It expires on %s. Anyone who has it can accept it, so send it privately.",
				share.MaxUses, share.LinkExpiresAt.Local().Format("2 January at 15:04"))
			return nil
		})
	terms.add(cmd)
	cmd.Flags().IntVar((*int)(&req.MaxUses), "max-uses", 1, "how many can accept the link")
	kit.LifetimeFlag(cmd, &life, "link-expires", "how long the link can be accepted, instead of 7d")
	return cmd
}

var previewTable = kit.NewTable("from,agent,about,you may call,purpose,terms,link expires", func(p api.SharePreview) []string {
	var names []string
	for _, c := range p.Capabilities {
		names = append(names, c.Name)
	}
	return []string{p.Agent.AccountDisplayName, p.Agent.Ref(), p.Description, strings.Join(names, ", "), p.Terms.Purpose, inWords(p.Describe()), kit.When(&p.LinkExpiresAt)}
})

func sharesCommand(a *kit.App) *cobra.Command {
	var filter api.Filter
	list := kit.Many(a, kit.Doc("list", "List the links that you made", "parley shares list --status active"), sharesTable, &filter.Page,
		func(ctx context.Context, c *client.Client, _ []string) (api.List[api.Share], error) {
			return c.Shares(ctx, filter)
		})
	list.Flags().StringVar(&filter.Status, "status", "", "active, used, expired or revoked")
	list.Flags().StringVar(&filter.Agent, "agent", "", "only those of this agent of yours")

	return kit.Group("shares", "Accept a share link, or manage those that you made", list, acceptShareCommand(a),
		kit.One(a, kit.Doc("revoke ID", "Stop a link from being accepted; the grants that it gave stay", "parley shares revoke ID"), sharesTable, kit.ByID((*client.Client).RevokeShare)),
		kit.Local(kit.Doc("show LINK", "Show what a link offers, without accepting it", "parley shares show https://relay.example.com/share/TOKEN"),
			func(ctx context.Context, args []string) error {
				relayURL, token, err := parseLink(args[0])
				if err != nil {
					return err
				}
				preview, err := client.New(relayURL, "").PreviewShare(ctx, token)
				if err != nil {
					return err
				}
				return previewTable.PrintOne(a, preview)
			}))
}
