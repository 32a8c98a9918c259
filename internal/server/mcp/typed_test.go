package mcp

import (
	"testing"

	"github.com/parley-relay/parley/internal/format/schema"
	"github.com/parley-relay/parley/internal/format/wire"
)

func FuzzToolSchemaIsAnObjects(f *testing.F) {
	for _, seed := range []string{`{}`, `true`, `{"type":"array"}`, `{"properties":{"a":false}}`, `{"$ref":"#/$defs/a","$defs":{"a":{}}}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		parsed, err := schema.Parse(text)
		if err != nil {
			return
		}
		var shown struct {
			Type       string                        `json:"type"`
			Properties map[string]map[string]present `json:"properties"`
		}
		if err := wire.Unmarshal(toolSchema(parsed), &shown); err != nil || shown.Type != "object" {
			t.Errorf("%s is shown as %s: %v", parsed, toolSchema(parsed), err)
		}
	})
}
