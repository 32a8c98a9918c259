//go:build unix

package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// gateScript becomes the command in $1, once the watcher has written a line to descriptor 3.
const gateScript = `read -r parley_gate <&3 && exec /bin/sh -c "$1" 3<&-`

// watcherScript kills its process group when its stdin ends. Only the worker holds the other
// end of that pipe, so the kernel closes it however the worker dies. The watcher ignores the
// signals that a command or a terminal may send to the whole group.
const watcherScript = `trap '' HUP INT QUIT TERM PIPE USR1 USR2 TSTP TTIN TTOU; echo; read -r line; kill -s KILL 0`

// shell prepares a command for [runInGroup]. It leads a process group of its own, so that
// stopping it stops its children too, and Ctrl-C lets it finish.
func shell(ctx context.Context, command string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", gateScript, "sh", command)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return killGroup(cmd) }
	return cmd
}

func killGroup(leader *exec.Cmd) error { return syscall.Kill(-leader.Process.Pid, syscall.SIGKILL) }

// runInGroup runs a command whose process group ends when it does, or when this process does.
func runInGroup(cmd *exec.Cmd) error {
	gate, opener, err := os.Pipe()
	if err != nil {
		return err
	}
	defer opener.Close() //nolint:errcheck // this process writes nothing to it
	cmd.ExtraFiles = []*os.File{gate}
	err = cmd.Start()
	_ = gate.Close() // the command has its own copy
	if err != nil {
		return err
	}

	watcher, lifeline, err := startWatcher(cmd.Process.Pid, opener)
	_ = opener.Close() // with no watcher to open the gate, the command exits without having run
	if err != nil {
		_ = cmd.Wait()
		return fmt.Errorf("start the command's watcher: %w", err)
	}
	err = cmd.Wait()
	// Until the watcher is waited for, no other group can be given this one's id.
	_ = killGroup(cmd)
	_ = lifeline.Close()
	_ = watcher.Wait() // it was killed
	return err
}

func startWatcher(group int, gate *os.File) (watcher *exec.Cmd, lifeline io.Closer, err error) {
	watcher = exec.Command("/bin/sh", "-c", watcherScript)
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	watcher.Env = []string{} // the command can read its environment, so it gets no credential
	watcher.Stdout = gate
	lifeline, err = watcher.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	return watcher, lifeline, watcher.Start()
}
