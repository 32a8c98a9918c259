package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
)

var sharesTable = table[api.Share]{"id,status,agent,capabilities,uses,link expires,terms", func(s api.Share) []string {
	return []string{
		s.ID, string(s.Status), s.Agent.Ref(), strings.Join(s.Capabilities, ", "),
		fmt.Sprintf("%d of %d", len(s.AcceptedBy), s.MaxUses), when(&s.LinkExpiresAt), inWords(s.Terms),
	}
}}

func inWords(terms api.Terms) string {
	return cmp.Or(strings.Join(terms.Describe(), "; "), "no limits")
}

func (a *app) shareCommand() *cobra.Command {
	var req api.ShareRequest
	var terms termsFlags
	var life time.Duration
	cmd := a.action(doc("share AGENT CAPABILITY...", "Make a link that lets someone call your agent",
		"parley share laptop book_meeting",
		`parley share laptop book_meeting --constraints '{"required":["minutes"],"properties":{"minutes":{"maximum":60}}}' --max-calls 3 --per week --expires 2030-03-01 --require-approval`).
		more("Whoever accepts the link gets a friendship, the grants and a key. They need no account and run no server."),
		func(ctx context.Context, c *client.Client, _ []string) (err error) {
			if req.Terms, err = terms.terms(); err != nil {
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
			if a.wantsJSON() {
				return printJSON(share)
			}
			fmt.Println(printable(share.URL))
			say("It gives %s of %s, with these terms: %s.", strings.Join(share.Capabilities, ", "), share.Agent.Ref(), inWords(share.Terms))
			say("Uses left: %d. It expires on %s. Anyone who has it can accept it, so send it privately.",
				share.MaxUses, share.LinkExpiresAt.Local().Format("2 January at 15:04"))
			return nil
		})
	checkArgs, run := cmd.Args, cmd.RunE // which know of one capability only
	cmd.Args = func(cmd *cobra.Command, args []string) error { return checkArgs(cmd, args[:min(len(args), 2)]) }
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		req.Agent, req.Capabilities = args[0], args[1:]
		return run(cmd, nil)
	}
	terms.add(cmd)
	cmd.Flags().IntVar((*int)(&req.MaxUses), "max-uses", 1, "how many can accept the link")
	spanFlag(cmd, &life, "link-expires", 0, "how long the link can be accepted, instead of 7d")
	return cmd
}

var previewTable = table[api.SharePreview]{"from,agent,about,you may call,purpose,terms,link expires", func(p api.SharePreview) []string {
	var names []string
	for _, c := range p.Capabilities {
		names = append(names, c.Name)
	}
	return []string{p.Agent.AccountDisplayName, p.Agent.Ref(), p.Description, strings.Join(names, ", "), p.Terms.Purpose, inWords(p.Terms), when(&p.LinkExpiresAt)}
}}

func (a *app) sharesCommand() *cobra.Command {
	var filter api.Filter
	list := many(a, doc("list", "List the links that you made", "parley shares list --status active"), sharesTable, &filter.Page,
		func(ctx context.Context, c *client.Client, _ []string) (api.List[api.Share], error) {
			return c.Shares(ctx, filter)
		})
	list.Flags().StringVar(&filter.Status, "status", "", "active, used, expired or revoked")
	list.Flags().StringVar(&filter.Agent, "agent", "", "only those of this agent of yours")

	return group("shares", "Accept a share link, or manage those that you made", list, a.acceptShareCommand(),
		one(a, doc("revoke ID", "Stop a link from being accepted; the grants that it gave stay", "parley shares revoke ID"), sharesTable,
			func(ctx context.Context, c *client.Client, args []string) (api.Share, error) {
				return c.RevokeShare(ctx, args[0])
			}),
		local(doc("show LINK", "Show what a link offers, without accepting it", "parley shares show https://relay.example.com/share/TOKEN"),
			func(ctx context.Context, args []string) error {
				relayURL, token, err := parseLink(args[0])
				if err != nil {
					return err
				}
				preview, err := client.New(relayURL, "").PreviewShare(ctx, token)
				if err != nil {
					return err
				}
				return previewTable.printOne(a, preview)
			}))
}

