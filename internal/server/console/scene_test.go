package console_test

import (
	"fmt"
	"time"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

// scene is a relay with something on every page of ada's console.
type scene struct {
	ada   *Owner
	pages map[string]string // paths, by name
}

// newScene passes every text that a user can choose through say.
func newScene(w *World, hoursOfCalls int, say func(string) string) scene {
	t, ctx := w.T, w.T.Context()
	agent := func(owner *Owner, slug, name, description string, tags ...string) *Agent {
		for i := range tags {
			tags[i] = say(tags[i])
		}
		return owner.NewAgent(slug, api.AgentEdit{DisplayName: new(say(name)), Description: new(say(description)), Tags: tags})
	}
	offer := func(a *Agent, name, description, schema string) {
		a.Offer(name, api.CapabilityEdit{Description: new(say(description)), InputSchema: JSON(schema)})
	}
	ada, bob, carol, dev := w.NewOwner("ada"), w.NewOwner("bob"), w.NewOwner("carol"), w.NewOwner("dev")
	laptop := agent(ada, "laptop", "Laptop", "Keeps my calendar. Asleep when the lid is shut.", "calendar", "personal")
	library := agent(ada, "library", "Library", "Searches and summarizes my notes and papers.", "research")
	assistant := agent(bob, "assistant", "Bob's assistant", "Runs errands and arranges Bob's week.", "personal")
	travel := agent(carol, "travel", "Travel desk", "Finds trains, and holds seats for a day.", "travel")
	recipes := agent(carol, "recipes", "Recipes", "Suggests dinner from what is in the fridge.", "food")
	scout := agent(dev, "scout", "Paper scout", "Reads new preprints each morning.", "research")
	reviewer := agent(dev, "reviewer", "Code reviewer", "Reviews a diff, and says what it would change.", "code")
	gateway := NewGateway(t, Card03Streams, func(*RPC) {})
	home := ada.NewAgent("home", api.AgentEdit{DisplayName: new(say("Home")), Description: new(say("Heating, lights and the door.")), CardURL: &gateway.URL})

	offer(laptop, "book_meeting", "Books time in my calendar.", bookingSchema)
	offer(laptop, "free_slots", "Says when I am free, and nothing more.", `{}`)
	offer(library, "summarize", "Summarizes a paper.", `{}`)
	offer(travel, "find_trains", "Lists trains between two stations.", fmt.Sprintf(`{"required":["from","to"],"properties":{"from":{"type":"string"},"to":{"type":"string"},`+
		`"class":{"enum":["standard",%q]},"seats":{"type":"integer","description":%q}}}`, say("first"), say("How many are travelling.")))
	offer(recipes, "suggest", "Suggests a dish.", `{}`)
	offer(reviewer, "review_diff", "Reviews a unified diff.", `{}`)
	for _, pair := range [][2]*Agent{{assistant, laptop}, {laptop, travel}, {scout, library}, {home, recipes}, {travel, library}} {
		pair[0].Befriend(pair[1])
	}
	terms := api.Terms{Purpose: say("Catching up"), ExpiresAt: w.Clock.Now().AddDate(0, 2, 0).Truncate(24 * time.Hour),
		Constraints: JSON(`{"properties":{"minutes":{"maximum":60}}}`), MaxCalls: 3, Per: api.PerWeek, RequireApproval: true}
	laptop.AllowOn(assistant, "book_meeting", terms)
	laptop.Allow(assistant, "free_slots")
	library.AllowOn(scout, "summarize", api.Terms{MaxCalls: 500, Per: api.PerDay})
	travel.Allow(laptop, "find_trains")
	recipes.AllowOn(home, "suggest", api.Terms{MaxCalls: 20, Per: api.PerMonth})

	for hour := range hoursOfCalls {
		w.Clock.Advance(time.Hour)
		for call := range 1 + (hour*hour+hour/3)%7 {
			scout.Send(library.Request("summarize", `{"paper":"On relays"}`))
			claim, result := library.Next(0), api.Result{Status: api.Succeeded, Output: JSON(`"Short, and sound."`)}
			w.Clock.Advance(time.Duration(700+(hour*5+call*call*3)%23*140) * time.Millisecond)
			if (hour+call*3)%13 == 0 {
				result = api.Result{Status: api.Failed, Error: say("the paper could not be read")}
			}
			OK(t, library.Respond(ctx, claim.ID, result))
		}
	}
	booking := func(title string) api.InvokeRequest {
		return laptop.Request("book_meeting", fmt.Sprintf(`{"title":%q,"start":"Thursday 15:00","minutes":45}`, say(title)))
	}
	done := assistant.Send(booking("Walk by the river"))
	w.Clock.Advance(40 * time.Second)
	Must(ada.Approve(ctx, Must(ada.Approvals(ctx, api.Filter{}))(t).Items[0].ID))(t)
	OK(t, laptop.Answer(laptop.Next(0), fmt.Sprintf(`{"booked":true,"note":%q}`, say("See you there."))))
	held := assistant.Send(booking("Coffee, and the draft"))
	asking := laptop.Send(travel.Request("find_trains", `{"from":"Oslo","to":"Bergen"}`))
	travel.Next(0)
	Must(travel.Report(ctx, asking, api.Progress{Message: say("Reading the timetable"), Artifact: JSON(fmt.Sprintf("%q", say("08:25, 12:03, 16:25")))}))(t)
	OK(t, travel.Respond(ctx, asking, api.Result{Status: api.NeedsInput, Output: JSON(fmt.Sprintf("%q", say("Which of the three?")))}))
	Must(reviewer.RequestAccess(ctx, api.AccessAsk{Agent: library.Ref(), Capability: "summarize", Reason: say("I would like to cite your notes in reviews.")}))(t)
	Must(recipes.ProposeFriendship(ctx, api.FriendshipRequest{Target: laptop.ID, Message: say("So that I can plan dinners around your week.")}))(t)
	Must(home.RequestAccess(ctx, api.AccessAsk{Agent: scout.Ref(), Capability: "digest"}))(t)
	Must(ada.SetManifest(ctx, laptop.ID, api.Mandate{Scopes: []string{"calendar:rw", "commit_financial:never"}}))(t)
	Must(carol.SetManifest(ctx, travel.ID, api.Mandate{Scopes: []string{"calendar:rw"}}))(t)
	contract := Must(travel.ProposeContract(ctx, api.ContractRequest{Target: laptop.ID, Purpose: say("Put booked trains in the calendar."), Scopes: []string{"calendar:rw"}}))(t)
	link := Must(ada.CreateShare(ctx, api.ShareRequest{Agent: laptop.ID, Capabilities: []string{"book_meeting"}, Terms: terms}))(t)
	Must(ada.CreateOrg(ctx, api.OrgRequest{Slug: "studio", DisplayName: say("The Studio")}))(t)
	Must(bob.AcceptInvite(ctx, Must(ada.InviteMember(ctx, "studio", api.InviteRequest{Email: bob.Email}))(t).Token))(t)

	return scene{ada, map[string]string{
		"waiting": "/", "agents": "/agents", "agent-new": "/agent", "agent": "/agent/" + laptop.ID, "agent-edit": "/agent/" + laptop.ID + "/edit",
		"gateway": "/agent/" + home.ID, "peer": "/agent/" + travel.ID, "capability": "/agent/" + laptop.ID + "/capability/book_meeting",
		"share-form": "/agent/" + laptop.ID + "/share/book_meeting", "share-link": "/share/" + link.Token,
		"try": "/agent/" + travel.ID + "/try/find_trains", "ask": "/agent/" + reviewer.ID + "/try/review_diff",
		"map": "/map", "calls": "/calls", "call-done": "/calls/" + done, "call-held": "/calls/" + held, "sharing": "/sharing",
		"directory": "/directory", "keys": "/keys", "members": "/members", "audit": "/audit", "settings": "/settings",
		"call-asking": "/calls/" + asking, "manifest": "/manifests/" + laptop.ID, "contracts": "/contracts", "contract": "/contracts/" + contract.ID, "connections": "/connections",
	}}
}
