package console_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/animation"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

// Each case has a new owner and a tab with cookies of its own, in one browser.
func TestATapDoesOneThing(t *testing.T) {
	w := newWorld(t)
	shared := newBrowser(t)
	cases := []struct {
		name        string
		needsScript bool
		run         func(tapCase)
	}{
		{"double tap on Approve", false, doubleTapOnApprove},
		{"refresh under the finger", true, refreshUnderTheFinger},
		{"reply to an old question", false, replyToAnOldQuestion},
		{"reload of a new key", false, reloadOfANewKey},
		{"guest accepts twice", false, guestAcceptsTwice},
		{"refused password change", false, refusedPasswordChange},
		{"gateway token", false, gatewayToken},
		{"held grant", false, heldGrant},
	}
	for i, c := range cases {
		for _, script := range []bool{true, false} {
			if c.needsScript && !script {
				continue
			}
			t.Run(fmt.Sprintf("%s, script %t", c.name, script), func(t *testing.T) {
				b := browser{t, shared.ctx}.stranger()
				Must(chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: !script}))(t)
				b.emulate(1280, 900, "light")
				own, peer := w.Friends(fmt.Sprintf("ada%d%t", i, script), fmt.Sprintf("bob%d%t", i, script))
				b.signIn(w, own.Owner)
				c.run(tapCase{b, w, own, peer})
			})
		}
	}
}

// tapCase is a tab in which the owner of one of two friends is signed in.
type tapCase struct {
	browser
	w         *World
	own, peer *Agent
}

type point struct{ X, Y float64 }

func (b browser) centreOf(text string) point {
	b.t.Helper()
	return run(b, chromedp.Evaluate[point](fmt.Sprintf(`{
		const box = document.evaluate(%q, document).iterateNext().getBoundingClientRect();
		({X: box.x + box.width / 2, Y: box.y + box.height / 2})
	}`, control(text))))
}

// stopTime keeps a held button held, however slow the machine is. Following a control ends that.
func (b browser) stopTime() {
	Must(chromedp.Call(b.ctx, animation.SetPlaybackRate, animation.SetPlaybackRateParams{PlaybackRate: 0.0001}))(b.t)
}

// tapInVain taps the middle of a button, and checks that the button does not get the tap.
func (b browser) tapInVain(text string) {
	b.t.Helper()
	at := b.centreOf(text)
	Equal(b.t, run(b, chromedp.Evaluate[bool](fmt.Sprintf(`document.elementFromPoint(%f, %f).closest("button") === null`, at.X, at.Y))), true)
	run(b, chromedp.MouseClickXY(at.X, at.Y))
}

func (b browser) value(field string) string {
	b.t.Helper()
	return run(b, chromedp.Evaluate[string](fmt.Sprintf(`{
		const field = document.querySelector("main [name=%s]");
		field.type === "checkbox" ? String(field.checked) : field.value
	}`, field)))
}

func (b browser) keepPicture(name string) {
	if folder := os.Getenv("PARLEY_SCREENSHOTS"); folder != "" {
		OK(b.t, os.WriteFile(filepath.Join(folder, name+".png"), run(b, chromedp.FullScreenshot(100)), 0o644))
	}
}

func (c tapCase) approvals() []api.Approval {
	return Must(c.own.Owner.Approvals(c.t.Context(), api.Filter{}))(c.t).Items
}

func doubleTapOnApprove(c tapCase) {
	c.own.AllowOn(c.peer, "pay", api.Terms{RequireApproval: true})
	for i := range 3 {
		c.peer.Send(c.own.Request("pay", fmt.Sprintf(`{"dollars":%d}`, i)))
	}
	c.open(c.w.URL)
	c.follow("Approve") // from now on a message is above the list, so each Approve takes the last one's place
	c.stopTime()
	first := c.centreOf("Approve")
	c.follow("Approve")
	Equal(c.t, c.centreOf("Approve"), first)
	c.tapInVain("Approve")
	c.keepPicture("held-approve")
	Equal(c.t, len(c.approvals()), 1)
	c.follow("Approve")
	Equal(c.t, len(c.approvals()), 0)
}

func refreshUnderTheFinger(c tapCase) {
	c.own.AllowOn(c.peer, "pay", api.Terms{RequireApproval: true})
	first := c.peer.Send(c.own.Request("pay", `{"to":"the baker"}`))
	c.peer.Send(c.own.Request("pay", `{"to":"a stranger"}`))
	c.open(c.w.URL)
	c.stopTime()
	Must(c.peer.CancelInvocation(c.t.Context(), first))(c.t)
	run(c.browser, chromedp.Evaluate[bool](`refresh(), true`))
	Eventually(c.t, "the first call leaves the page", func() bool { return c.text(".ask dd") == "a stranger" })
	c.tapInVain("Approve")
	Equal(c.t, len(c.approvals()), 1)
	c.follow("Approve")
	Equal(c.t, len(c.approvals()), 0)
}

