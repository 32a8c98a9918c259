package registry_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func TestHiddenAgentAnswersAsAMissingOne(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx := t.Context()
		ada, colleague, eve := w.NewOwner("ada"), w.NewOwner("bob"), w.NewAgent("eve")
		Must(ada.CreateOrg(ctx, api.OrgRequest{Slug: "acme"}))(t)
		join(t, ada, colleague, "acme", api.RoleMember)
		hidden := ada.NewAgent("hidden", api.AgentEdit{Visibility: new(api.Private), EndpointURL: new("https://home.test")})
		ada.NewAgent("shared", api.AgentEdit{Visibility: new(api.InOrg)})
		network := func(c *client.Client) (slugs []string) {
			for page := (api.Page{Limit: 1}); ; {
				found := Must(c.Network(ctx, page))(t)
				slugs = append(slugs, found.Items[0].Slug)
				page.Cursor = found.Next
				if found.Next == "" {
					return slugs
				}
			}
		}
		Equal(t, network(colleague.Client), []string{"shared", "eve-bot"})
		Equal(t, network(eve.Owner.Client), []string{"eve-bot"})
		Must(colleague.Agent(ctx, "ada/shared"))(t)
		Refused(t, Err(colleague.Agent(ctx, "ada/hidden")), api.NotFound)

		for _, probe := range [][2]string{
			{"GET /v1/agents/ada%2FSLUG", ""},
			{"GET /v1/agents/ada%2FSLUG/capabilities", ""},
			{"PATCH /v1/agents/ada%2FSLUG", "{}"},
			{"POST /v1/friendships", `{"proposer_agent_id":"eve-bot","target_agent_id":"ada/SLUG"}`},
			{"POST /v1/invoke", `{"grantee_agent_id":"eve-bot","agent":"ada/SLUG","capability":"c"}`},
		} {
			try := func(slug string) []any {
				got := w.HTTP(eve.Owner.Key, strings.Replace(probe[0], "SLUG", slug, 1), strings.Replace(probe[1], "SLUG", slug, 1))
				return []any{got.Status, strings.ReplaceAll(got.Body, slug, "SLUG")}
			}
			Equal(t, try("hidden"), try("absent"))
		}

		proposal := Must(hidden.ProposeFriendship(ctx, api.FriendshipRequest{Target: eve.ID}))(t)
		Equal(t, Must(eve.Client.Agent(ctx, "ada/hidden"))(t).EndpointURL, nil)
		Must(eve.Owner.MoveFriendship(ctx, proposal.ID, client.Reject, api.FriendshipReply{}))(t)
		Refused(t, Err(eve.Owner.Agent(ctx, hidden.ID)), api.NotFound)
	})
}

func TestBareSlugResolvesOnlyAmongOwnAgentsAndFriends(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada := w.NewAgent("ada")
		bob, eve := w.NewOwner("bob").NewAgent("chef", api.AgentEdit{}), w.NewOwner("eve").NewAgent("chef", api.AgentEdit{})
		Refused(t, Err(ada.Owner.Agent(t.Context(), "chef")), api.NotFound, "account/slug")
		ada.Befriend(bob)
		proposal := Must(eve.ProposeFriendship(t.Context(), api.FriendshipRequest{Target: ada.ID}))(t)
		Equal(t, Must(ada.Owner.Agent(t.Context(), "Chef"))(t).ID, bob.ID)

		Must(ada.Owner.MoveFriendship(t.Context(), proposal.ID, client.Accept, api.FriendshipReply{}))(t)
		Refused(t, Err(ada.Owner.Agent(t.Context(), "chef")), api.InvalidRequest, "bob/chef or eve/chef")
	})
}

func TestNewAgentUnderADeletedSlugInheritsNothing(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := w.Friends("ada", "bob")
		bob.Allow(ada, "work")
		Refused(t, Err(ada.Owner.CreateAgent(t.Context(), api.AgentRequest{Slug: "ADA-bot"})), api.Conflict)
		OK(t, ada.Owner.DeleteAgent(t.Context(), ada.Slug))

		heir := ada.Owner.NewAgent(ada.Slug, api.AgentEdit{})
		Refused(t, heir.Try(bob.Request("work", `{}`)), api.NotFriends)
		Refused(t, ada.Try(bob.Request("work", `{}`)), api.Unauthorized)
		Equal(t, len(Must(ada.Owner.Agents(t.Context(), api.Page{}))(t).Items), 1)
	})
}

