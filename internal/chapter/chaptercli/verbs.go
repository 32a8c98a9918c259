package chaptercli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/internal/chapter/member"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/internal/format/wire"
)

var (
	chapterMembersTable = kit.NewTable("id,name,skills", func(m protocol.Member) []string {
		return []string{m.AgentID, m.Name, strings.Join(m.Skills, ", ")}
	})
	intentsTable = kit.NewTable("id,status,matches,text", func(i protocol.Intent) []string {
		return []string{i.ID, i.Status, fmt.Sprint(len(i.Matches)), i.Text}
	})
	offersTable        = kit.NewTable("intent,received,text", func(o protocol.Offer) []string { return []string{o.IntentID, kit.When(&o.ReceivedAt), o.Text} })
	introductionsTable = kit.NewTable("requester,responder,friendship,text", func(i protocol.Introduction) []string {
		return []string{i.Requester.AgentID, i.Responder.AgentID, i.FriendshipID, i.Text}
	})
	openCallsTable     = kit.NewTable("id,from,closes,title", func(c protocol.Call) []string { return []string{c.ID, c.Author, kit.When(&c.ExpiresAt), c.Title} })
	subscriptionsTable = kit.NewTable("id,topics", func(s protocol.Subscription) []string { return []string{s.ID, strings.Join(s.Topics, ", ")} })
	petitionsTable     = kit.NewTable("id,kind,from,lapses,text", func(a protocol.Approval) []string {
		return []string{a.ID, string(a.Kind), a.Member.AgentID, kit.When(&a.ExpiresAt), a.Text}
	})
)

// intentOrCall does one thing if an id is an intent's, and another if it is not.
func intentOrCall[I, C any](ctx context.Context, client *member.Client, id string, intent func() (I, error), call func() (C, error)) (any, error) {
	if _, err := client.Intent(ctx, id); member.StatusOf(err) != http.StatusNotFound {
		return intent()
	}
	answer, err := call()
	if member.StatusOf(err) == http.StatusNotFound {
		return nil, kit.BadArgument("there is no intent or call %.80q that you can see; `parley chapter offers` and `calls` list them", id)
	}
	return answer, err
}

func (c *chapterApp) meetingCommands() []*cobra.Command {
	var tags []string
	var federate bool
	var message, peer string

	intent := change(c, kit.Doc("intent CHAPTER TEXT", "Say privately what you are looking for", `parley chapter intent boston "someone to plan a week of meals" --tag cooking`).
		More("The text is sent as it is. Only leaders, and up to ten members whose skills fit it, see it.\nThey learn who you are by accepting."),
		"submit the intent %q", func(ctx context.Context, client *member.Client, args []string) (protocol.Submitted, error) {
			return client.Submit(ctx, protocol.IntentRequest{IntentText: args[0], Tags: tags, Federate: federate})
		})
	intent.Flags().StringSliceVar(&tags, "tag", nil, "a skill that would fit; repeatable")
	intent.Flags().BoolVar(&federate, "federate", false, "also show the text to the chapter's peers, which say how many of their members fit")

	respond := change(c, kit.Doc("respond CHAPTER ID RESPONSE", "Accept or decline a call or an intent, or counter an intent", "parley chapter respond boston ID accept"),
		"answer %q with %q", func(ctx context.Context, client *member.Client, args []string) (any, error) {
			return intentOrCall(ctx, client, args[0], func() (protocol.Consent, error) {
				return client.Respond(ctx, protocol.IntentResponse{IntentID: args[0], Response: args[1], CounterText: message})
			}, func() (protocol.CallResponse, error) { return client.AnswerCall(ctx, args[0], args[1], message) })
		})
	respond.Flags().StringVar(&message, "message", "", "a note for the call's author, or the text of a counter")

	call := change(c, kit.Doc("call CHAPTER TITLE", "Post a request that every member can answer", `parley chapter call boston "Testers for a recipe agent"`),
		"post the public call %q", func(ctx context.Context, client *member.Client, args []string) (protocol.OneCall, error) {
			return client.OpenCall(ctx, protocol.CallRequest{Title: args[0], Body: message, Tags: tags})
		})
	call.Flags().StringVar(&message, "body", "", "the details")
	call.Flags().StringSliceVar(&tags, "tag", nil, "a tag; repeatable")

	members := listing(c, kit.Doc("members CHAPTER", "List a chapter's members", "parley chapter members boston --peer paris"), chapterMembersTable,
		func(client *member.Client, ctx context.Context) (protocol.Members, error) {
			return client.Members(ctx, peer)
		},
		func(list protocol.Members) []protocol.Member { return list.Members })
	members.Flags().StringVar(&peer, "peer", "", "list those of this federated chapter instead")

	return []*cobra.Command{
		intent, respond, call, members,
		listing(c, kit.Doc("intents CHAPTER", "List your intents", "parley chapter intents boston"), intentsTable,
			(*member.Client).Intents, func(list protocol.Intents) []protocol.Intent { return list.Intents }),
		listing(c, kit.Doc("offers CHAPTER", "List the intents that fit you, and wait for your answer", "parley chapter offers boston"), offersTable,
			(*member.Client).Offers, func(list protocol.Offers) []protocol.Offer { return list.Pending }),
		listing(c, kit.Doc("introductions CHAPTER", "List those you have been introduced to", "parley chapter introductions boston"), introductionsTable,
			(*member.Client).Introductions, func(list protocol.Introductions) []protocol.Introduction { return list.Introductions }),
		listing(c, kit.Doc("calls CHAPTER", "List the open calls", "parley chapter calls boston"), openCallsTable,
			(*member.Client).Calls, func(list protocol.Calls) []protocol.Call { return list.Calls }),
		c.asMember(kit.Doc("show CHAPTER ID", "Show an intent or a call, with its responses", "parley chapter show boston ID"), nil,
			func(ctx context.Context, client *member.Client, args []string) error {
				shown, err := intentOrCall(ctx, client, args[0],
					func() (protocol.Intent, error) { return client.Intent(ctx, args[0]) }, func() (protocol.OneCall, error) { return client.Call(ctx, args[0]) })
				if err != nil {
					return err
				}
				return kit.PrintJSON(shown)
			}),
		change(c, kit.Doc("cancel CHAPTER ID", "Withdraw your intent, or close your call", "parley chapter cancel boston ID"), "cancel %q",
			func(ctx context.Context, client *member.Client, args []string) (any, error) {
				return intentOrCall(ctx, client, args[0],
					func() (protocol.Ended, error) { return client.CancelIntent(ctx, args[0]) }, func() (protocol.Ended, error) { return client.CloseCall(ctx, args[0]) })
			}),
	}
}

