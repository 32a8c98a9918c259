package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

func parseLink(link string) (relayURL, token string, err error) {
	u, err := a2a.ParseURL(strings.TrimSpace(link))
	if err == nil {
		u.RawQuery, u.Fragment = "", "" // which chat apps add
		link = strings.TrimRight(u.String(), "/")
	}
	relay, rest, found := strings.CutLast(link, api.SharePath)
	if err != nil || !found {
		return "", "", errors.New("that is not a share link, which is like https://relay.example.com/share/TOKEN")
	}
	return relay, rest, nil
}

func acceptShareCommand(a *kit.App) *cobra.Command {
	var reply api.ShareReply
	var asGuest bool
	cmd := kit.Local(kit.Doc("accept LINK", "Accept a share link",
		"parley shares accept https://relay.example.com/share/TOKEN --name Grace",
		"parley shares accept https://relay.example.com/share/TOKEN --agent hermes").
		More("If you are signed in to the link's relay, one of your agents gets the grants. Otherwise you\nbecome a guest there, and your key is saved."),
		func(ctx context.Context, args []string) error {
			relayURL, token, err := parseLink(args[0])
			if err != nil {
				return err
			}
			c, err := clientOf(a, relayURL)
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
			if err := showWelcome(a, welcome); err != nil || !welcome.Guest {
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
func clientOf(a *kit.App, relayURL string) (*client.Client, error) {
	if usual, err := a.Client(); err != nil || usual.URL() == relayURL {
		return usual, err
	}
	_, n, err := (&kit.App{URL: relayURL}).Choose()
	return client.New(relayURL, n.Credential), err
}

func showWelcome(a *kit.App, w api.ShareWelcome) error {
	shown := kit.NewTable("you are,you may call,terms,card,key,try it", func(w api.ShareWelcome) []string {
		var names, terms, cards []string
		for _, grant := range w.Grants {
			names, terms = append(names, grant.Granter.Ref()+" "+grant.CapabilityName), append(terms, inWords(grant.Describe()))
			cards = append(cards, grant.CardURL)
		}
		return []string{w.Agent.Ref(), strings.Join(names, ", "), strings.Join(slices.Compact(terms), " | "), strings.Join(cards, " "), w.Key, w.Example.Curl}
	})
	err := shown.PrintOne(a, w)
	kit.Say("The key is shown only this once.")
	if w.Example.NeedsEdit {
		kit.Say("The example's input does not fit yet. `parley discover --agent %s --json` shows the schema.", w.Grants[0].Granter.Ref())
	}
	return err
}

// rememberGuest saves a guest's key beside the other logins, and displaces none of them.
func rememberGuest(relayURL string, w api.ShareWelcome) error {
	saved, n, err := (&kit.App{URL: relayURL}).Choose()
	if err == nil {
		if other, taken := saved.Networks[n.Name]; taken && (other.Credential != "" || other.URL != relayURL) {
			n.Name = w.Agent.AccountSlug + "@" + n.Name
		}
		saved.Networks[n.Name], saved.Current = kit.Network{URL: relayURL, Credential: w.Key}, cmp.Or(saved.Current, n.Name)
		err = saved.Save()
	}
	switch {
	case err != nil: // the link is spent, and the key has been shown
		kit.Say("The key could not be saved, so keep it yourself: %v", err)
	case saved.Current == n.Name:
		kit.Say("It is saved, so `parley invoke` uses it.")
	default:
		kit.Say("It is saved. To use it, add --network %s to a command.", n.Name)
	}
	return nil
}
