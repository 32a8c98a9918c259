package console_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

// browser is a tab of headless Chromium. A script error, or a breach of the page's
// security policy, fails the test.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	if testing.Short() {
		t.Skip("a browser is slow")
	}
	t.Helper()
	var path string
	for _, name := range []string{"google-chrome", "chromium-browser", "chromium"} {
		if found, err := exec.LookPath(name); err == nil {
			path = found
		}
	}
	if path == "" {
		testenv.Missing(t, "install Chromium to test the console in a browser")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	return browser{t, ctx}.newTab()
}

// stranger returns a tab that shares no cookies with this one.
func (b browser) stranger() browser { return b.newTab(chromedp.WithNewBrowserContext()) }

func (b browser) newTab(options ...chromedp.ContextOption) browser {
	b.t.Helper()
	ctx, stop := chromedp.NewContext(b.ctx, options...)
	OK(b.t, chromedp.Do(ctx))
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for message, err := range messages {
			if err == nil && (message.Type == "error" || message.IsException()) && message.Source != "network" { // a refused form is a 4xx
				b.t.Errorf("the browser reports: %s", message.Text)
			}
		}
	}()
	b.t.Cleanup(func() { stop(); <-done })
	return browser{b.t, ctx}
}

func run[T any](b browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, 3*Patience)
	defer cancel()
	return Must(chromedp.Run(ctx, action))(b.t)
}

func (b browser) open(url string) {
	b.t.Helper()
	run(b, chromedp.Navigate(url))
}

// navigate runs an action that leads to another page, and waits for that.
func (b browser) navigate(action chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, 3*Patience)
	defer cancel()
	Must(chromedp.RunResponse(ctx, action))(b.t)
}

func control(text string) string {
	return fmt.Sprintf(`(//*[self::a or self::button or self::summary][normalize-space(text())=%q])[1]`, text)
}

// follow clicks the link or the button with the text.
func (b browser) follow(text string) {
	b.t.Helper()
	// As a reader would, let the hold on a button that has just appeared run out.
	run(b, chromedp.Evaluate[bool](`document.getAnimations().filter((a) => a.animationName === "hold").forEach((a) => a.finish()), true`))
	b.navigate(chromedp.Click(control(text)))
}

// fill types into fields, given in pairs of name and text.
func (b browser) fill(fields ...string) {
	b.t.Helper()
	for i := 0; i < len(fields); i += 2 {
		run(b, chromedp.SendKeys(named(fields[i]), fields[i+1]))
	}
}

func named(field string) string { return fmt.Sprintf(`//main//*[@name=%q]`, field) }

func (b browser) signIn(w *World, owner *Owner) {
	b.t.Helper()
	b.open(w.URL + "/login")
	b.fill("email", owner.Email, "password", Password)
	b.follow("Sign in")
}

func (b browser) text(selector string) string {
	b.t.Helper()
	return run(b, chromedp.Evaluate[string](fmt.Sprintf(`document.querySelector(%q)?.innerText ?? ""`, selector)))
}

// await waits for the page, with no reload, to show the text.
func (b browser) await(text string) {
	b.t.Helper()
	Eventually(b.t, "the page shows "+text, func() bool { return strings.Contains(b.text("main"), text) })
}

func (b browser) emulate(width, height int64, scheme string) {
	b.t.Helper()
	run(b, chromedp.EmulateViewport(width, height))
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	Must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}))(b.t)
}
