package cli_test

import (
	"bufio"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

// machine runs the CLI with no display, and a file of its own for logins.
type machine struct {
	w   *World
	env []string
}

func newMachine(t *testing.T) (machine, *Agent) {
	t.Helper()
	t.Parallel()
	w := New(t, storetest.Bolt)
	config := filepath.Join(t.TempDir(), "config.json")
	env := []string{"PATH=" + os.Getenv("PATH"), "PARLEY_URL=" + w.URL, "PARLEY_CONFIG=" + config, "SSH_CONNECTION=yes", "GORACE=atexit_sleep_ms=0"}
	return machine{w, env}, w.NewAgent("ada")
}

func (m machine) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(m.w.T.Context(), "parley", args...)
	cmd.Env = m.env
	return cmd
}

func (m machine) output(args ...string) string {
	m.w.T.Helper()
	return string(Must(m.command(args...).Output())(m.w.T))
}

// signIn runs a command that waits for an owner, and calls answer with the address that it shows.
func (m machine) signIn(answer func(address string), args ...string) (stdout, stderr string, err error) {
	t := m.w.T
	t.Helper()
	var printed, said strings.Builder
	cmd := m.command(args...)
	cmd.Stdout = &printed
	lines := bufio.NewScanner(Must(cmd.StderrPipe())(t))
	OK(t, cmd.Start())
	for lines.Scan() {
		said.WriteString(lines.Text() + "\n")
		if address := regexp.MustCompile(`http://\S+\?\S+`).FindString(lines.Text()); address != "" {
			answer(address)
		}
	}
	err = cmd.Wait()
	return printed.String(), said.String(), err
}

func TestPairSavesAnAgentCredential(t *testing.T) {
	m, ada := newMachine(t)
	owner := machine{m.w, append([]string{"PARLEY_API_KEY=" + ada.Owner.Key}, m.env...)}

	events, _, err := m.signIn(func(address string) {
		owner.output("connections", "approve", address[len(address)-9:], "--new-agent", "kitchen")
	}, "pair", "--persona", "kitchen pi")
	OK(t, err)
	first, second, _ := strings.Cut(events, "\n")
	Contains(t, first, `"event":"device_authorization"`, "user_code")
	Contains(t, second, `"event":"paired"`, `"agent_slug":"kitchen"`)
	Lacks(t, events, "ck_", "pd_")
	Contains(t, m.output("whoami"), `"kitchen"`)

	var connections []api.Connection
	OK(t, json.Unmarshal([]byte(owner.output("connections", "list")), &connections))
	Equal(t, []any{connections[0].Name, connections[0].Reach}, []any{"kitchen pi", api.AgentReach})
	owner.output("connections", "revoke", connections[0].ID)
	Equal(t, m.command("whoami").Run() != nil, true)
}

func TestPairCanPrintItsKey(t *testing.T) {
	m, ada := newMachine(t)
	events, _, err := m.signIn(func(address string) { ada.Owner.SignIn().Allow(address, "agent", ada.ID) }, "pair", "--print-key")
	OK(t, err)
	key := regexp.MustCompile(`ck_\w+`).FindString(events)
	Equal(t, Must(client.New(m.w.URL, key).Me(t.Context()))(t).Agent.ID, ada.ID)
	Equal(t, m.command("whoami").Run() != nil, true)
}

func TestLoginThroughTheBrowser(t *testing.T) {
	m, ada := newMachine(t)
	browser := ada.Owner.SignIn()
	land := func(address string) int {
		resp, err := http.Get(address)
		OK(t, err)
		defer resp.Body.Close()
		return resp.StatusCode
	}

	_, said, err := m.signIn(func(page string) { land(browser.Open(page, "answer", "deny").Header.Get("Location")) }, "login", "--no-browser")
	Equal(t, err != nil, true)
	Contains(t, said, "did not allow it")

	_, _, err = m.signIn(func(page string) {
		back := browser.Allow(page, "manage", "on").String()
		Equal(t, land(strings.Replace(back, "state=", "state=x", 1)), http.StatusBadRequest)
		Equal(t, land(back), http.StatusOK)
	}, "login", "--no-browser")
	OK(t, err)
	Contains(t, m.output("connections", "list"), "Parley CLI", `"reach": "user"`)
	m.output("logout")
	Equal(t, len(Must(ada.Owner.Connections(t.Context(), api.Page{}))(t).Items), 0)
}

func TestLoginOpensABrowserWhosePathHasSpaces(t *testing.T) {
	m, ada := newMachine(t)
	browser := filepath.Join(t.TempDir(), "My Browser")
	OK(t, os.Symlink(Must(exec.LookPath("true"))(t), browser))
	m.env = append(m.env, "BROWSER="+browser)
	_, said, err := m.signIn(func(page string) {
		resp, err := http.Get(ada.Owner.SignIn().Allow(page, "manage", "on").String())
		OK(t, err)
		OK(t, resp.Body.Close())
	}, "login")
	OK(t, err)
	Lacks(t, said, "No browser")
}

func TestLoginWithNoBrowserShowsACode(t *testing.T) {
	m, ada := newMachine(t)
	_, said, err := m.signIn(func(page string) { ada.Owner.SignIn().Allow(page, "manage", "on") }, "login")
	OK(t, err)
	Contains(t, said, "/device?user_code=")
	Contains(t, m.output("agents", "create", "--slug", "second"), "second")
}
