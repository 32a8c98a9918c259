package testenv

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Node returns a command that runs a script in the folder node, where the official
// JavaScript SDKs are installed. It is killed when the test ends.
func Node(t testing.TB, script string, args ...string) *exec.Cmd {
	t.Helper()
	dir := filepath.Join(Root(), "internal", "testing", "testenv", "node")
	_, noNode := exec.LookPath("node")
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil || noNode != nil {
		Missing(t, "install Node.js 26, and run: npm ci --prefix internal/testing/testenv/node")
	}
	cmd := exec.CommandContext(t.Context(), "node", append([]string{script}, args...)...)
	cmd.Dir, cmd.Stderr = dir, t.Output()
	return cmd
}

// NodeServer starts a script whose first line of output is its URL.
func NodeServer(t testing.TB, script string, args ...string) string {
	t.Helper()
	cmd := Node(t, script, args...)
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // it ends by being killed
	url, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatalf("%s did not start: %v", script, err)
	}
	return strings.TrimSpace(url)
}
