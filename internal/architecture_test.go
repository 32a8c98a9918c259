package internal_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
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
	forbid([]string{"store", "registry", "grants", "relay"}, append([]string{"github.com/labstack/echo"}, engines...), "the domain knows no door and no engine")
	forbid([]string{"cmd/parley"}, []string{"testing", "internal/testenv"}, "test code does not ship")
}
