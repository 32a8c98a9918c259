package console_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

const bookingSchema = `{"type":"object","required":["title","minutes"],"properties":{` +
	`"title":{"type":"string"},"start":{"type":"string","description":"A day and a time."},"minutes":{"type":"integer"}}}`

// "Let a friend's assistant book time with my laptop agent, which sleeps half the day; at
// most 60 minutes, three times a week, until March; and ask me first."
func TestAFriendBooksTimeWithASleepingAgent(t *testing.T) {
	w := newWorld(t)
	ada, ctx := newBrowser(t), t.Context()
	// Wednesday, so that half a day's sleep stays within the week.
	w.Clock.Advance(time.Duration(10-w.Clock.Now().UTC().Weekday()) * 24 * time.Hour)
	march := time.Date(w.Clock.Now().Year()+1, time.March, 1, 0, 0, 0, 0, time.UTC)

	// Ada sets up her agent, and shares it.
	ada.signIn(w, w.NewOwner("ada"))
	ada.follow("Add an agent")
	ada.fill("slug", "laptop")
	ada.follow("Add the agent")
	ada.follow("Create a key")
	laptop := client.New(w.URL, ada.text("#key pre"))
	ada.follow("Done")
	ada.follow("Add a capability")
	ada.fill("name", "book", "input_schema", bookingSchema)
	ada.follow("Save")
	ada.follow("Share")
	ada.fill("most.minutes", "60", "max_calls", "3", "require_approval", " ")
	run(ada, chromedp.SetValue(named("until"), march.Format(time.DateOnly)))
	ada.follow("Create the link")
	link := ada.text("#link pre")

	// Bob has no account. A chat app opens the link before he does.
	Contains(t, newVisitor(w).read(strings.TrimPrefix(link, w.URL)), "Accept as a guest")
	bob := ada.stranger()
	bob.open(link)
	Contains(t, bob.text("main"), "minutes at most 60", "at most 3 calls each week", march.Format("until 2 January 2006"), "the owner approves each call first")
	bob.fill("name", "Bob")
	bob.follow("Accept as a guest")
	assistant := client.New(w.URL, bob.text("#key pre"))
	bob.open(link)
	Contains(t, bob.text("main"), "The link is used")

	book := func(title string, minutes int) (api.InvokeAnswer, error) {
		input := JSON(fmt.Sprintf(`{"title":%q,"minutes":%d}`, title, minutes))
		return assistant.Invoke(ctx, api.InvokeRequest{Agent: "ada/laptop", Capability: "book", Input: input}, 0)
	}
	wake := func() []api.Invocation { return Must(laptop.Claim(ctx, api.ClaimRequest{}))(t) }
	Refused(t, Err(book("A long lunch", 90)), api.GrantConstraint)

	// His call appears on her open page, and nothing is delivered until she approves it, by keyboard.
	ada.open(w.URL)
	ada.await("Nothing is waiting")
	first := Must(book("Coffee", 45))(t)
	ada.await("Coffee")
	Equal(t, ada.text("#waiting-count"), "1")
	Equal(t, len(wake()), 0)
	for presses := 0; ada.text(":focus") != "Approve"; presses++ {
		run(ada, chromedp.KeyEvent(kb.Tab))
		if presses > 40 {
			t.Fatal("the keyboard does not reach Approve")
		}
	}
	ada.navigate(chromedp.KeyEvent(kb.Enter))

	// The laptop sleeps for half a day. The timeline follows it once it wakes.
	w.Clock.Advance(12 * time.Hour)
	ada.open(w.URL)
	ada.await("Calls are queued for ada/laptop")
	ada.open(w.URL + "/calls/" + first.InvocationID)
	Contains(t, ada.text("#timeline"), "Held for approval", "Approved", "Queued")
	OK(t, laptop.Respond(ctx, wake()[0].ID, api.Result{Status: api.Succeeded, Output: JSON(`{"room":"The library"}`)}))
	ada.await("The library")
	Contains(t, ada.text("#timeline"), "Delivered to ada/laptop", "Succeeded")
	Equal(t, string(Must(assistant.Invocation(ctx, first.InvocationID, 0))(t).Output), `{"room":"The library"}`)

	// She turns the next one down, which gives Bob the reason.
	second := Must(book("Karaoke", 60))(t)
	ada.open(w.URL)
	ada.fill("reason", "Not karaoke")
	ada.follow("Deny")
	Ended(t, Must(assistant.Invocation(ctx, second.InvocationID, 0))(t), api.Rejected, api.Denied, "Not karaoke")

	// The week's calls run out, come back, and end in March.
	var err error
	for calls := 2; err == nil && calls < 5; calls++ {
		_, err = book("Tea", 30)
	}
	Refused(t, err, api.BudgetExhausted)
	w.Clock.Advance(7 * 24 * time.Hour)
	Must(book("Tea", 30))(t)
	w.Clock.Advance(march.Sub(w.Clock.Now()))
	Refused(t, Err(book("Tea", 30)), api.GrantExpired)
}
