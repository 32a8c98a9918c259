package schema_test

import (
	"encoding/json"
	"testing"

	"github.com/parley-relay/parley/internal/format/schema"
	"github.com/parley-relay/parley/internal/format/wire"
)

var examples = []struct {
	schema, constraints, want string
	fits                      bool
}{
	{`{}`, ``, `{}`, true},
	{`{"type":"array","minItems":2,"items":{"type":["boolean","null"]}}`, ``, `[true,true]`, true},
	{`{"required":["at","who"],"properties":{"at":{"type":"string","format":"date"},"who":{"maxLength":2},"note":{}}}`, ``, `{"at":"2030-01-31","who":"he"}`, true},
	{`{"required":["n"],"properties":{"n":{"type":"integer","minimum":10,"multipleOf":15}}}`, ``, `{"n":15}`, true},
	{`{"examples":[{"id":9007199254740993}]}`, ``, `{"id":9007199254740993}`, true},
	{`{"properties":{"minutes":{"type":"integer","default":90}}}`, `{"required":["minutes"],"properties":{"minutes":{"maximum":60}}}`, `{"minutes":1}`, true},
	{`{"enum":["a","b"]}`, `{"enum":["b","c"]}`, `"b"`, true},
	{`{"required":["p"],"properties":{"p":{"$ref":"#/$defs/p"}},"$defs":{"p":{"anyOf":[{"const":7},{"type":"null"}]}}}`, ``, `{"p":7}`, true},
	{`{"additionalProperties":false,"properties":{"any":true,"n":{"type":"integer"}},"required":["n"]}`, ``, `{"n":1}`, true},
	{`{"type":"string","pattern":"^[0-9]+$"}`, ``, `"hello"`, false},
}

func TestExampleFitsWhereItCan(t *testing.T) {
	for _, c := range examples {
		if got, fits := schema.Example(json.RawMessage(c.schema), json.RawMessage(c.constraints)); string(got) != c.want || fits != c.fits {
			t.Errorf("the example of %s %s is %s (%t), want %s (%t)", c.schema, c.constraints, got, fits, c.want, c.fits)
		}
	}
}

func FuzzExampleIsSmallJSON(f *testing.F) {
	for _, c := range examples {
		f.Add(c.schema)
	}
	f.Add(`{"required":["a","b"],"properties":{"a":{"$ref":"#/$defs/n"}},"$defs":{"n":{"required":["a"],"properties":{"a":{"$ref":"#/$defs/n"}}}}}`)
	f.Add(`{"type":"array","minItems":1000000000,"items":{"type":"string","minLength":1000000000}}`)
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := schema.Parse(json.RawMessage(text))
		if err != nil {
			t.Skip()
		}
		payload, _ := schema.Example(parsed, nil)
		if _, err := wire.Compact(payload); err != nil || len(payload) > 1<<17 {
			t.Errorf("the example of %s has %d bytes: %v", text, len(payload), err)
		}
	})
}