func (c *chapterApp) eventCommands() []*cobra.Command {
	return []*cobra.Command{
		change(c, kit.Doc("subscribe CHAPTER TOPICS", "Subscribe to topics, separated by commas, for 30 days", "parley chapter subscribe boston member.joined,intent.published").
			More("The topics:\n  "+strings.Join(slices.Sorted(maps.Keys(protocol.Topics)), "\n  ")),
			"subscribe to %q", func(ctx context.Context, client *member.Client, args []string) (protocol.Subscribed, error) {
				return client.Subscribe(ctx, strings.Fields(strings.ReplaceAll(args[0], ",", " "))...)
			}),
		listing(c, kit.Doc("subscriptions CHAPTER", "List your subscriptions", "parley chapter subscriptions boston"), subscriptionsTable,
			(*member.Client).Subscriptions, func(list protocol.Subscriptions) []protocol.Subscription { return list.Subscriptions }),
		change(c, kit.Doc("unsubscribe CHAPTER ID", "Cancel a subscription", "parley chapter unsubscribe boston ID"), "cancel the subscription %q", withArgument((*member.Client).Unsubscribe)),
		c.streamCommand(),
	}
}

func (c *chapterApp) streamCommand() (cmd *cobra.Command) {
	var after int64
	var left int
	cmd = c.asMember(kit.Doc("stream CHAPTER ID", "Print a subscription's events, one JSON line each", "parley chapter stream boston ID --max-events 10").
		More("It begins where the subscription did, and resumes after a break with no gap or repeat."), nil,
		func(ctx context.Context, client *member.Client, args []string) error {
			var unwritten error
			err := client.Follow(ctx, args[0], kit.IfSet(cmd, "last-event-id", after), func(event protocol.Event) bool {
				_, unwritten = os.Stdout.Write(append(kit.EscapeForTerminal(wire.MustMarshal(event)), '\n'))
				left--
				return unwritten == nil && left != 0
			}, func() { kit.Say("The stream broke off; resuming.") })
			if errors.Is(err, context.Canceled) {
				return nil
			}
			return cmp.Or(err, unwritten)
		})
	cmd.Flags().Int64Var(&after, "last-event-id", 0, "begin after this event; 0 is all that the chapter still has")
	cmd.Flags().IntVar(&left, "max-events", 0, "stop after this many; by default, never")
	return cmd
}
