package cli_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/internal/cli"
	"github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

type suite struct{ *testing.M }

func (s suite) Run() int { return testenv.Main(s.M) }

func TestMain(m *testing.M) {
	testscript.Main(suite{m}, map[string]func(){"parley": func() { os.Exit(cli.Main()) }})
}

// TestScripts runs testdata/*.txtar. Besides testscript's own, the scripts have these commands:
//
//	relay FLAG...      start `parley serve`; sets PARLEY_URL and SETUP_CODE
//	stop-relay         send it SIGTERM
//	owner NAME         act as NAME from here on, who is signed up on first use; the first is the admin
//	gateway            start an A2A gateway that suggests recipes; sets GATEWAY
//	database           make an empty PostgreSQL database; sets DATABASE
//	exits CODE ARG...  run parley, which must exit with the code
//	shown CODE ARG...  the same on a terminal, whose screen becomes stdout
//	soon TEXT ARG...   run parley until what it prints has the text
//	field VAR PATH     set VAR from the last stdout's JSON, as in memberships.0.slug
func TestScripts(t *testing.T) {
	runScripts(t, "", relaytest.Must(filepath.Glob("testdata/*.txtar"))(t)...)
}

// runScripts uses the parley in the folder bin, or with none, the test's own binary.
func runScripts(t *testing.T, bin string, files ...string) {
	testscript.Run(t, testscript.Params{
		Files: files,
		Setup: func(env *testscript.Env) error {
			if bin != "" {
				env.Setenv("PATH", bin)
			}
			env.Values["state"] = &scriptState{t: env.T().(testing.TB), owners: map[string]bool{}}
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"relay": command((*scriptState).relay), "stop-relay": command((*scriptState).stopRelay), "owner": command((*scriptState).owner),
			"gateway": command((*scriptState).gateway), "database": command((*scriptState).database),
			"exits": command((*scriptState).exits), "shown": command((*scriptState).shown),
			"soon": command((*scriptState).soon), "field": command((*scriptState).field),
		},
	})
}

type scriptState struct {
	*testscript.TestScript
	t       testing.TB
	process *testenv.Process
	listen  string
	admin   string
	owners  map[string]bool
}

func command(run func(*scriptState, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		s := ts.Value("state").(*scriptState)
		s.TestScript = ts
		run(s, args)
	}
}

func (s *scriptState) parley(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(filepath.SplitList(s.Getenv("PATH"))[0], "parley"), args...)
	cmd.Dir = s.MkAbs(".")
	for _, name := range []string{"PATH", "HOME", "GORACE", "PARLEY_URL", "PARLEY_CONFIG", "PARLEY_MASTER_KEY"} {
		cmd.Env = append(cmd.Env, name+"="+s.Getenv(name))
	}
	return cmd
}

func (s *scriptState) relay(args []string) {
	process, err := testenv.Serve(s.parley(append([]string{"serve", "--listen", cmp.Or(s.listen, "127.0.0.1:0")}, args...)...), os.Stderr)
	s.Check(err)
	s.Defer(func() { _ = process.Stop(os.Kill) })
	s.process, s.listen = process, strings.TrimPrefix(process.URL, "http://")
	s.Setenv("PARLEY_URL", process.URL)
	s.Setenv("SETUP_CODE", process.SetupCode)
}

func (s *scriptState) stopRelay([]string) { s.Check(s.process.Stop(syscall.SIGTERM)) }

func (s *scriptState) owner(args []string) {
	name, code := args[0], s.Getenv("SETUP_CODE")
	if !s.owners[name] && s.admin != "" {
		s.Setenv("PARLEY_CONFIG", s.MkAbs(s.admin+".json"))
		s.Check(s.Exec("parley", "users", "invite"))
		s.field([]string{"CODE", "code"})
		code = s.Getenv("CODE")
	}
	s.Setenv("PARLEY_CONFIG", s.MkAbs(name+".json"))
	if !s.owners[name] {
		signup := s.parley("signup", "--email", name+"@example.com", "--name", name, "--code", code, "--password-stdin")
		signup.Stdin = strings.NewReader(relaytest.Password)
		s.Check(signup.Run())
	}
	s.owners[name], s.admin = true, cmp.Or(s.admin, name)
}

func (s *scriptState) gateway([]string) {
	s.Setenv("GATEWAY", relaytest.NewGateway(s.t, relaytest.Card03, func(c *relaytest.RPC) {
		var input struct{ Ingredients []string }
		if json.Unmarshal(c.Params.Message.Parts[0].Data, &input) != nil || len(input.Ingredients) == 0 {
			c.Fail(200, -32602, "the pantry is empty")
			return
		}
		c.Reply(relaytest.Completed(fmt.Sprintf(`{"recipes":[%q]}`, strings.Join(input.Ingredients, " with "))))
	}).URL)
}

func (s *scriptState) database([]string) { s.Setenv("DATABASE", testenv.Database(s.t)) }

func (s *scriptState) exits(args []string) { s.checkExit(s.Exec("parley", args[1:]...), args[0]) }

func (s *scriptState) shown(args []string) {
	cmd := s.parley(args[1:]...)
	terminal, err := pty.Start(cmd)
	s.Check(err)
	screen, _ := io.ReadAll(terminal) // Linux ends it with an error
	fmt.Fprint(s.Stdout(), strings.ReplaceAll(string(screen), "\r\n", "\n"))
	s.checkExit(cmd.Wait(), args[0])
	s.Check(terminal.Close())
}

func (s *scriptState) checkExit(err error, want string) {
	got := 0
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		got = exit.ExitCode()
	}
	if strconv.Itoa(got) != want {
		s.Fatalf("parley exited with %d, want %s", got, want)
	}
}

func (s *scriptState) soon(args []string) {
	giveUp := time.Now().Add(relaytest.Patience)
	for s.Exec("parley", args[1:]...) != nil || !strings.Contains(s.ReadFile("stdout"), args[0]) {
		if time.Now().After(giveUp) {
			s.Fatalf("parley never printed %q", args[0])
		}
	}
}

func (s *scriptState) field(args []string) {
	var value any
	s.Check(json.NewDecoder(bytes.NewBufferString(s.ReadFile("stdout"))).Decode(&value))
	for step := range strings.SplitSeq(args[1], ".") {
		switch container := value.(type) {
		case []any:
			value = container[relaytest.Must(strconv.Atoi(step))(s.t)]
		case map[string]any:
			value = container[step]
		}
	}
	if value == nil {
		s.Fatalf("there is no %s", args[1])
	}
	s.Setenv(args[0], fmt.Sprint(value))
}

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		eachCommand(child, visit)
	}
}

func TestEveryCommandShowsAnExampleWhoseFlagsExist(t *testing.T) {
	eachCommand(cli.Root(), func(cmd *cobra.Command) {
		if !cmd.HasSubCommands() && !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for line := range strings.Lines(cmd.Example) {
			_, rest, own := strings.Cut(line, cmd.CommandPath()+" ")
			for word := range strings.FieldsSeq(rest) {
				if name, isFlag := strings.CutPrefix(word, "--"); own && isFlag && cmd.HasParent() && cmd.Flag(name) == nil {
					t.Errorf("an example of %s uses --%s", cmd.CommandPath(), name)
				}
			}
		}
	})
}
