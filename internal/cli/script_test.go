//go:build unix

package cli_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

// inboxServe runs `parley inbox serve` in dir for a new agent, which ada may call.
func inboxServe(t *testing.T, dir string, flags ...string) (ada, bob *Agent, worker *os.Process) {
	w := New(t, storetest.Bolt)
	ada, bob = w.Friends("ada", "bob")
	bob.Allow(ada, "work")
	cmd := exec.CommandContext(t.Context(), "parley", append([]string{"inbox", "serve"}, flags...)...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "PARLEY_URL="+w.URL, "PARLEY_API_KEY="+bob.Key, "PARLEY_CONFIG="+os.DevNull)
	OK(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it was killed
	return ada, bob, cmd.Process
}

func TestACommandsProcessGroupEndsWithItsWorkerOrItsCall(t *testing.T) {
	t.Parallel()
	// The grandchild holds a named pipe open for as long as it lives.
	const grandchild = `trap '' HUP TERM; sh -c '(echo up; exec sleep 120) >alive 2>&1 &'; kill 0; `
	for name, signal := range map[string]os.Signal{"kill": os.Kill, "hangup": syscall.SIGHUP, "quit": syscall.SIGQUIT, "cancel": nil, "exit": nil} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			OK(t, syscall.Mkfifo(filepath.Join(dir, "alive"), 0o600))
			ada, bob, worker := inboxServe(t, dir, "--exec", grandchild+"until [ -e stop ]; do sleep 0.1; done")
			id := ada.Send(bob.Request("work", `{}`))
			events := make(chan string, 2)
			go func() {
				alive, err := os.Open(filepath.Join(dir, "alive"))
				if err != nil {
					return
				}
				defer func() { OK(t, alive.Close()) }()
				line, _ := bufio.NewReader(alive).ReadString('\n')
				events <- line
				_, _ = io.Copy(io.Discard, alive)
				events <- "gone"
			}()
			Equal(t, Receive(t, events), "up\n")

			switch name {
			case "cancel":
				Must(ada.CancelInvocation(t.Context(), id))(t)
			case "exit":
				OK(t, os.WriteFile(filepath.Join(dir, "stop"), nil, 0o600))
			default:
				OK(t, worker.Signal(signal))
			}
			Equal(t, Receive(t, events), "gone")
		})
	}
}

func TestACommandsOutputArrivesWholeOrFailsTheCall(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	ada, bob, _ := inboxServe(t, dir, "--exec", "sh ./job")
	run := func(script string) api.Invocation {
		OK(t, os.WriteFile(filepath.Join(dir, "job"), []byte(script), 0o600))
		return ada.Await(ada.Send(bob.Request("work", `{}`)))
	}
	for script, reason := range map[string]string{
		`printf 'caf\351'`:                         "not UTF-8",
		`printf '{"a":"caf\351"}'`:                 "not UTF-8",
		`printf 'caf\303'`:                         "not UTF-8", // cut inside a character
		`printf '\357\273\277caf\351'`:             "not UTF-8", // after a UTF-8 mark
		`printf '\377\376h\000i'`:                  "not UTF-8", // UTF-16, cut inside a character
		`printf '\377\376h\000\075\330'`:           "not UTF-8", // UTF-16, with half a pair
		`printf '\377\376binary'`:                  "not UTF-8",
		`printf '\377\376\000\000h\000\000\000'`:   "not UTF-8", // UTF-32
		`printf 'h\000i\000'`:                      "not UTF-8", // UTF-16 with no mark
		`head -c 17000000 /dev/zero | tr '\000' x`: "16 MiB",
		`while echo more; do sleep 0.02; done &`:   "still being written",
	} {
		t.Run(script, func(t *testing.T) { Ended(t, run(script), api.Failed, api.AgentFailed, reason) })
	}
	for script, output := range map[string]string{
		`printf 'caf\303\251 \357\277\275'`: "{\"text\":\"café \uFFFD\"}",
		`printf '\357\273\277[1]'`:          `[1]`,
		`printf '\377\376h\000\351\000'`:    `{"text":"hé"}`,
		`printf 'one\000two\000'`:           `{"text":"one\u0000two\u0000"}`,
		`sleep 120 & echo done`:             `{"text":"done"}`,
	} {
		Equal(t, string(run(script).Output), output)
	}
}

func TestAForwardedReplyThatIsNotUTF8FailsTheCall(t *testing.T) {
	t.Parallel()
	for card, answer := range map[string]func(*RPC, string){Card03: (*RPC).Reply, Card03Streams: (*RPC).Stream} {
		server := NewGateway(t, card, func(c *RPC) { answer(c, Completed("{\"a\":\"caf\xe9\"}")) })
		ada, bob, _ := inboxServe(t, t.TempDir(), "--forward", server.URL)
		req := bob.Request("work", `{}`)
		req.Follow = true
		Equal(t, ada.Await(ada.Send(req)).Status, api.Failed)
	}
}

func TestArgumentsThatAreNotUTF8AreRefused(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	ada, bob := w.Friends("ada", "bob")
	bob.Allow(ada, "work")
	id := ada.Send(bob.Request("work", `{}`))
	bob.Next(0)
	utf16 := filepath.Join(t.TempDir(), "output.json")
	OK(t, os.WriteFile(utf16, []byte("\xff\xfe\"\x00\x3d\xd8\"\x00"), 0o600))
	for _, args := range [][]string{
		{"inbox", "respond", id, "--output", "\"caf\xe9\""},
		{"inbox", "respond", id, "--output", "@" + utf16},
		{"inbox", "progress", id, "caf\xe9"},
		{"invoke", "reply", id, "--text", "caf\xe9"},
		{"message", "reply", id, "caf\xe9"},
		{"message", ada.Ref(), "caf\xe9"},
	} {
		cmd := exec.CommandContext(t.Context(), "parley", args...)
		cmd.Env = append(os.Environ(), "PARLEY_URL="+w.URL, "PARLEY_API_KEY="+bob.Key, "PARLEY_CONFIG="+os.DevNull)
		said, _ := cmd.CombinedOutput()
		Contains(t, string(said), "parley: ", "UTF-8")
	}
	Equal(t, ada.Get(id).Status, api.InProgress)
}
