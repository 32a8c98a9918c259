package console_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

// flaws lists what would make a page hard to use on a phone, or with a screen reader.
const flaws = `[
	...(document.documentElement.scrollWidth > innerWidth ? ["it scrolls sideways"] : []),
	...(document.querySelectorAll("h1").length === 1 ? [] : ["it needs one h1"]),
	...[...document.querySelectorAll("input:not([type=hidden], [hidden]), select, textarea")]
		.filter((field) => !field.labels.length && !field.ariaLabel).map((field) => field.name + " has no label"),
]`

// With PARLEY_SCREENSHOTS set to a folder, this also saves each page there, at two widths, in light and dark.
func TestEveryPageFitsAPhone(t *testing.T) {
	w := newWorld(t)
	b, folder := newBrowser(t), os.Getenv("PARLEY_SCREENSHOTS")
	hoursOfCalls, longWord := 2, strings.Repeat("W", 45)
	if folder != "" {
		hoursOfCalls, longWord = 24, ""
	}
	s := newScene(w, hoursOfCalls, func(text string) string { return longWord + text })
	check := func(name string) {
		b.emulate(375, 740, "light")
		if found := run(b, chromedp.Evaluate[[]string](flaws)); len(found) > 0 {
			t.Errorf("%s: %q", name, found)
		}
		if folder != "" {
			b.photograph(filepath.Join(folder, name))
		}
	}
	visit := func(pages map[string]string) {
		for name, path := range pages {
			b.open(w.URL + path)
			check(name)
		}
	}
	visit(map[string]string{"login": "/login", "signup": "/signup", "share-guest": s.pages["share-link"], "missing": "/nowhere"})
	b.signIn(w, s.ada)
	visit(s.pages)
	b.open(w.URL + "/")
	b.emulate(375, 740, "light")
	run(b, chromedp.Click(control("Menu")))
	check("menu")
	b.follow("Sign out")

	b.open(w.URL + s.pages["share-link"])
	b.fill("name", "Erin")
	b.follow("Accept as a guest")
	check("welcome")
	b.signIn(w, w.Admin)
	visit(map[string]string{"users": "/users", "empty-waiting": "/", "empty-calls": "/calls", "empty-sharing": "/sharing", "empty-members": "/members"})
}

func (b browser) photograph(path string) {
	for _, scheme := range []string{"dark", "light"} {
		b.emulate(1280, 800, scheme)
		OK(b.t, os.WriteFile(path+"-desktop-"+scheme+".png", run(b, chromedp.FullScreenshot(100)), 0o644))
		b.emulate(375, 740, scheme)
		OK(b.t, os.WriteFile(path+"-phone-"+scheme+".png", run(b, chromedp.FullScreenshot(100)), 0o644))
	}
}
