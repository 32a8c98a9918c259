package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

var (
	readmeCommand = regexp.MustCompile(`(?m)^(parley|export) .*`)
	shareLink     = regexp.MustCompile(`http[^"\s]+/share/[^"\s]+`)
)

// The lines run as they are printed, but for the port and the password prompt.
func TestTheReadmesWalkThroughEndsAsItSays(t *testing.T) {
	readme := string(relaytest.Must(os.ReadFile(filepath.Join(testenv.Root(), "README.md")))(t))
	home := t.TempDir()
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GORACE=atexit_sleep_ms=0"}
	shell := func(line string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", "exec "+line)
		cmd.Dir, cmd.Env = home, env
		return cmd
	}
	var said []byte
	for _, line := range readmeCommand.FindAllString(readme, -1) {
		switch variable, exported := strings.CutPrefix(line, "export "); {
		case exported:
			env = append(env, variable)
		case line == "parley serve":
			relay := relaytest.Must(testenv.Serve(shell(line+" --listen 127.0.0.1:0"), os.Stderr))(t)
			t.Cleanup(func() { _ = relay.Stop(os.Kill) })
			env = append(env, "PARLEY_URL="+relay.URL, "SETUP_CODE="+relay.SetupCode)
		case strings.HasPrefix(line, "parley inbox serve"):
			worker := shell(line)
			if err := worker.Start(); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = worker.Wait() })
		default:
			cmd := shell(strings.Replace(line, "parley signup", "parley signup --password-stdin", 1))
			cmd.Stdin = strings.NewReader(relaytest.Password)
			var err error
			said, err = cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("%s: %v\n%s", line, err, said)
			}
			if link := shareLink.Find(said); link != nil {
				env = append(env, "LINK="+string(link))
			}
		}
	}
	if !strings.Contains(string(said), `"output_preview": "HELLO"`) {
		t.Errorf("the last command printed %s", said)
	}
}
