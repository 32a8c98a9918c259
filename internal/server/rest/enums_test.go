package rest_test

import (
	"encoding/json"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

var update = flag.Bool("update", false, "rewrite enums.json")

// An enum is the strings that package api declares with one type, in groups. A constant that
// stands alone, as NeedsInput does, is an exception to its type.
func TestEnumsAreThoseOfTheSource(t *testing.T) {
	enums := map[string][]string{}
	for _, path := range Must(filepath.Glob(filepath.Join(testenv.Root(), "api", "*.go")))(t) {
		for _, declaration := range Must(parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution))(t).Decls {
			group, ok := declaration.(*ast.GenDecl)
			if !ok || group.Tok != token.CONST || !group.Lparen.IsValid() {
				continue
			}
			for _, spec := range group.Specs {
				constant := spec.(*ast.ValueSpec)
				if kind, typed := constant.Type.(*ast.Ident); typed {
					if literal, ok := constant.Values[0].(*ast.BasicLit); ok && literal.Kind == token.STRING {
						enums["api."+kind.Name] = append(enums["api."+kind.Name], Must(strconv.Unquote(literal.Value))(t))
					}
				}
			}
		}
	}
	want := string(Must(json.MarshalIndent(enums, "", "  "))(t)) + "\n"
	if *update {
		OK(t, os.WriteFile("enums.json", []byte(want), 0o600))
	}
	if string(Must(os.ReadFile("enums.json"))(t)) != want {
		t.Error("enums.json is stale; run go test ./internal/server/rest -run Enums -update")
	}
}
