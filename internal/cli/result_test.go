//go:build unix

package cli_test

import (
	"bufio"
	"io"
	"os"
	"testing"

	. "github.com/parley-relay/parley/internal/relaytest"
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
