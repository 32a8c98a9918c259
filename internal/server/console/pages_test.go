package console_test

import (
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

var (
	inlineCode = regexp.MustCompile(`<style|<script>|<[^>]*\s(style|on[a-z]+)=`)
	reference  = regexp.MustCompile(`\s(?:src|href|action|formaction)="([^"]*)"`)
	shownOnce  = regexp.MustCompile(`<pre tabindex="0">([^<]*)</pre>`)
)

func secretIn(t *testing.T, resp Response) string {
	t.Helper()
	found := shownOnce.FindStringSubmatch(resp.Body)
	if found == nil {
		t.Fatalf("HTTP %d shows nothing to copy: %s", resp.Status, problemIn(resp))
	}
	return html.UnescapeString(found[1])
}

func TestEveryPageKeepsTextAsTextUnderAStrictPolicy(t *testing.T) {
	w := newWorld(t)
	const markup = `"'><marquee>`
	s := newScene(w, 1, func(text string) string { return markup + text })
	ada, stranger := signedIn(w, s.ada), newVisitor(w)
	escaped := 0
	for name, path := range s.pages {
		resp := ada.get(path)
		Equal(t, resp.Status, http.StatusOK)
		Lacks(t, resp.Body, "<marquee", "ZgotmplZ", "&lt;nil&gt;")
		escaped += strings.Count(resp.Body, "&lt;marquee")
		policy := resp.Header.Get("Content-Security-Policy")
		Contains(t, policy, "default-src 'none'", "frame-ancestors 'none'", "form-action 'self'")
		Lacks(t, policy, "unsafe", "*", "http")
		Equal(t, resp.Header.Get("Cache-Control"), "no-store")
		Equal(t, inlineCode.FindString(resp.Body), "")
		for _, link := range reference.FindAllStringSubmatch(resp.Body, -1) {
			if !strings.ContainsAny(link[1][:1], "/?#") || strings.HasPrefix(link[1], "//") {
				t.Errorf("%s refers to %s, outside the relay", name, link[1])
			}
		}
		if name != "share-link" {
			Contains(t, stranger.get(path).Header.Get("Location"), "/login")
		}
	}
	if escaped < 50 {
		t.Errorf("the pages show the users' text only %d times", escaped)
	}

	outsider := signedIn(w, w.NewOwner("erin"))
	for _, name := range []string{"call-held", "agent-edit", "share-form"} {
		if status := outsider.get(s.pages[name]).Status; status != http.StatusNotFound && status != http.StatusForbidden {
			t.Errorf("%s answers someone else with HTTP %d", name, status)
		}
	}
	Equal(t, outsider.get("/users").Status, http.StatusForbidden)
}

func TestAnApprovalShowsExactlyWhatWasSent(t *testing.T) {
	w := newWorld(t)
	ada, bob := w.Friends("ada", "bob")
	bob.AllowOn(ada, "pay", api.Terms{RequireApproval: true})
	owner := signedIn(w, bob.Owner)
	ada.Send(bob.Request("pay", `{"id":9007199254740993,"n":1.10,"to":"a\u202eb"}`))
	Contains(t, owner.read("/"), "9007199254740993", "1.10", "a⟨U&#43;202E⟩b")

	input := `{"text":"` + strings.Repeat("x", 100_000) + `end"}`
	long := ada.Send(bob.Request("pay", input))
	Contains(t, owner.read("/"), "Read it all, and decide")
	Contains(t, owner.read("/calls/"+long), "This is only the beginning", "Approve")
	Equal(t, owner.read("/calls/"+long+"/input"), input)
	Lacks(t, signedIn(w, ada.Owner).read("/calls/"+long), "/approvals/")
}

func TestAskingGrantingTryingAndRevoking(t *testing.T) {
	w := newWorld(t)
	ctx, ada, bob := t.Context(), w.NewAgent("ada"), w.NewAgent("bob")
	bob.Offer("book", api.CapabilityEdit{InputSchema: JSON(bookingSchema)})
	caller, owner, try := signedIn(w, ada.Owner), signedIn(w, bob.Owner), "/agent/"+bob.ID+"/try/book"
	Contains(t, caller.read("/directory?q=BOOK"), try)
	caller.submit("/agent/"+bob.ID+"/ask/book", "from", ada.ID, "reason", "For lunch")

	page := owner.read("/")
	Contains(t, page, "For lunch", `name="most.minutes"`)
	Lacks(t, page, "would like to be friends")
	accept := "/requests/" + Must(bob.Owner.AccessRequests(ctx, api.Filter{}))(t).Items[0].ID + "/accept"
	Contains(t, owner.post(accept, "most.minutes", "60", "max_calls", "0").Body, "must be a whole number", `value="60"`)
	owner.submit(accept, "most.minutes", "9007199254740993", "constraints", `{"properties":{"title":{"maxLength":5}}}`)

	send := func(title, minutes string) Response {
		return caller.post(try, "from", ada.ID, "once", "one-form", "field.title", title, "field.minutes", minutes)
	}
	Contains(t, send("Lunch", "9007199254740994").Body, "outside the terms", "Lunch</textarea>")
	Contains(t, problemIn(send("Breakfast", "30")), "outside the terms")
	call := send("Lunch", "9007199254740993").Header.Get("Location")
	Equal(t, send("Lunch", "9007199254740993").Header.Get("Location"), call)
	Equal(t, string(bob.Next(0).Input), `{"title":"Lunch","minutes":9007199254740993}`)

	owner.submit("/sharing/grants/" + Must(bob.Owner.Grants(ctx, api.Filter{}))(t).Items[0].ID + "/revoke")
	Contains(t, owner.read("/sharing"), "The grant is revoked")
	Lacks(t, owner.read("/sharing"), "The grant is revoked")
	Contains(t, caller.read(call), "Revoked")
}

func TestASignedInUserAcceptsALinkAsTheirOwnAgent(t *testing.T) {
	w := newWorld(t)
	ada, bob := w.NewAgent("ada"), w.NewAgent("bob")
	bob.Offer("work", api.CapabilityEdit{})
	link := strings.TrimPrefix(secretIn(t, signedIn(w, bob.Owner).post("/agent/"+bob.ID+"/share/work", "max_calls", "1", "per", "total")), w.URL)

	friend := signedIn(w, ada.Owner)
	Equal(t, friend.send("POST "+link, "", "Sec-Fetch-Site", "cross-site").Status, http.StatusForbidden)
	Contains(t, friend.read(link), "ada/ada-bot", "at most 1 call in all")
	key := secretIn(t, friend.post(link, "agent", ada.ID))
	Equal(t, Must(client.New(w.URL, key).Me(t.Context()))(t).Agent.ID, ada.ID)
	OK(t, ada.Try(bob.Request("work", `{}`)))
	Refused(t, ada.Try(bob.Request("work", `{}`)), api.BudgetExhausted)
}

func TestEditingAgentsAndCapabilities(t *testing.T) {
	w := newWorld(t)
	ctx, owner, gateway := t.Context(), signedIn(w, w.Admin), NewGateway(t, Card03, func(*RPC) {})
	Contains(t, owner.post("/agent", "slug", "a b", "description", "Kept").Body, "Slug must be", "Kept</textarea>")
	path := owner.submit("/agent", "slug", "home", "card_url", gateway.URL, "bearer", "a-gateway-secret", "visibility", "network")
	Contains(t, owner.read(path), "Card healthy", "Stored, encrypted")
	Lacks(t, owner.read(path+"/edit"), "a-gateway-secret")

	gateway.SetCard("gone")
	owner.submit(path+"/edit", "card_url", gateway.URL, "tags", "heat, , light")
	Equal(t, Must(w.Admin.Agent(ctx, "home"))(t).Tags, []string{"heat", "light"})
	Contains(t, problemIn(owner.post(path+"/refresh")), "No usable agent card")

	capability := func() api.Capability { return Must(w.Admin.Capabilities(ctx, "home", api.Page{}))(t).Items[0] }
	owner.submit(path+"/capability", "name", "warm", "public_quota", "5", "require_approval", "on")
	Equal(t, []any{capability().PublicInvoke, capability().Consent.Required}, []any{true, true})
	owner.submit(path+"/capability/warm", "description", "Turns it up")
	Equal(t, []any{capability().PublicInvoke, capability().Consent.Required}, []any{false, false})

	owner.submit(path + "/delete")
	Contains(t, owner.read("/agents"), "You have no agents yet")
}

func TestAnAdminInvitesResetsAndSuspends(t *testing.T) {
	w := newWorld(t)
	admin, ada := signedIn(w, w.Admin), newVisitor(w)
	_, code, _ := strings.Cut(secretIn(t, admin.post("/users/invite")), "code=")
	Contains(t, ada.read("/signup?code="+code), code)
	ada.submit("/signup", "code", code, "name", "Ada", "email", "ada@example.com", "password", Password)

	admin.submit("/members", "slug", "studio", "display_name", "The Studio")
	invitation := strings.TrimPrefix(secretIn(t, admin.post("/members/studio/invite", "email", "ada@example.com")), w.URL)
	Contains(t, ada.read(invitation), "The Studio")
	Contains(t, ada.read(ada.submit(invitation)), "admin@example.com")

	reset := strings.TrimPrefix(secretIn(t, admin.post("/users/ada/reset")), w.URL)
	Equal(t, ada.get("/").Status, http.StatusSeeOther)
	ada.read(reset)
	ada.submit(reset, "password", "battery staple")
	elsewhere := newVisitor(w)
	elsewhere.submit("/login", "email", "ada@example.com", "password", "battery staple")

	Contains(t, problemIn(ada.post("/settings/password", "current", Password, "new", "a third one")), "current password is wrong")
	Contains(t, ada.read(ada.submit("/settings/password", "current", "battery staple", "new", "a third one")), "Your password is changed")
	Equal(t, elsewhere.get("/").Status, http.StatusSeeOther)

	admin.submit("/users/ada/suspend")
	Equal(t, ada.get("/").Status, http.StatusSeeOther)
}

func TestKeysAndWebhooksAreManagedInTheConsole(t *testing.T) {
	w := newWorld(t)
	ctx, bot := t.Context(), w.NewAgent("ada")
	owner, receiver := signedIn(w, bot.Owner), NewGateway(t, Card03, func(*RPC) {})
	key := secretIn(t, owner.post("/keys", "name", "for the bot", "agent", bot.ID, "days", "30"))
	Equal(t, Must(client.New(w.URL, key).Me(ctx))(t).Agent.ID, bot.ID)
	Lacks(t, owner.read("/keys"), key)
	id := Must(bot.Owner.Keys(ctx, api.Page{}))(t).Items[0].ID
	Equal(t, owner.submit("/keys/"+id+"/revoke?next=/agents"), "/agents")
	Refused(t, Err(client.New(w.URL, key).Me(ctx)), api.Unauthorized)

	for _, path := range []string{"/settings/webhook", "/agent/" + bot.ID + "/wake"} {
		Contains(t, secretIn(t, owner.post(path, "url", receiver.URL+"/hook")), "whsec_")
		Contains(t, owner.read(owner.submit(path+"/test")), "The test arrived", "Delivered")
		Contains(t, Receive(t, receiver.Requests).Body, `"kind":"test"`)
		Contains(t, owner.read(owner.submit(path+"/remove")), "Set the URL")
	}
}

func TestAnOwnerTriesTheirOwnCapability(t *testing.T) {
	w := newWorld(t)
	bot := w.NewAgent("ada")
	bot.Offer("work", api.CapabilityEdit{})
	owner, sibling := signedIn(w, bot.Owner), bot.Owner.NewAgent("tester", api.AgentEdit{})
	try := owner.submit("/agent/"+bot.ID+"/ask/work", "from", sibling.ID)
	Contains(t, problemIn(owner.post(try, "from", sibling.ID, "input", `{"a":`)), "not valid JSON")
	call := owner.submit(try, "from", sibling.ID, "input", `[1.10]`)
	Equal(t, string(bot.Next(0).Input), `[1.10]`)
	Contains(t, owner.read(owner.submit(call+"/cancel")), "Cancelled")
}

func TestLongListsComeAPageAtATime(t *testing.T) {
	w := newWorld(t)
	ada, bob := w.Friends("ada", "bob")
	for i := range 81 {
		bob.Allow(ada, fmt.Sprintf("work-%02d", i))
	}
	owner := signedIn(w, bob.Owner)
	first := owner.read("/sharing")
	Contains(t, first, "work-80", "work-31")
	Lacks(t, first, "work-30")
	second := owner.read("/sharing" + regexp.MustCompile(`href="(\?given=[^"]+)" rel="next"`).FindStringSubmatch(first)[1])
	Contains(t, second, "work-30", "work-00", "First page", "/sharing/friendships/")
	Lacks(t, second, "work-31", "Next page")
	Contains(t, owner.read("/agent/"+bob.ID), "only its newest grants")
	Contains(t, owner.read("/map"), "Not every line fits")
	Contains(t, signedIn(w, ada.Owner).read("/agent/"+bob.ID+"/try/work-00"), "Send the call")
}

func TestHomePageNamesOnlyTheReadersAgentsThatNeedAttention(t *testing.T) {
	w := newWorld(t)
	ada, bob := w.Friends("ada", "bob")
	bob.Allow(ada, "work")
	gateway := NewGateway(t, Card03, (*RPC).Echo)
	bob.Owner.NewAgent("gateway", api.AgentEdit{CardURL: &gateway.URL})
	Lacks(t, signedIn(w, bob.Owner).read("/"), "which is offline", "cannot be fetched", "first shared agent")

	ada.Send(bob.Request("work", `1`))
	ada.Send(bob.Request("work", `2`))
	gateway.SetCard(`{}`)
	w.Clock.Advance(time.Hour)
	home := signedIn(w, bob.Owner)
	Eventually(t, "the card fails", func() bool { return strings.Contains(home.read("/"), "bob/gateway</a> cannot be fetched") })
	Equal(t, strings.Count(home.read("/"), bob.Ref()+"</a>, which is offline"), 1)
	Lacks(t, signedIn(w, ada.Owner).read("/"), "which is offline", "cannot be fetched")
}
