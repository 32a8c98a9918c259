package console_test

import (
	"html"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// hiddenIn returns the value of a page's first hidden field of a name.
func hiddenIn(t *testing.T, page, name string) string {
	t.Helper()
	found := regexp.MustCompile(`name="` + name + `" value="([^"]*)"`).FindStringSubmatch(page)
	if found == nil {
		t.Fatalf("the page has no field %s", name)
	}
	return html.UnescapeString(found[1])
}

// postAtOnce sends one form to each node at the same time, and returns the one place that all lead to.
func (v *visitor) postAtOnce(t *testing.T, nodes []*Node, path string, fields ...string) string {
	t.Helper()
	locations := make([]string, len(nodes))
	var posts sync.WaitGroup
	for i, node := range nodes {
		req := Must(http.NewRequestWithContext(t.Context(), http.MethodPost, node.URL+path, strings.NewReader(Form(fields...))))(t)
		for _, cookie := range v.cookies {
			req.AddCookie(cookie)
		}
		posts.Go(func() {
			resp, err := http.DefaultTransport.RoundTrip(req)
			if err != nil {
				t.Error(err)
				return
			}
			defer resp.Body.Close()
			_, _ = io.Copy(io.Discard, resp.Body)
			locations[i] = resp.Header.Get("Location")
		})
	}
	posts.Wait()
	if locations[0] == "" || len(slices.Compact(slices.Clone(locations))) != 1 {
		t.Fatalf("POST %s leads to %q", path, locations)
	}
	return locations[0]
}

func TestASecretIsMadeOnceAcrossNodes(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		second := w.SecondNode()
		nodes := []*Node{w.Node, second, w.Node, second}
		bot, receiver := w.Admin.NewAgent("bot", api.AgentEdit{}), NewGateway(t, Card03, func(*RPC) {})
		bot.Offer("work", api.CapabilityEdit{})
		w.NewOwner("ada")
		Must(w.Admin.CreateOrg(t.Context(), api.OrgRequest{Slug: "studio", DisplayName: "Studio"}))(t)
		admin := signedIn(w, w.Admin)

		var secrets []string
		for _, form := range [][]string{
			{"/agent/" + bot.ID + "/share/work"},
			{"/keys", "name", "laptop"},
			{"/agent/" + bot.ID + "/keys"},
			{"/users/invite"},
			{"/users/ada/reset"},
			{"/members/studio/invite", "email", "ada@example.com"},
			{"/settings/webhook", "url", receiver.URL, "seen", ""},
		} {
			fields := slices.Concat(form[1:], []string{"once", hiddenIn(t, admin.read("/keys"), "once")})
			shown := admin.postAtOnce(t, nodes, form[0], fields...)
			secret := secretIn(t, admin.get(shown))
			Equal(t, secretIn(t, admin.get(admin.submit(form[0], fields...))), secret)
			Equal(t, signedIn(w, w.Admin).get(shown).Status, http.StatusNotFound)
			secrets = append(secrets, secret)
		}
		Equal(t, len(Must(w.Admin.Shares(t.Context(), api.Filter{}))(t).Items), 1)

		guest, link := newVisitor(w), strings.TrimPrefix(secrets[0], w.URL)
		key := secretIn(t, guest.get(guest.postAtOnce(t, nodes, link, "name", "Erin", "once", hiddenIn(t, guest.read(link), "once"))))
		Must(client.New(w.URL, key).Me(t.Context()))(t)

		OK(t, w.DB.View(t.Context(), func(r store.Reader) error {
			for _, record := range store.Submissions.Scan(r, store.Range{}) {
				Lacks(t, string(record.Sealed), append(secrets, key)...)
			}
			return nil
		}))
	})
}

func TestAGuestWithoutCookiesGetsTheSameKeyAgain(t *testing.T) {
	w := newWorld(t)
	bot := w.NewAgent("ada")
	bot.Offer("work", api.CapabilityEdit{})
	link := "/share/" + Must(bot.Owner.CreateShare(t.Context(), api.ShareRequest{Agent: bot.ID, Capabilities: []string{"work"}}))(t).Token
	token := hiddenIn(t, newVisitor(w).read(link), "once")
	key := secretIn(t, newVisitor(w).post(link, "name", "Erin", "once", token))
	Equal(t, secretIn(t, newVisitor(w).post(link, "name", "Erin", "once", token)), key)
	Contains(t, newVisitor(w).post(link, "name", "Erin", "once", "another").Body, "The link is used")
}

