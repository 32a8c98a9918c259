package schema

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// list joins n parts, each made from a format and its number.
func list(n int, format string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.ReplaceAll(format, "%d", fmt.Sprint(i))
	}
	return strings.Join(parts, ",")
}

func allocatedBy(job func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	job()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

type costCase struct{ name, schema, payload, want string }

// costCases have payloads of about 1 MB. Those that want nothing must pass.
func costCases() []costCase {
	const tooCostly = "more than the limit"
	zeros, letters := "["+strings.Repeat("0,", 500_000)+"0]", `"`+strings.Repeat("a", 1<<20)+`"`
	doubling := ""
	for i := range 40 {
		doubling += fmt.Sprintf(`"%d":{"anyOf":[{"$ref":"#/$defs/%d"},{"$ref":"#/$defs/%[2]d"}]},`, i, i+1)
	}
	variants := list(10, `{"required":["n","kind"],"properties":{"n":{"type":"integer","minimum":0},"kind":{"const":"kind%d"}}}`)
	return []costCase{
		{"a fault in each item", `{"items":{"type":"string"}}`, zeros, "at /2: got number, want string"},
		{"bounded numbers", `{"items":{"type":"integer","minimum":0,"maximum":9,"multipleOf":3}}`, zeros, ""},
		{"unevaluated items", `{"unevaluatedItems":{"type":"integer"}}`, zeros, ""},
		{"nothing contained", `{"contains":{"type":"string"}}`, zeros, "got 0"},
		{"empty objects", `{"items":{"type":"object"}}`, "[" + list(300_000, "{}") + "]", ""},
		{"many members", `{"additionalProperties":false}`, "{" + list(100_000, `"%d":0`) + "}", "not allowed"},
		{"unique items", `{"uniqueItems":true}`, "[" + list(150_000, "%d") + "]", ""},
		{"a long enum", `{"items":{"enum":[` + list(30_000, "%d") + `]}}`, "[" + list(150_000, "29999") + "]", ""},
		{"ten variants", `{"items":{"oneOf":[` + variants + `]}}`, "[" + list(40_000, `{"n":%d,"kind":"kind9"}`) + "]", ""},
		{"a huge number", `{"items":{"maximum":1}}`, "[" + list(100_000, "1e999999") + "]", "exponents up to 1000"},
		{"large numbers", `{"items":{"multipleOf":1e-1000}}`, "[" + list(150_000, "1e1000") + "]", ""},
		{"long division", `{"items":{"not":{"multipleOf":1234567890123456789012e-1000}}}`, "[" + list(150_000, "1e1000") + "]", tooCostly},
		{"base64", `{"pattern":"^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"}`, letters, ""},
		{"a lenient pattern", `{"items":{"pattern":"^.{1,1000}$"}}`, "[" + list(1000, letters[:1000]+`"`) + "]", ""},
		{"costly patterns", `{"allOf":[` + list(8, `{"pattern":"[a-z]{1,50}[a-y]{20}%d"}`) + `]}`, letters, tooCostly},
		{"many lengths", `{"allOf":[` + list(5000, `{"minLength":%d}`) + `]}`, letters, tooCostly},
		{"doubling references", `{"$ref":"#/$defs/0","$defs":{` + doubling + `"40":false}}`, letters, tooCostly},
		{"a format that splits", `{"$schema":"http://json-schema.org/draft-07/schema#","format":"json-pointer"}`, `"` + strings.Repeat("/", 1<<20) + `"`, "not a valid"},
		{"a pattern as the payload", `{"$schema":"http://json-schema.org/draft-07/schema#","format":"regex"}`, `"` + strings.Repeat(`\\pL`, 250_000) + `"`, tooCostly},
	}
}

func TestCheckingTakesASmallMultipleOfThePayload(t *testing.T) {
	for _, c := range costCases() {
		schema, payload := []byte(c.schema), []byte(c.payload)
		if err := compiledSchema(schema).err; err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		var err error
		allocated := allocatedBy(func() { err = Check(schema, payload) })
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) || allocated > 12*len(payload) {
			t.Errorf("%s: got %v after allocating %d bytes, want %q", c.name, err, allocated, c.want)
		}
	}
}

func BenchmarkCheck(b *testing.B) {
	for _, c := range costCases() {
		schema, payload := []byte(c.schema), []byte(c.payload)
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				_ = Check(schema, payload)
			}
		})
	}
}

func TestCompilingIsBounded(t *testing.T) {
	for _, c := range []struct{ schema, want string }{
		{`{"allOf":[` + list(140, `{"pattern":"(`+strings.Repeat("a", 100)+`%d){1000}"}`) + `]}`, "patterns are larger"},
		{`{"patternProperties":{` + list(200, `"a{1000}%d":{}`) + `}}`, "patterns are larger"},
		{`{"pattern":"` + strings.Repeat(`\\pL`, 20_000) + `"}`, "patterns are larger"},
		{`{"pattern":"(?i)` + strings.Repeat(`[B-\\x{1E942}]`, 1000) + `"}`, "patterns are larger"},
		{`{"allOf":[` + list(80_000, `{}`) + `]}`, "20000 subschemas"},
		{`{"maximum":1e999999}`, "exponents up to"},
		{`{"properties":{` + list(9000, `"p%d":{"type":"string"}`) + `}}`, ""},
		{`{"properties":{"` + strings.Repeat("a", 100_000) + `":{"allOf":[` + list(10_000, `{}`) + `]}}}`, ""},
	} {
		var err error
		allocated := allocatedBy(func() { _, err = Parse(json.RawMessage(c.schema)) })
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) || allocated > 48<<20 {
			t.Errorf("%.60s: got %v after allocating %d bytes, want %q", c.schema, err, allocated, c.want)
		}
	}
}

func TestCacheKeepsToItsMemory(t *testing.T) {
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before, empties := heap(), list(19_000, `{}`)
	for i := range 20 {
		if err := Check(fmt.Appendf(nil, `{"pattern":"(%s){900}","title":"%d","allOf":[%s]}`, strings.Repeat("a", 100), i, empties), []byte(`1`)); err != nil {
			t.Fatal(err)
		}
	}
	if kept := heap() - before; kept > maxCacheWeight {
		t.Errorf("the cache keeps %d bytes", kept)
	}
}
