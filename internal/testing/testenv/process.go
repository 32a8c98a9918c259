package testenv

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Build compiles a command of this module, such as "cmd/parley", into dir.
func Build(dir, pkg string, flags ...string) (string, error) {
	binary := filepath.Join(dir, filepath.Base(pkg))
	cmd := exec.Command("go", slices.Concat([]string{"build", "-o", binary}, flags, []string{"./" + pkg})...)
	cmd.Dir = Root()
	return binary, run(cmd)
}

var parleyBinary = sync.OnceValues(func() (string, error) {
	dir, err := os.MkdirTemp("", "parley-binary-")
	if err != nil {
		return "", err
	}
	cleanups = append(cleanups, func() error { return os.RemoveAll(dir) })
	return Build(dir, "cmd/parley")
})

// Parley returns the path of the real binary. The package's tests must run through [Main].
func Parley(t testing.TB) string {
	t.Helper()
	binary, err := parleyBinary()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

// Process is a running `parley serve`.
type Process struct {
	*os.Process
	URL       string
	SetupCode string // "" once the relay has an admin

	exited chan struct{}
	err    error
}

// Serve starts a `parley serve` command, and returns once it is serving. What it says goes to log.
func Serve(cmd *exec.Cmd, log io.Writer) (*Process, error) {
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	p := &Process{Process: cmd.Process, exited: make(chan struct{})}
	lines := bufio.NewReader(stderr)
	var said strings.Builder
	for p.URL == "" {
		line, err := lines.ReadString('\n')
		said.WriteString(line)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("parley serve said: %s", &said), cmd.Wait())
		}
		if _, code, found := strings.Cut(line, "Setup code: "); found {
			p.SetupCode = strings.TrimSpace(code)
		}
		if _, url, found := strings.Cut(line, "is serving "); found {
			p.URL = strings.TrimSpace(url)
		}
	}
	go func() {
		_, _ = io.Copy(log, lines)
		p.err = cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

// Stop sends a signal, and returns the process's error once it has gone.
func (p *Process) Stop(signal os.Signal) error {
	_ = p.Signal(signal) // it may have gone already
	<-p.exited
	return p.err
}
