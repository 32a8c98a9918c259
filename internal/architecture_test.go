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

func TestImportsPointOneWay(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	deps := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(output), module, "")) {
		fields := strings.Fields(line)
		deps[fields[0]] = fields[1:]
	}
	forbid := func(packages, imports []string, reason string) {
		for _, pkg := range packages {
			if deps[pkg] == nil {
				t.Errorf("there is no package %s", pkg)
			}
			for _, dep := range deps[pkg] {
				if slices.ContainsFunc(imports, func(banned string) bool { return strings.HasPrefix(dep, banned) }) {
					t.Errorf("%s links %s, but %s", pkg, dep, reason)
				}
			}
		}
	}
	engines := []string{"go.etcd.io/bbolt", "github.com/jackc/pgx"}
	layers := []string{"api", "store", "registry", "grants", "relay", "internal/server/door", "internal/server/rest", "internal/cli"}
	for i, layer := range layers {
		forbid([]string{layer}, layers[i+1:], "a package may import only the layers beneath it")
	}
	forbid([]string{"api", "client", "a2a"}, append([]string{"store"}, engines...), "agents and gateways should not link a database")
	forbid([]string{"store", "registry", "grants", "relay"}, append([]string{"github.com/labstack/echo", "github.com/prometheus"}, engines...), "the domain knows no door, meter or engine")
	forbid([]string{"cmd/parley"}, []string{"testing", "internal/testing/testenv"}, "test code does not ship")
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
