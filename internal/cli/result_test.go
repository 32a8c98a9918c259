//go:build unix

package cli_test

import (
	"bufio"
	"io"
	"os"
	"testing"
	"time"

	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func TestAnInterruptedWaitSaysThatTheCallGoesOn(t *testing.T) {
	m, ada := newMachine(t)
	bob := m.w.NewAgent("bob")
	ada.Befriend(bob)
	bob.Allow(ada, "work")
	m.env = append(m.env, "PARLEY_API_KEY="+ada.Key)
	cmd := m.command("invoke", bob.Ref(), "work", "--follow")
	said := bufio.NewReader(Must(cmd.StderrPipe())(t))
	OK(t, cmd.Start())
	Contains(t, Must(said.ReadString('\n'))(t), "The call is stored")

	OK(t, cmd.Process.Signal(os.Interrupt))

	Contains(t, string(Must(io.ReadAll(said))(t)), "the call goes on", "parley invoke cancel "+bob.Next(0).ID)
	_ = cmd.Wait() // the exit code is checked next
	Equal(t, cmd.ProcessState.ExitCode(), 2)
}

func TestAnExpiredOutputIsNoSuccess(t *testing.T) {
	m, ada := newMachine(t)
	m.w.Restart(func(c *server.Config) { c.Relay.RetainPayloads = time.Hour })
	bob := m.w.NewAgent("bob")
	ada.Befriend(bob)
	bob.Allow(ada, "work")
	id := ada.Send(bob.Request("work", `1`))
	OK(t, bob.Answer(bob.Next(0), `2`))
	m.w.Clock.Advance(2 * time.Hour)
	Eventually(t, "the payloads expire", func() bool { return ada.Get(id).PayloadsExpired })

	m.env = append(m.env, "PARLEY_API_KEY="+ada.Key)
	cmd := m.command("invoke", "wait", id, "--json")
	printed, _ := cmd.Output() // the exit code is checked next
	Equal(t, cmd.ProcessState.ExitCode(), 3)
	Contains(t, string(printed), `"ok": false`, "output_expired")
	Lacks(t, string(printed), "null")
}