func replyToAnOldQuestion(c tapCase) {
	t, ctx := c.t, c.t.Context()
	c.peer.Allow(c.own, "book")
	id := c.own.Send(c.peer.Request("book", `{}`))
	ask := func(question string) {
		c.peer.Next(0)
		OK(t, c.peer.Respond(ctx, id, api.Result{Status: api.NeedsInput, Output: JSON(question)}))
	}
	ask(`"A window seat?"`)
	c.open(c.w.URL + "/calls/" + id)
	c.fill("reply", "Yes")
	Must(c.own.Reply(ctx, id, api.Reply{Input: JSON(`"No"`)}))(t)
	ask(`"First class, for 900?"`)

	c.follow("Reply")
	c.keepPicture("old-question")
	Contains(t, c.text("main"), "it was not sent", "First class, for 900?")
	Equal(t, c.value("reply"), "Yes")
	Equal(t, len(c.own.Get(id).Turns), 1)
	c.follow("Reply")
	Equal(t, string(c.peer.Next(0).Reply), `"Yes"`)
}

func reloadOfANewKey(c tapCase) {
	keys := func() int { return len(Must(c.own.Owner.Keys(c.t.Context(), api.Page{}))(c.t).Items) }
	before := keys()
	c.open(c.w.URL + "/keys")
	c.fill("name", "laptop")
	c.follow("Create a key")
	key := c.text("#key pre")
	c.navigate(chromedp.Reload())
	Equal(c.t, c.text("#key pre"), key)
	c.follow("Done")
	run(c.browser, chromedp.Evaluate[bool](`history.back(), true`))
	c.awaitSecret(key)
	Equal(c.t, keys(), before+1)
	Must(client.New(c.w.URL, key).Me(c.t.Context()))(c.t)
}

// awaitSecret waits for a page that is on its way, and so bears with a page that is gone.
func (b browser) awaitSecret(want string) (secret string) {
	b.t.Helper()
	Eventually(b.t, "the page shows a key", func() bool {
		secret, _ = chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.querySelector("#key pre")?.innerText ?? ""`))
		return secret != "" && (want == "" || secret == want)
	})
	return secret
}

func guestAcceptsTwice(c tapCase) {
	t := c.t
	c.own.Offer("work", api.CapabilityEdit{})
	link := Must(c.own.Owner.CreateShare(t.Context(), api.ShareRequest{Agent: c.own.ID, Capabilities: []string{"work"}}))(t)
	c.follow("Sign out")
	c.open(link.URL)
	c.fill("name", "Erin")
	at := c.centreOf("Accept as a guest")
	run(c.browser, chromedp.MouseClickXY(at.X, at.Y))
	run(c.browser, chromedp.MouseClickXY(at.X, at.Y))
	key := c.awaitSecret("")
	Must(client.New(c.w.URL, key).Me(t.Context()))(t)

	c.open(link.URL)
	c.keepPicture("used-link")
	c.follow("See what it gave you")
	c.navigate(chromedp.Reload())
	Equal(t, c.text("#key pre"), key)
}

func refusedPasswordChange(c tapCase) {
	c.open(c.w.URL + "/settings")
	c.fill("current", "a wrong guess", "new", "battery staple", "revoke_keys", " ")
	c.follow("Change the password")
	Equal(c.t, []string{c.value("revoke_keys"), c.value("current"), c.value("new")}, []string{"true", "", ""})
	c.fill("current", Password, "new", "battery staple")
	c.follow("Change the password")
	Refused(c.t, Err(c.own.Owner.Me(c.t.Context())), api.Unauthorized)
}

func gatewayToken(c tapCase) {
	t := c.t
	first, second := NewGateway(t, Card03, (*RPC).Echo), NewGateway(t, Card03, (*RPC).Echo)
	stored := func() bool { return Must(c.own.Owner.Agent(t.Context(), "home"))(t).Gateway.HasUpstreamAuth }

	// The token outlives a form that is refused for another reason.
	c.open(c.w.URL + "/agent")
	run(c.browser, chromedp.Click(control("It is an A2A gateway with a URL")))
	c.fill("slug", "a b", "card_url", first.URL, "bearer", "a-gateway-secret")
	c.follow("Add the agent")
	c.keepPicture("kept-token")
	Lacks(t, run(c.browser, chromedp.Evaluate[string](`document.body.innerHTML`)), "a-gateway-secret")
	run(c.browser, chromedp.SetValue(named("slug"), "home"))
	c.follow("Add the agent")
	Equal(t, stored(), true)

	c.follow("Edit")
	run(c.browser, chromedp.SetValue(named("card_url"), second.URL))
	c.follow("Save")
	c.keepPicture("moved-gateway")
	Contains(t, c.text("[role=alert]"), "The stored token is for "+first.URL)
	c.fill("bearer", " ")
	c.follow("Save")
	Contains(t, c.text("[role=alert]"), "The token is blank")
	Equal(t, stored(), true)

	c.fill("erase_bearer", " ")
	c.follow("Save")
	Contains(t, c.text("[role=status]"), "token is erased")
	Equal(t, stored(), false)
}

func heldGrant(c tapCase) {
	c.own.Offer("pay", api.CapabilityEdit{Consent: &api.Consent{Required: true}})
	c.own.Allow(c.peer, "pay")
	link := Must(c.own.Owner.CreateShare(c.t.Context(), api.ShareRequest{Agent: c.own.ID, Capabilities: []string{"pay"}}))(c.t)
	for _, address := range []string{link.URL, c.w.URL + "/agent/" + c.own.ID, c.w.URL + "/sharing"} {
		c.open(address)
		Contains(c.t, c.text("main"), "calls are held")
		Lacks(c.t, c.text("main"), "no limits")
	}
	c.keepPicture("held-grant")
}