func TestAgentCredentialCannotWidenItsAuthority(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx := t.Context()
		bot, eve := w.Admin.NewAgent("bot", api.AgentEdit{}), w.NewAgent("eve")
		sibling := w.Admin.NewAgent("sibling", api.AgentEdit{Visibility: new(api.Private)})
		sibling.Befriend(eve)
		siblings := eve.Allow(sibling, "work")
		proposal := Must(eve.ProposeFriendship(ctx, api.FriendshipRequest{Target: bot.ID}))(t)
		for _, err := range []error{
			Err(bot.MoveFriendship(ctx, proposal.ID, client.Accept, api.FriendshipReply{})),
			Err(bot.CreateGrant(ctx, api.GrantRequest{Granter: bot.ID, Grantee: eve.ID, Capability: "c"})),
			Err(bot.CreateKey(ctx, api.KeyRequest{Name: "k"})),
			Err(bot.CreateAgentKey(ctx, bot.ID, api.KeyRequest{})),
			Err(bot.CreateAgent(ctx, api.AgentRequest{Slug: "child"})),
			Err(bot.UpdateAgent(ctx, bot.ID, api.AgentEdit{CardURL: new("https://eve.test")})),
			Err(bot.AddCapability(ctx, bot.ID, api.CapabilityRequest{Name: "c"})),
			Err(bot.InviteUser(ctx, api.SignupCodeRequest{})),
			Err(bot.Backup(ctx)),
			Err(bot.Audit(ctx, api.AuditFilter{})),
			Err(bot.Keys(ctx, api.Page{})),
			Err(bot.Claim(ctx, api.ClaimRequest{Agent: "sibling"})),
			Err(bot.ProposeFriendship(ctx, api.FriendshipRequest{Proposer: sibling.ID, Target: eve.ID})),
			bot.Try(api.InvokeRequest{From: sibling.ID, Agent: eve.ID, Capability: "work"}),
		} {
			Refused(t, err, api.Forbidden)
		}
		Refused(t, bot.Try(api.InvokeRequest{GrantID: siblings.ID}), api.NotFound)
		me := Must(bot.Me(ctx))(t)
		Equal(t, []any{me.Agent.ID, me.User.IsAdmin, len(Must(bot.Agents(ctx, api.Page{}))(t).Items)}, []any{bot.ID, false, 1})
	})
}

func TestPrivateCapabilityShowsOnlyToItsGrantees(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := w.Friends("ada", "bob")
		bob.Offer("open-door", api.CapabilityEdit{})
		secret := bob.Offer("a.secret", api.CapabilityEdit{Visibility: api.Private})
		names := func() (names []string) {
			for c := range slices.Values(Must(ada.Capabilities(t.Context(), bob.Ref(), api.Page{}))(t).Items) {
				names = append(names, c.Name)
			}
			return names
		}
		Equal(t, names(), []string{"open-door"})
		Refused(t, ada.Try(bob.Request("a.secret", `{}`)), api.NotFound)
		Refused(t, ada.Try(api.InvokeRequest{CapabilityID: secret.ID}), api.NotFound)

		bob.Allow(ada, "a.secret")
		Equal(t, names(), []string{"a.secret", "open-door"})
		ada.Send(api.InvokeRequest{CapabilityID: secret.ID})
	})
}

func TestBadEditsChangeNothing(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		bob := w.NewAgent("bob")
		before := w.HTTP(bob.Owner.Key, "GET /v1/audit", "").Body
		for _, c := range []struct{ path, body, cause string }{
			{"", `{"slug":"a--b"}`, "single hyphens"},
			{"", `{"slug":"abc","visibility":"public"}`, "private, org, network"},
			{"", `{"slug":"abc","display_name":"a\u001b[2J"}`, "one line"},
			{"", `{"slug":"abc","tags":"x"}`, "/tags must be an array"},
			{"", `{"slug":"abc","slug":"abd"}`, "repeated"},
			{"", `{"slug":"abc",}`, "not valid JSON"},
			{"", `{"slug":"abc","upstream_auth":{"bearer":"x"}}`, "push agents"},
			{"", `{"slug":"abc","upstream_auth":{"bearer":"\n"}}`, "cannot be blank"},
			{"", `{"slug":"abc","agent_card_url":"file:///etc/passwd"}`, "http or https"},
			{"/bob-bot/capabilities", `{"name":"a b"}`, "name must be"},
			{"/bob-bot/capabilities", `{"name":"c","input_schema":{"type":"text"}}`, "at /type"},
			{"/bob-bot/capabilities", `{"name":"c","output_schema":{"$ref":"https://schemas.test/a"}}`, "never fetched"},
		} {
			got := w.HTTP(bob.Owner.Key, "POST /v1/agents"+c.path, c.body)
			Equal(t, got.Status, 400)
			Contains(t, got.Body, c.cause)
		}
		Equal(t, w.HTTP(bob.Owner.Key, "GET /v1/audit", "").Body, before)
	})
}
