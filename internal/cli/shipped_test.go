package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

// run returns what a command prints.
func run(t *testing.T, dir string, env []string, name string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), t.Output()
	return strings.TrimSpace(string(Must(cmd.Output())(t)))
}

// TestShippedBinariesRunTheWalkThrough installs Parley in both of the ways that users do.
func TestShippedBinariesRunTheWalkThrough(t *testing.T) {
	if os.Getenv("PARLEY_TEST_ALL") == "" || testing.Short() || runtime.GOOS == "windows" {
		t.Skip("this compiles everything again; set PARLEY_TEST_ALL to run it")
	}
	const version = "v0.0.1"
	for name, install := range map[string]func(t *testing.T, dir string) (bin string){
		"archive": func(t *testing.T, dir string) string {
			archive := run(t, testenv.Root(), nil, "go", "run", "./internal/release", "-version", version, "-out", dir, "-targets", runtime.GOOS+"/"+runtime.GOARCH)
			run(t, dir, nil, "tar", "-xzf", archive)
			bin := strings.TrimSuffix(archive, ".tar.gz")
			Must(os.Stat(filepath.Join(bin, "LICENSE")))(t)
			return bin
		},
		"go-install": func(t *testing.T, dir string) string {
			const module = "github.com/parley-relay/parley"
			repo := filepath.Join(dir, "repo")
			run(t, dir, nil, "git", "init", "-q", repo)
			for _, step := range [][]string{{"add", "."}, {"commit", "-qm", "Release"}, {"tag", version}} {
				run(t, testenv.Root(), nil, "git", append([]string{
					"--git-dir", filepath.Join(repo, ".git"), "--work-tree", ".", "-c", "user.name=test", "-c", "user.email=test@example.com",
				}, step...)...)
			}
			// The module cache is the test's own, or it would keep this version for ever. It is filled from the usual one.
			usual := strings.Fields(run(t, dir, nil, "go", "env", "GOMODCACHE", "GOPROXY", "GOROOT"))
			run(t, dir, []string{
				"GOBIN=" + dir, "GOMODCACHE=" + filepath.Join(dir, "modules"), "GOFLAGS=-modcacherw -trimpath", "CGO_ENABLED=0", "GOTOOLCHAIN=local",
				"GOPRIVATE=" + module, "GONOPROXY=" + module, "GOSUMDB=off", fmt.Sprintf("GOPROXY=file://%s/cache/download,%s", usual[0], usual[1]),
				"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repo + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
			}, filepath.Join(usual[2], "bin", "go"), "install", module+"/cmd/parley@"+version)
			return dir
		},
	} {
		t.Run(name, func(t *testing.T) {
			bin := install(t, t.TempDir())
			Contains(t, run(t, bin, nil, filepath.Join(bin, "parley"), "version"), `"version": "`+version+`"`)
			runScripts(t, bin, "testdata/walkthrough.txtar")
		})
	}
}
