package cli_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/cli"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

var update = flag.Bool("update", false, "rewrite the generated parts of docs/")

func document(t *testing.T, path string) string {
	return string(Must(os.ReadFile(filepath.Join(testenv.Root(), path)))(t))
}

// generated checks the part of a page between <!-- name --> and <!-- end -->.
func generated(t *testing.T, path, name, want string) {
	t.Helper()
	page, start, end := document(t, path), "<!-- "+name+" -->\n", "<!-- end -->"
	before, rest, _ := strings.Cut(page, start)
	got, after, found := strings.Cut(rest, end)
	switch {
	case !found:
		t.Fatalf("%s has no part called %s", path, name)
	case *update:
		OK(t, os.WriteFile(filepath.Join(testenv.Root(), path), []byte(before+start+want+end+after), 0o644))
	case got != want:
		t.Errorf("%s is out of date; run: go test ./internal/cli -run Reference -update", path)
	}
}

func row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func TestCLIReference(t *testing.T) {
	root, page := cli.Root(), ""
	for _, group := range append(root.Groups(), &cobra.Group{Title: "Others"}) {
		page += "\n## " + strings.TrimSuffix(group.Title, ":") + "\n\n| Command | What it does | Flags |\n|---|---|---|\n"
		for _, top := range root.Commands() {
			eachCommand(top, func(cmd *cobra.Command) {
				if top.GroupID != group.ID || cmd.Hidden || cmd.Example == "" {
					return
				}
				var flags []string
				cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
					if !f.Hidden {
						flags = append(flags, "`--"+f.Name+"`")
					}
				})
				page += row("`"+cmd.Parent().CommandPath()+" "+cmd.Use+"`", cmd.Short, strings.Join(flags, " "))
			})
		}
	}
	generated(t, "docs/cli.md", "commands", page+"\n")
}

func TestServeReference(t *testing.T) {
	serve, _, err := cli.Root().Find([]string{"serve"})
	OK(t, err)
	table := "\n| Flag | Default | Meaning |\n|---|---|---|\n"
	serve.LocalFlags().VisitAll(func(f *pflag.Flag) {
		value := "`" + f.DefValue + "`"
		if slices.Contains([]string{"", "[]", "0", "0s", "false"}, f.DefValue) {
			value = ""
		}
		table += row("`--"+f.Name+"`", value, f.Usage)
	})
	generated(t, "docs/serving.md", "flags", table+"\n")
}

// TestErrorReference keeps the codes and statuses true. The advice is written in the page.
func TestErrorReference(t *testing.T) {
	advice := map[string]string{}
	for _, match := range regexp.MustCompile("(?m)^\\| `(.+?)` \\|(?: \\d+ \\|)? (.*) \\|$").FindAllStringSubmatch(document(t, "docs/errors.md"), -1) {
		advice[match[1]] = match[2]
	}
	declared := map[string]api.Code{}
	for _, path := range Must(filepath.Glob(filepath.Join(testenv.Root(), "api", "*.go")))(t) {
		for _, match := range regexp.MustCompile(`\sCode = "(.+?)"`).FindAllStringSubmatch(document(t, "api/"+filepath.Base(path)), -1) {
			declared[match[1]] = api.Code(match[1])
		}
	}
	var refusals, endings strings.Builder
	refusals.WriteString("\n| Code | Status | Cause, and what to do |\n|---|---|---|\n")
	endings.WriteString("\n| Code | Cause, and what to do |\n|---|---|\n")
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		if advice[name] == "" {
			t.Errorf("docs/errors.md does not say what to do about %s", name)
		}
		if status := declared[name].HTTPStatus(); status != api.Internal.HTTPStatus() || declared[name] == api.Internal {
			refusals.WriteString(row("`"+name+"`", fmt.Sprint(status), advice[name]))
		} else {
			endings.WriteString(row("`"+name+"`", advice[name]))
		}
	}
	generated(t, "docs/errors.md", "refusals", refusals.String()+"\n")
	generated(t, "docs/errors.md", "endings", endings.String()+"\n")
}

func TestTheExamplesUseCommandsThatExist(t *testing.T) {
	commandLine := regexp.MustCompile(`(?m)^(?:(?://|#)\s+)?parley ([^#\n]*)`)
	word := regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
	for _, path := range []string{"skill/parley/SKILL.md", "go-worker/main.go", "shell-agent/agent.sh", "node-gateway/gateway.js"} {
		lines := commandLine.FindAllStringSubmatch(document(t, "examples/"+path), -1)
		Equal(t, len(lines) > 0, true)
		for _, line := range lines {
			cmd, args, err := cli.Root().Find(word.FindAllString(line[1], -1))
			if err == nil {
				err = cmd.ParseFlags(args)
			}
			if err == nil {
				err = cmd.ValidateArgs(cmd.Flags().Args())
			}
			if err != nil || cmd.Example == "" { // which a group of commands lacks
				t.Errorf("%s has `parley %s`, which does not run: %v", path, line[1], err)
			}
		}
	}
}
