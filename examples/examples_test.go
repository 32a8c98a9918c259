// Package examples_test runs the examples that are not written in Go.
package examples_test

import (
	"crypto/ed25519"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/internal/testing/testenv"
	"github.com/parley-relay/parley/store"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

func TestTheShellAgentKeepsNotes(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs a POSIX shell")
	}
	if testing.Short() {
		t.Skip("it runs the real binary, which the race detector does not see into")
	}
	t.Parallel()
	w := New(t, storetest.Bolt)
	ada, notebook := w.Friends("ada", "notebook")
	worker := exec.CommandContext(t.Context(), testenv.Parley(t), "inbox", "serve", "--exec", "sh shell-agent/agent.sh")
	worker.Env = append(os.Environ(), "PARLEY_URL="+w.URL, "PARLEY_API_KEY="+notebook.Key, "PARLEY_CONFIG="+os.DevNull, "NOTES_DIR="+t.TempDir())
	OK(t, worker.Start())
	t.Cleanup(func() { _ = worker.Wait() }) // it ends by being killed
	for _, capability := range []string{"add_note", "list_notes", "juggle"} {
		notebook.Allow(ada, capability)
	}
	call := func(capability, input string) api.Invocation {
		return ada.Await(ada.Send(notebook.Request(capability, input)))
	}

	Equal(t, string(call("list_notes", `{}`).Output), `{"notes":[]}`)
	call("add_note", `{"text":"$(false) %s\n"}`)
	Equal(t, string(call("add_note", `"milk"`).Output), `{"count":2}`)
	Equal(t, string(call("list_notes", `{}`).Output), `{"notes":[{"text":"$(false) %s\n"},"milk"]}`)
	Ended(t, call("juggle", `{}`), api.Failed, api.AgentFailed, "cannot juggle")
}

// startNodeGateway runs a copy of the example, beside the packages that it imports.
func startNodeGateway(t *testing.T, args ...string) string {
	dir := t.TempDir()
	for _, name := range []string{"gateway.js", "package.json"} {
		OK(t, os.WriteFile(filepath.Join(dir, name), Must(os.ReadFile(filepath.Join("node-gateway", name)))(t), 0o600))
	}
	OK(t, os.Symlink(filepath.Join(testenv.Root(), "internal", "testing", "testenv", "node", "node_modules"), filepath.Join(dir, "node_modules")))
	return testenv.NodeServer(t, filepath.Join(dir, "gateway.js"), args...)
}

func TestTheNodeGatewayServesOnlyItsRelay(t *testing.T) {
	t.Setenv("PORT", "0")
	w := New(t, storetest.Bolt)
	ada, bob := w.PushPair(startNodeGateway(t, w.URL), api.CapabilityEdit{})
	greet := func() api.Invocation { return ada.Await(ada.Send(bob.Request("work", `{"name":"Ada"}`))) }
	Ended(t, greet(), api.Failed, api.UpstreamFailed, "agent id")

	gateway := startNodeGateway(t, w.URL, bob.ID)
	Must(bob.Owner.UpdateAgent(t.Context(), bob.ID, api.AgentEdit{CardURL: &gateway}))(t)
	Contains(t, string(greet().Output), "Hello, Ada!", ada.ID)
	for _, finding := range Must(bob.Owner.Diagnose(t.Context(), bob.ID))(t) {
		Equal(t, finding.Status, api.CheckOK)
	}

	const body = `{"jsonrpc":"2.0","id":1,"method":"message/send"}`
	keyFor := func(purpose string) a2a.SigningKey {
		return Must(store.Read(t.Context(), w.DB, func(r store.Reader) (a2a.SigningKey, error) {
			return w.Server.Registry.Keyring.Signer(r, purpose, w.Clock.Now())
		}))(t)
	}
	mint := func(key a2a.SigningKey, issuer, audience string) string {
		return Must(key.Mint(a2a.Claims{Issuer: issuer, Target: audience}, []byte(body)))(t)
	}
	key := keyFor(auth.SignsCalls)
	good, forged := mint(key, w.URL, bob.ID), a2a.SigningKey{ID: key.ID, Private: ed25519.NewKeyFromSeed(auth.Random(ed25519.SeedSize))}
	for _, try := range []struct{ token, body, want string }{
		{"", body, "refused"},
		{mint(forged, w.URL, bob.ID), body, "signature"},
		{mint(key, "https://other.test", bob.ID), body, "iss"},
		{mint(key, w.URL, ada.ID), body, "aud"},
		{mint(keyFor(auth.SignsReceipts), w.URL, bob.ID), body, "does not sign calls"},
		{good, body + " ", "not the one that was signed"},
		{good, body, "Hello"},
		{good, body, "used before"},
	} {
		req := Must(http.NewRequestWithContext(t.Context(), http.MethodPost, gateway+"/rpc", strings.NewReader(try.body)))(t)
		req.Header.Set("Authorization", "Bearer "+try.token)
		resp, err := http.DefaultClient.Do(req)
		OK(t, err)
		Contains(t, string(Must(io.ReadAll(resp.Body))(t)), try.want)
		OK(t, resp.Body.Close())
		Equal(t, resp.StatusCode == http.StatusOK, try.want == "Hello")
	}
}
