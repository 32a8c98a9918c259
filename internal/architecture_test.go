package internal_test

import (
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parley-relay/parley/internal/testing/testenv"
)

const module = "github.com/parley-relay/parley/"

// layers returns the place of each package in the table of docs/architecture.md.
func layers(t *testing.T) map[string]int {
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "architecture.md"))
	if err != nil {
		t.Fatal(err)
	}
	places := map[string]int{}
	for i, row := range regexp.MustCompile("(?m)^\\| `([a-z0-9/-]+)` \\|").FindAllSubmatch(page, -1) {
		places[string(row[1])] = i + 1
	}
	return places
}

func TestImportsPointOneWay(t *testing.T) {
	const format = `{{if .GoFiles}}{{.ImportPath}} {{join .Deps " "}}{{end}}`
	output, err := exec.CommandContext(t.Context(), "go", "list", "-f", format, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	places, deps := layers(t), map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(output), module, "")) {
		fields := strings.Fields(line)
		pkg := fields[0]
		deps[pkg] = fields[1:]
		if strings.HasPrefix(pkg, "examples/") {
			continue
		}
		if places[pkg] == 0 {
			t.Errorf("docs/architecture.md has no row for %s", pkg)
		}
		for _, dep := range deps[pkg] {
			if places[dep] > places[pkg] {
				t.Errorf("%s links %s, but a package may import only those above it in docs/architecture.md", pkg, dep)
			}
		}
	}
	for pkg := range places {
		if _, exists := deps[pkg]; !exists {
			t.Errorf("docs/architecture.md names %s, which is no package", pkg)
		}
	}

	forbid := func(packages, imports []string, reason string) {
		for _, pkg := range packages {
			for _, dep := range deps[pkg] {
				if slices.ContainsFunc(imports, func(banned string) bool { return strings.HasPrefix(dep, banned) }) {
					t.Errorf("%s links %s, but %s", pkg, dep, reason)
				}
			}
		}
	}
	engines := []string{"go.etcd.io/bbolt", "github.com/jackc/pgx"}
	forbid([]string{"api", "api/op", "client", "a2a"}, append([]string{"store"}, engines...), "agents and gateways should not link a database")
	forbid([]string{"relay/push", "internal/domain/search", "internal/domain/signin"},
		append([]string{"github.com/labstack/echo", "github.com/prometheus"}, engines...), "the domain knows no door, meter or engine")
	forbid([]string{"cmd/parley"}, []string{"testing", "internal/testing"}, "test code does not ship")
}

func TestAnotherModuleImportsTheClientWithoutADatabase(t *testing.T) {
	dir := t.TempDir()
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(testenv.Root(), name))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	path := strings.TrimSuffix(module, "/")
	for name, text := range map[string]string{
		// With Parley's requirements as its own, the build needs no network.
		"go.mod": strings.Replace(read("go.mod"), path, "example.com/agent", 1) + "require " + path + " v0.0.0\nreplace " + path + " => " + strconv.Quote(testenv.Root()),
		"go.sum": read("go.sum"),
		"main.go": `package main
			import ("` + module + `a2a"; "` + module + `client")
			func main() { println(client.New("", "").URL(), a2a.NewVerifier("", "id")) }`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", "agent")
	build.Dir = dir
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	info, err := buildinfo.ReadFile(filepath.Join(dir, "agent"))
	if err != nil {
		t.Fatal(err)
	}
	if linked := regexp.MustCompile(`bbolt|pgx|goose|labstack|prometheus`).FindString(info.String()); linked != "" {
		t.Errorf("an agent's binary links %s", linked)
	}
}
