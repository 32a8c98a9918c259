package registry_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

// discover returns the slugs that a search finds.
func discover(t *testing.T, c *client.Client, q api.DiscoveryQuery) string {
	t.Helper()
	var slugs []string
	for _, profile := range Must(c.Discover(t.Context(), q))(t).Agents {
		slugs = append(slugs, profile.AgentSlug)
	}
	return strings.Join(slugs, " ")
}

func words(text string) api.DiscoveryQuery { return api.DiscoveryQuery{Text: text} }

func TestSearchRanksFiltersAndFollowsChangesOnEveryNode(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx, shop := t.Context(), w.NewOwner("shop")
		named := shop.NewAgent("named", api.AgentEdit{DisplayName: new("Café Zoë")})
		shop.NewAgent("tagged", api.AgentEdit{Tags: []string{"CAFÉ", "food"}})
		able := shop.NewAgent("able", api.AgentEdit{})
		able.Offer("find_cafe", api.CapabilityEdit{Description: new("Books tables.")})
		shop.NewAgent("described", api.AgentEdit{Description: new("Knows every cafe in town."), Tags: []string{"food"}})
		ada := w.NewAgent("ada").Via(w.SecondNode())

		for q, want := range map[api.DiscoveryQuery]string{
			words("cafe"): "named tagged able described", words("ZOE café"): "named", words("book a table"): "able", words("?!"): "",
			{Tags: "Food"}: "described tagged", {Tags: "food, cafe"}: "tagged", {Capability: "find_cafe"}: "able", {Capability: "find"}: "",
			{Mode: api.Push}: "", {Verified: true}: "", {}: "ada-bot described able tagged named",
		} {
			if got := discover(t, ada.Client, q); got != want {
				t.Errorf("%+v finds %q, want %q", q, got, want)
			}
		}

		Must(shop.UpdateAgent(ctx, "tagged", api.AgentEdit{Visibility: new(api.Private)}))(t)
		OK(t, shop.DeleteAgent(ctx, named.ID))
		OK(t, shop.DeleteCapability(ctx, able.ID, "find_cafe"))
		Equal(t, discover(t, ada.Client, words("cafe")), "described")
		w.Restart()
		Equal(t, discover(t, shop.Client, words("cafe")), "tagged described")
	})
}

func TestSearchShowsWhatALookupWouldAndNoMore(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx := t.Context()
		bob, colleague, friend, stranger := w.NewOwner("bob"), w.NewAgent("col"), w.NewAgent("fay"), w.NewAgent("sam")
		Must(bob.CreateOrg(ctx, api.OrgRequest{Slug: "acme"}))(t)
		invite := Must(bob.InviteMember(ctx, "acme", api.InviteRequest{Email: colleague.Owner.Email}))(t)
		Must(colleague.Owner.AcceptInvite(ctx, invite.Token))(t)
		var agents []*Agent
		visibilities := []api.Visibility{api.Private, api.InOrg, api.Network}
		for _, visibility := range visibilities {
			agent := bob.NewAgent(string(visibility)+"-one", api.AgentEdit{Visibility: &visibility})
			for _, visibility := range visibilities {
				agent.Offer("do"+string(visibility), api.CapabilityEdit{Visibility: visibility})
			}
			agents = append(agents, agent)
		}
		agents[0].Befriend(friend)
		agents[0].AllowOn(friend, "doprivate", api.Terms{ExpiresAt: w.Clock.Now().Add(time.Hour)})

		compare := func() {
			for name, reader := range map[string]*client.Client{
				"owner": bob.Client, "sibling": agents[2].Client, "colleague": colleague.Client, "friend": friend.Client, "friend's owner": friend.Owner.Client, "stranger": stranger.Client,
			} {
				var looked, searched, shown []string
				for _, agent := range agents {
					visible, _ := reader.Capabilities(ctx, agent.ID, api.Page{})
					for _, c := range visible.Items {
						looked = append(looked, agent.Slug+" "+c.Name)
					}
					for _, capability := range []string{"donetwork", "doorg", "doprivate"} {
						if strings.Contains(discover(t, reader, words(capability)), agent.Slug) {
							searched = append(searched, agent.Slug+" "+capability)
						}
					}
					for _, profile := range Must(reader.Discover(ctx, words(agent.Slug)))(t).Agents {
						for _, offer := range profile.Capabilities {
							shown = append(shown, profile.Slug+" "+offer.Name)
						}
					}
				}
				Equal(t, map[string][][]string{name: {searched, shown}}, map[string][][]string{name: {looked, looked}})
			}
		}
		compare()
		Equal(t, []string{discover(t, friend.Client, words("doprivate")), discover(t, stranger.Client, words("doprivate"))}, []string{"private-one", ""})
		w.Clock.Advance(time.Hour)
		compare()
		Equal(t, discover(t, friend.Client, words("doprivate")), "")
		Refused(t, Err(stranger.Profile(ctx, agents[0].Ref())), api.NotFound)
	})
}

