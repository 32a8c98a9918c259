package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestParseRefusesWhatCannotBeUsedSafely(t *testing.T) {
	file := filepath.Join(t.TempDir(), "s.json")
	if err := os.WriteFile(file, []byte(`{}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for text, cause := range map[string]string{
		`{"$ref":"file://` + filepath.ToSlash(file) + `"}`:        "never fetched",
		`{"$ref":"other.json"}`:                                   "never fetched",
		`{"$ref":"https://json-schema.org/draft/2020-12/schema"}`: "never fetched",
		`{"$schema":"https://schemas.test/mine"}`:                 "never fetched",
		`{"$ref":"#/$defs/absent"}`:                               "absent",
		`{"required":"name"}`:                                     "at /required",
		`{"pattern":"("}`:                                         "at /pattern",
		`true`:                                                    "JSON object",
		`{"title":"` + strings.Repeat("x", 256<<10) + `"}`:        "256 KiB",
	} {
		if _, err := Parse(json.RawMessage(text)); !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("%.80s: got %v, want %q", text, err, cause)
		}
	}
}

func TestSchemasOfEveryDraftWorkWithTheirOwnRefs(t *testing.T) {
	for _, draft := range []string{"http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"} {
		schema, err := Parse(json.RawMessage(`{"$schema":"` + draft + `","$id":"https://a.test/tree","items":{"$ref":"#/definitions/node"},
			"definitions":{"node":{"anyOf":[{"type":"integer"},{"type":"array","items":{"$ref":"#/definitions/node"}}]}}}`))
		if err != nil {
			t.Fatal(err)
		}
		if good, bad := Check(schema, []byte(`[1,[2,[3]]]`)), Check(schema, []byte(`[1,[2.5]]`)); good != nil || !strings.Contains(fmt.Sprint(bad), "at /1/0") {
			t.Errorf("%s: got %v and %v", draft, good, bad)
		}
	}
}

func TestExponentialSchemaRunsOutOfSteps(t *testing.T) {
	schema := json.RawMessage(`{"allOf":[{"items":{"$ref":"#"}},{"items":{"$ref":"#"}}]}`)
	if err := Check(schema, []byte(strings.Repeat("[", 100)+strings.Repeat("]", 100))); !errors.Is(err, errTooCostly) {
		t.Errorf("got %v", err)
	}
	if err := Check(schema, []byte("["+strings.Repeat("[],", 100_000)+"[]]")); err != nil {
		t.Errorf("a large plain value gave %v", err)
	}
}
