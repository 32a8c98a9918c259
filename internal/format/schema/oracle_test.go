package schema

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/parley-relay/parley/internal/format/wire"
)

// inventor makes up schemas and payloads from few enough words that they often meet.
type inventor struct{ *rand.Rand }

func (g inventor) pick(choices string) string {
	words := strings.Fields(choices)
	return words[g.IntN(len(words))]
}

const someNumbers = "0 -0 1 1.0 10e-1 2 2.5 -3 0.1 0.3 6 1e2 100 9007199254740992 9007199254740993 1e-30 1234567890123456789012"

// some joins from one to three parts.
func (g inventor) some(part func(i int) string) string {
	var parts []string
	for i := range 1 + g.IntN(3) {
		parts = append(parts, part(i))
	}
	return strings.Join(parts, ",")
}

func (g inventor) object(member func() string) string {
	first := g.IntN(4)
	return "{" + g.some(func(i int) string { return fmt.Sprintf("%q:%s", []string{"a", "b", "ab", "A"}[(first+i)%4], member()) }) + "}"
}

func (g inventor) payload(depth int) string {
	switch choice := g.IntN(5); {
	case choice < 2 && depth > 0:
		return g.object(func() string { return g.payload(depth - 1) })
	case choice == 2 && depth > 0:
		return "[" + g.some(func(int) string { return g.payload(depth - 1) }) + "]"
	}
	return g.pick(g.pick(someNumbers) + " " + g.pick(`null true false [] {} "" "a" "ab" "é\"\\" "2030-01-31"`))
}

func (g inventor) schema(depth int) string {
	if depth == 0 || g.IntN(10) == 0 {
		return g.pick(`true false {} {"type":"number"} {"type":"string"} {"maximum":2} {"required":["a"]}`)
	}
	used := map[string]bool{}
	return "{" + g.some(func(int) string {
		for {
			word := keywordNames[g.IntN(len(keywordNames))]
			if given := g.argument(word, depth-1); given != "" && !used[word] {
				used[word] = true
				return fmt.Sprintf("%q:%s", word, given)
			}
		}
	}) + "}"
}

func (g inventor) argument(word string, depth int) string {
	sub := func() string { return g.schema(depth) }
	list := func() string { return "[" + g.some(func(int) string { return sub() }) + "]" }
	names := func() string { return g.pick(`["a"] ["b"] ["a","ab"]`) }
	switch word {
	case "type":
		return g.pick(`"object" "array" "string" "integer" "number" ["null","boolean"] ["object","integer"]`)
	case "const":
		return g.payload(1)
	case "enum":
		return "[" + g.some(func(int) string { return g.payload(1) }) + "]"
	case "minimum", "maximum", "multipleOf":
		return g.pick(someNumbers)
	case "exclusiveMinimum", "exclusiveMaximum":
		return g.pick("true " + g.pick(someNumbers))
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "minContains", "maxContains":
		return g.pick("0 1 2 3")
	case "pattern":
		return g.pick(`"^a" "b$" "^.{3}$"`)
	case "format":
		return g.pick(`"date" "regex" "colour"`)
	case "uniqueItems":
		return "true"
	case "required":
		return names()
	case "dependentRequired":
		return g.object(names)
	case "dependencies":
		return g.object([]func() string{names, sub}[g.IntN(2)])
	case "properties", "patternProperties", "dependentSchemas":
		return g.object(sub)
	case "allOf", "anyOf", "oneOf", "prefixItems":
		return list()
	case "items":
		return []func() string{list, sub, sub}[g.IntN(3)]()
	case "if":
		return sub() + `,"then":` + sub() + `,"else":` + sub()
	case "not", "additionalItems", "additionalProperties", "unevaluatedItems", "unevaluatedProperties", "contains", "propertyNames":
		return sub()
	}
	return ""
}

func decodeForLibrary(t *testing.T, text string) any {
	t.Helper()
	decoded, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

func FuzzChecksAgreeWithALibrary(f *testing.F) {
	for seed := range uint64(10) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		g := inventor{rand.New(rand.NewPCG(seed, 0))}
		for range 200 {
			draft := g.pick("draft-04 draft-06 draft-07 draft/2019-09 draft/2020-12 draft/2020-12")
			text := fmt.Sprintf(`{"$schema":"https://json-schema.org/%s/schema","definitions":{"x":%s},"allOf":[{"$ref":"#/definitions/x"}],"unevaluatedProperties":%s}`,
				draft, g.schema(3), g.pick("true true false"))
			library := jsonschema.NewCompiler()
			if err := library.AddResource("test:schema", decodeForLibrary(t, text)); err != nil {
				t.Fatal(err)
			}
			oracle, err := library.Compile("test:schema")
			if err != nil {
				continue
			}
			if _, err := Parse(json.RawMessage(text)); err != nil {
				t.Fatalf("%s is refused: %v", text, err)
			}
			for range 30 {
				payload := g.payload(2)
				got, want := Check([]byte(text), []byte(payload)), oracle.Validate(decodeForLibrary(t, payload))
				if (got == nil) != (want == nil) {
					t.Fatalf("%s under %s: got %v, want %v", payload, text, got, want)
				}
				hasNoFormat := !strings.Contains(text, `"format"`) // which only constraints check
				if got != nil && hasNoFormat && (Constraints{Text: []byte(text), InputSchema: []byte(None)}).Check([]byte(payload)) == nil {
					t.Fatalf("%s fails the schema %s, but passes it as constraints", payload, text)
				}
			}
		}
	})
}

func FuzzPatternsAgreeWithRegexp(f *testing.F) {
	for _, pattern := range []string{``, `^$`, `^a+b?$`, `(?i)straße|k`, `\bb\b`, `(?m)^b$`, `(a*)*c`, `^(\pL|\d){2,3}$`, `[^a]`, `(?s)a.b`, `a.b`, `[^\x00-\x{10FFFF}]`} {
		for _, text := range []string{"", "aab", "a\nb", "a b", "é1", "\u212a"} {
			f.Add(pattern, text)
		}
	}
	f.Fuzz(func(t *testing.T, pattern, text string) {
		compiled, err := compilePattern(pattern, new(maxPatternSize))
		if err != nil {
			t.Skip()
		}
		var m meter
		var got bool
		if m.run(len(text), func() { got = m.matches(compiled, []byte(text), false) }) == nil && got != regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("%q in %q: got %t", pattern, text, got)
		}
	})
}

func FuzzAnySchemaJudgesAnyPayload(f *testing.F) {
	f.Add(`{"$id":"a/b","properties":{"a":{"$ref":"c#n"}},"$defs":{"c":{"$id":"c","$anchor":"n","enum":[1,"\\"]}}}`, `{"a":"\\"}`)
	f.Add(`{"anyOf":[{"$ref":"#"},{"uniqueItems":true,"multipleOf":1e-9}],"max":{}}`, `[{"a":1},{"a":1.0}]`)
	f.Fuzz(func(t *testing.T, text, payload string) {
		parsed, badSchema := Parse(json.RawMessage(text))
		compact, badPayload := wire.Compact([]byte(payload))
		if badSchema != nil || badPayload != nil {
			t.Skip()
		}
		terms := Constraints{Text: parsed, InputSchema: parsed}
		if message := fmt.Sprint(Check(parsed, compact), terms.Check(compact), terms.Doubt()); len(message) > 32<<10 {
			t.Errorf("the messages have %d bytes", len(message))
		}
	})
}
