// Package testenv owns what tests need from the machine: PostgreSQL, Node and the test corpus.
package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// Missing skips a test for want of something that the message says how to install.
// With PARLEY_TEST_ALL set, it fails the test instead.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("PARLEY_TEST_ALL") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Corpus returns a folder of other people's test files, which the project does not hold.
func Corpus(t testing.TB, folder string) string {
	t.Helper()
	root := os.Getenv("PARLEY_TEST_CORPUS")
	if root == "" {
		t.Skipf("set PARLEY_TEST_CORPUS to a folder that holds %s/", folder)
	}
	return filepath.Join(root, folder)
}

// Root returns the top of the checkout. It asks go, since -trimpath leaves no path in the binary.
var Root = sync.OnceValue(func() string {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/parley-relay/parley").Output()
	if err != nil {
		panic(fmt.Errorf("find the checkout: %w", err))
	}
	return strings.TrimSpace(string(dir))
})