func parseLink(link string) (relayURL, token string, err error) {
	u, err := a2a.ParseURL(strings.TrimSpace(link))
	if err == nil {
		u.RawQuery, u.Fragment = "", "" // which chat apps add
		link = strings.TrimRight(u.String(), "/")
	}
	at := strings.LastIndex(link, api.SharePath)
	if err != nil || at < 0 {
		return "", "", errors.New("that is not a share link, which is like https://relay.example.com/share/TOKEN")
	}
	return link[:at], link[at+len(api.SharePath):], nil
}

func (a *app) acceptShareCommand() *cobra.Command {
	var reply api.ShareReply
	var asGuest bool
	cmd := local(doc("accept LINK", "Accept a share link",
		"parley shares accept https://relay.example.com/share/TOKEN --name Grace",
		"parley shares accept https://relay.example.com/share/TOKEN --agent hermes").
		more("If you are signed in to the link's relay, one of your agents gets the grants. Otherwise you\nbecome a guest there, and your key is saved."),
		func(ctx context.Context, args []string) error {
			relayURL, token, err := parseLink(args[0])
			if err != nil {
				return err
			}
			c, err := a.clientOf(relayURL)
			if err != nil {
				return err
			}
			if asGuest {
				c = client.New(relayURL, "")
			}
			welcome, err := c.AcceptShare(ctx, token, reply)
			if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code == api.Forbidden && !asGuest {
				return refusal.WithHint("sign in as an owner, or add --guest to accept it as a new guest")
			}
			if err != nil {
				return err
			}
			if err := a.showWelcome(welcome); err != nil || !welcome.Guest {
				return err
			}
			return rememberGuest(relayURL, welcome)
		})
	cmd.Flags().StringVar(&reply.Agent, "agent", "", "your agent that will call, if you have several")
	cmd.Flags().StringVar(&reply.Name, "name", "", "as a guest, the name that the owner sees")
	cmd.Flags().BoolVar(&asGuest, "guest", false, "become a guest even if you are signed in")
	cmd.MarkFlagsMutuallyExclusive("agent", "guest")
	return cmd
}

// clientOf returns a client of the relay that a link names. Anyone can write a link, so
// PARLEY_API_KEY goes there only if every other command would send it there too.
func (a *app) clientOf(relayURL string) (*client.Client, error) {
	if usual, err := a.client(); err != nil || usual.URL() == relayURL {
		return usual, err
	}
	_, n, err := (&app{url: relayURL}).choose()
	return client.New(relayURL, n.Credential), err
}

func (a *app) showWelcome(w api.ShareWelcome) error {
	shown := table[api.ShareWelcome]{"you are,you may call,terms,card,key,try it", func(w api.ShareWelcome) []string {
		var names, terms, cards []string
		for _, grant := range w.Grants {
			names, terms = append(names, grant.Granter.Ref()+" "+grant.CapabilityName), append(terms, inWords(grant.Terms()))
			cards = append(cards, grant.CardURL)
		}
		return []string{w.Agent.Ref(), strings.Join(names, ", "), strings.Join(slices.Compact(terms), " | "), strings.Join(cards, " "), w.Key, w.Example.Curl}
	}}
	err := shown.printOne(a, w)
	say("The key is shown only this once.")
	if w.Example.NeedsEdit {
		say("The example's input does not fit yet. `parley discover --agent %s --json` shows the schema.", w.Grants[0].Granter.Ref())
	}
	return err
}

// rememberGuest saves a guest's key beside the other logins, and displaces none of them.
func rememberGuest(relayURL string, w api.ShareWelcome) error {
	saved, n, err := (&app{url: relayURL}).choose()
	if err == nil {
		if other, taken := saved.Networks[n.Name]; taken && (other.Credential != "" || other.URL != relayURL) {
			n.Name = w.Agent.AccountSlug + "@" + n.Name
		}
		saved.Networks[n.Name], saved.Current = network{URL: relayURL, Credential: w.Key}, cmp.Or(saved.Current, n.Name)
		err = saved.save()
	}
	switch {
	case err != nil: // the link is spent, and the key has been shown
		say("The key could not be saved, so keep it yourself: %v", err)
	case saved.Current == n.Name:
		say("It is saved, so `parley invoke` uses it.")
	default:
		say("It is saved. To use it, add --network %s to a command.", n.Name)
	}
	return nil
}
