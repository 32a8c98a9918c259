package cli

import (
	"context"
	"os/exec"
	"syscall"
)

// shell passes the command line whole, since cmd.exe does not read Go's quoting.
func shell(ctx context.Context, command string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `/S /C "` + command + `"`}
	return cmd
}