func TestProfileSaysWhatTheReaderMayCall(t *testing.T) {
	t.Parallel()
	w, ctx := New(t, storetest.Bolt), t.Context()
	ada, bob := w.Friends("ada", "bob")
	bob.Offer("ask", api.CapabilityEdit{InputSchema: JSON(`{"type":"object"}`)})
	bob.Allow(ada, "granted")
	bob.Offer("public", api.CapabilityEdit{PublicInvoke: new(true), PublicMonthlyQuota: new(5)})
	bob.Offer("requested", api.CapabilityEdit{})
	Must(ada.RequestAccess(ctx, api.AccessAsk{Agent: bob.Ref(), Capability: "requested"}))(t)
	bob.Pending()

	for _, profile := range []api.Profile{Must(ada.Profile(ctx, bob.Ref()))(t), Must(ada.Owner.Discover(ctx, words("bob")))(t).Agents[0]} {
		Equal(t, []any{len(profile.Capabilities), profile.FriendCount, profile.Online}, []any{4, 1, true})
		for _, offer := range profile.Capabilities {
			Equal(t, string(offer.Access), offer.Name)
		}
	}
	Contains(t, w.HTTP(ada.Key, "GET /v1/discovery/agents/bob/bob-bot", "").Body, `"input_schema":{"type":"object"}`, `"agent_slug":"bob-bot"`)
}

func TestSearchPagesAndRefusals(t *testing.T) {
	t.Parallel()
	w, ctx := New(t, storetest.Bolt), t.Context()
	for i := range 5 {
		w.Admin.NewAgent(fmt.Sprint("tea-", i), api.AgentEdit{})
	}
	q := api.DiscoveryQuery{Text: "tea", Limit: 3}
	first := Must(w.Admin.Discover(ctx, q))(t)
	w.Admin.NewAgent("tea-5", api.AgentEdit{Visibility: new(api.Private)})
	q.Cursor = *first.NextCursor
	Equal(t, []any{first.Total, first.Agents[2].Slug, discover(t, w.Admin.Client, q)}, []any{5, "tea-2", "tea-1 tea-0"})

	for _, query := range []string{"cursor=abc", "mode=both", "limit=x", "q=" + strings.Repeat("a", 301), "tags=" + strings.Repeat("a,", 11)} {
		Equal(t, w.HTTP(w.Admin.Key, "GET /v1/discovery/agents?"+query, "").Status, 400)
	}
	Equal(t, w.HTTP(w.Admin.Key, "GET /v1/discovery/agents?q=coffee&include_dormant=true", "").Body, `{"agents":[],"next_cursor":null,"total_estimate":0}`)

	Equal(t, w.HTTP("", "GET /v1/discovery/agents", "").Status, 401)
	w.Restart(func(c *server.Config) { c.OpenSignup = true })
	Equal(t, discover(t, client.New(w.URL, ""), words("tea")), "tea-4 tea-3 tea-2 tea-1 tea-0")
	Equal(t, w.HTTP("ck_wrong", "GET /v1/discovery/agents", "").Status, 401)
}

func TestSearchByDelegatedScope(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	for slug, mandate := range map[string]api.Mandate{
		"reader": {Scopes: []string{"calendar:read"}},
		"writer": {Scopes: []string{"calendar:rw"}, ExpiresAt: w.Clock.Now().Add(time.Hour)},
		"barred": {Scopes: []string{"calendar:never"}},
	} {
		Must(w.Admin.SetManifest(t.Context(), w.Admin.NewAgent(slug, api.AgentEdit{}).ID, mandate))(t)
	}
	with := func(scope string) string { return discover(t, w.Admin.Client, api.DiscoveryQuery{Scope: scope}) }
	Equal(t, []string{with("calendar:rw"), with("Calendar:RW")}, []string{"writer", "writer"})
	w.Restart()
	Contains(t, with("calendar:read"), "reader", "writer")
	w.Clock.Advance(time.Hour)
	Equal(t, with("calendar:read"), "reader")
	Must(w.Admin.RevokeManifest(t.Context(), "reader"))(t)
	Equal(t, with("calendar:read"), "")
}