func TestASecretIsShownForADayAndItsFormStaysSpent(t *testing.T) {
	w := newWorld(t)
	admin := signedIn(w, w.Admin)
	form := []string{"name", "laptop", "once", hiddenIn(t, admin.read("/keys"), "once")}
	shown := admin.submit("/keys", form...)
	records := func() []store.Submission {
		return Must(store.Read(t.Context(), w.DB, func(r store.Reader) ([]store.Submission, error) {
			return store.Submissions.Scan(r, store.Range{}), nil
		}))(t)
	}

	w.Clock.Advance(registry.AnswerLife)
	Equal(t, admin.get(shown).Status, http.StatusNotFound)
	w.Restart() // which prunes at once
	Eventually(t, "the answer is erased", func() bool { return records()[0].Sealed == nil })
	Contains(t, problemIn(admin.post("/keys", form...)), "sent before")

	w.Clock.Advance(registry.ConsoleSessionLife)
	w.Restart()
	Eventually(t, "the record is deleted", func() bool { return len(records()) == 0 })
}

func TestSigningOutHidesASecret(t *testing.T) {
	w := newWorld(t)
	admin := signedIn(w, w.Admin)
	shown := admin.submit("/keys", "name", "laptop", "once", hiddenIn(t, admin.read("/keys"), "once"))
	admin.submit("/logout")
	Equal(t, admin.get(shown).Status, http.StatusNotFound)
}

func TestEveryFormHasAToken(t *testing.T) {
	w := newWorld(t)
	s := newScene(w, 0, func(text string) string { return text })
	ada := signedIn(w, s.ada)
	for name, path := range s.pages {
		page := ada.read(path)
		if forms, tokens := strings.Count(page, `method="post"`), strings.Count(page, `name="once"`); forms != tokens {
			t.Errorf("%s has %d forms and %d tokens", name, forms, tokens)
		}
	}
}

func TestAFormCannotUndoAChangeThatItDidNotShow(t *testing.T) {
	w := newWorld(t)
	ctx, bot := t.Context(), w.NewAgent("ada")
	capability := bot.Offer("pay", api.CapabilityEdit{})
	owner, agent := signedIn(w, bot.Owner), "/agent/"+bot.ID
	for path, change := range map[string]func(){
		agent + "/edit": func() { Must(bot.Owner.UpdateAgent(ctx, bot.ID, api.AgentEdit{Visibility: new(api.Private)}))(t) },
		agent + "/capability/" + capability.ID: func() {
			Must(bot.Owner.UpdateCapability(ctx, bot.ID, "pay", api.CapabilityEdit{Consent: &api.Consent{Required: true}}))(t)
		},
	} {
		seen := hiddenIn(t, owner.read(path), "seen")
		change()
		refused := owner.post(path, "seen", seen, "description", "Typed earlier")
		Equal(t, refused.Status, http.StatusConflict)
		Contains(t, refused.Body, "has changed", "Typed earlier</textarea>")
		owner.submit(path, "seen", hiddenIn(t, refused.Body, "seen"), "description", "Typed earlier")
	}

	receiver := NewGateway(t, Card03, func(*RPC) {})
	secretIn(t, owner.post("/settings/webhook", "url", receiver.URL, "seen", ""))
	Equal(t, owner.post("/settings/webhook", "url", receiver.URL, "seen", "").Status, http.StatusConflict)
	Equal(t, owner.post("/settings/webhook/remove", "seen", "1").Status, http.StatusConflict)
	owner.submit("/settings/webhook/remove", "seen", hiddenIn(t, owner.read("/settings"), "seen"))

	manifest := "/manifests/" + bot.ID
	for range 2 {
		Must(bot.Owner.SetManifest(ctx, bot.ID, api.Mandate{}))(t)
	}
	Equal(t, owner.post(manifest+"/revoke", "seen", "1").Status, http.StatusConflict)
	Equal(t, hiddenIn(t, owner.post(manifest, "version", "2").Body, "version"), "3")
	owner.submit(manifest+"/revoke", "seen", hiddenIn(t, owner.read(manifest), "seen"))
}

func TestARefusedFormKeepsItsChoices(t *testing.T) {
	w := newWorld(t)
	ada, bob := w.Friends("ada", "bob")
	Must(ada.Owner.CreateOrg(t.Context(), api.OrgRequest{Slug: "studio", DisplayName: "Studio"}))(t)
	ada.AllowOn(bob, "pay", api.Terms{RequireApproval: true})
	bob.Send(ada.Request("pay", `{}`))
	approval := Must(ada.Owner.Approvals(t.Context(), api.Filter{}))(t).Items[0]
	owner, long := signedIn(w, ada.Owner), strings.Repeat("no ", 200)+"no"

	Contains(t, owner.post("/members/studio/invite", "email", "nobody", "role", "admin").Body, `value="nobody"`, `value="admin" selected`)
	Contains(t, owner.post("/approvals/"+approval.ID+"/deny", "reason", long).Body, long)
	Contains(t, owner.post("/agent/"+ada.ID+"/share/pay", "max_calls", "0", "require_approval", "on").Body, `name="require_approval" checked`)
	Contains(t, owner.post("/settings/webhook", "url", "not a URL", "token", "a-secret").Body, `name="kept_token"`)
}
