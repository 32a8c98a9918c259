package cli

import (
	"context"
	"os/exec"
	"strconv"
	"syscall"
)

// shell runs the command in a process group of its own, so that Ctrl-C lets it finish.
func shell(ctx context.Context, command string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "cmd.exe")
	// The line goes whole, since cmd.exe does not read Go's quoting. /D skips the user's
	// AutoRun commands, whose output would become part of the call's.
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /D /S /C "` + command + `"`, CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	// Killing cmd.exe alone would leave its children running.
	cmd.Cancel = func() error { return exec.Command("taskkill", "/F", "/T", "/PID", strconv.Itoa(cmd.Process.Pid)).Run() }
	return cmd
}
