package schema_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parley-relay/parley/internal/format/schema"
)

const booking = `{"type":"object","properties":{
	"minutes":{"type":"integer"},"title":{"type":"string"},"room":{"$ref":"#/$defs/room"},
	"guests":{"type":"array","items":{"properties":{"email":{"type":"string"}}}},
	"labels":{"type":"object","additionalProperties":{"type":"string"}}},
	"$defs":{"room":{"anyOf":[{"type":"null"},{"properties":{"seats":{"type":"integer"}}}]}}}`

const draft7 = `"$schema":"http://json-schema.org/draft-07/schema#"`

func on(inputSchema, constraints string) schema.Constraints {
	return schema.Constraints{Text: []byte(constraints), InputSchema: []byte(inputSchema)}
}

func TestConstraintsThatRestrictLessThanTheyReadAreInDoubt(t *testing.T) {
	for _, c := range []struct{ constraints, want string }{
		{`{"minutes":{"maximum":60}}`, `did you mean {"properties":{"minutes":{"maximum":60}}}?`},
		{`{"minutes":60}`, `did you mean {"properties":{"minutes":{"maximum":60}}}?`},
		{`{"properties":{"minutes":{"max":60}}}`, `at /properties/minutes/max: "max" is not a JSON Schema keyword, so it restricts nothing; did you mean "maximum"?`},
		{`{"properties":{"minutes":{"Maximum":60}}}`, `did you mean "maximum"?`},
		{`{"propertes":{"minutes":{"maximum":60}}}`, `did you mean "properties"?`},
		{`{"allOf":[{"properties":{"guests":{"items":{"max_length":5}}}}]}`, `did you mean "maxLength"?`},
		{`{"$ref":"#/default/x","default":{"x":{"maxItem":1}}}`, `restricts nothing`},
		{`{` + draft7 + `,"dependentRequired":{"room":["title"]}}`, `ignores "dependentRequired"`},
		{`{` + draft7 + `,"$ref":"#/definitions/a","required":["title"],"definitions":{"a":{"type":"object"}}}`, `ignores "required" beside "$ref"`},
		{`{"$schema":"http://json-schema.org/draft-04/schema#","properties":{"title":{"const":"a"}}}`, `ignores "const"`},
		{`{"properties":{"guests":{"additionalItems":false}}}`, `did you mean "items"?`},
		{`{"then":{"required":["title"]}}`, `without "if"`},
		{`{"if":{"required":["title"]}}`, `without "then"`},
		{`{"properties":{"guests":{"maxContains":1}}}`, `without "contains"`},
		{`{"properties":{"title":{"format":"e-mail"}}}`, `did you mean "email"?`},
		{`{"properties":{"title":{"readOnly":true}}}`, `only a note`},
		{`{"properties":{"title":{"contentMediaType":"text/plain"}}}`, `only a note`},
		{`{"properties":{"title":{"type":"string","maximum":5}}}`, `did you mean "maxLength"?`},
		{`{"type":"object","$defs":{"minutes":{"maximum":60}}}`, `no "$ref" leads to "minutes"`},
		{`{"description":"at most 60 minutes"}`, `restrict nothing`},
		{`{"properties":{"minutes":{"default":60}}}`, `restrict nothing`},
		{`{"type":"object","anyOf":[{"required":["title"]},{"title":"or else"}]}`, `every value fits`},

		{`{"properties":{"minuts":{"maximum":60}}}`, `no field "minuts"; did you mean "minutes"?`},
		{`{"properties":{"Minutes":{"maximum":60}}}`, `did you mean "minutes"?`},
		{`{"not":{"required":["rooms"]}}`, `no field "rooms"`},
		{`{"properties":{"room":{"properties":{"seat":{"maximum":4}}}}}`, `at /room/seat:`},
		{`{"properties":{"guests":{"items":{"$ref":"#/$defs/g"}}},"$defs":{"g":{"required":["mail"]}}}`, `at /guests/*/mail:`},
		{`{"maximum":60}`, `the capability's schema has object here`},
		{`{"properties":{"title":{"maximum":60}}}`, `the capability's schema has string here`},

		{`{}`, `<nil>`},
		{`{"title":"Short","properties":{"minutes":{"maximum":60,"description":"length","examples":[30]},"title":{}},"additionalProperties":false}`, `<nil>`},
		{`{"properties":{"labels":{"properties":{"anything":{"const":"a"}}},"room":{"properties":{"seats":{"maximum":4}}}}}`, `<nil>`},
		{`{` + draft7 + `,"properties":{"minutes":{"$ref":"#/$defs/m","description":"length"}},"$defs":{"m":{"maximum":60}}}`, `<nil>`},
	} {
		if got := fmt.Sprint(on(booking, c.constraints).Doubt()); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.constraints, got, c.want)
		}
	}
}

func TestNothingSlipsPastABound(t *testing.T) {
	for _, c := range []struct{ constraints, inside, outside string }{
		{`{"properties":{"minutes":{"maximum":60,"description":"length"}}}`, `{"minutes":60} {} {"title":"a"}`,
			`{"minutes":"900"} {"minutes":null} {"minutes":[900]} {"minutes":30,"Minutes":900} {"MINUTES":900} {"minuteſ":900} {"mınutes":900}
			{"\u004dinutes":900} {"minutes":60.00000000000000000001} "900" [{"minutes":900}] null {"text":"900"}`},
		{`{"properties":{"kind":{"enum":["a"]}}}`, `{"kind":"a"}`, `{"\u212aind":"b"} {"kind":["b"]}`},
		{`{"properties":{"title":{"maxLength":2},"to":{"format":"email"}}}`, `{"title":"éé","to":"a@b.test"}`, `{"title":["long"]} {"title":12345} {"to":"b"} {"to":1}`},
		{`{"properties":{"to":{"maxItems":1,"items":{"properties":{"n":{"$ref":"#/$defs/n"}}}}},"$defs":{"n":{"allOf":[{"minimum":1}]}}}`, `{"to":[{"n":1}]}`,
			`{"to":"a,b"} {"to":["n"]} {"to":[{"n":"0"}]} {"to":[{"N":0}]}`},
		{`{"not":{"required":["cmd"],"properties":{"cmd":{"pattern":"^rm"}}}}`, `{} {"cmd":"ls"}`, `{"cmd":"rm"} {"CMD":"rm"} {"cmd":"ls","CMD":"rm"} {"cmd":["rm"]} "rm"`},
		{`{"properties":{"n":{"not":{"type":"number","minimum":61}}}}`, `{"n":60}`, `{"n":61} {"n":"61"}`},
		{`{"if":{"required":["n"],"properties":{"n":{"minimum":61}}},"then":{"required":["why"]}}`, `{"n":1} {"n":90,"why":1}`, `{"n":90} {"n":"90"} {"N":90}`},
		{`{"properties":{"admin":false}}`, `{}`, `{"admin":1} {"Admin":1}`},
		{`{"propertyNames":{"not":{"enum":["admin"]}}}`, `{"user":1}`, `{"admin":1} {"Admin":1}`},
		{`{"patternProperties":{"^maxAge":{"maximum":1}}}`, `{"maxAge":1,"other":9}`, `{"maxage":9}`},
		{`{"oneOf":[{"properties":{"v":{"maximum":5},"k":{"const":1}}},{"properties":{"v":{"maxLength":1},"k":{"const":2}}}]}`, `{"v":"a","k":2}`, `{"v":"a","k":1}`},

		{`{"type":"string","maxLength":3}`, `"abc"`, `"abcd" {}`},
		{`{"type":"array","items":{"maximum":1}}`, `[1]`, `["2"] {}`},
		{`{"properties":{"n":{"type":["integer","null"],"maximum":1},"N":{"maximum":2}}}`, `{"n":null,"N":2}`, `{"n":"9"}`},
		{`{"properties":{"text":{"maxLength":3},"n":{"maximum":1}}}`, `{"text":"abc"}`, `{"text":"abcd"}`},
	} {
		terms := on(schema.None, c.constraints)
		if err := terms.Doubt(); err != nil {
			t.Errorf("%s: %v", c.constraints, err)
		}
		for input := range strings.FieldsSeq(c.inside) {
			if err := terms.Check([]byte(input)); err != nil {
				t.Errorf("%s under %s: %v", input, c.constraints, err)
			}
		}
		for input := range strings.FieldsSeq(c.outside) {
			if terms.Check([]byte(input)) == nil {
				t.Errorf("%s passes %s", input, c.constraints)
			}
		}
	}
}

func TestAFieldIsRequiredIfItsDefaultIsOutsideItsBound(t *testing.T) {
	const input = `{"properties":{"minutes":{"default":90},"text":{}}}`
	if err := on(input, `{"properties":{"minutes":{"maximum":60}}}`).Check([]byte(`{}`)); !strings.Contains(fmt.Sprint(err), "missing property 'minutes'") {
		t.Errorf("got %v", err)
	}
	if err := on(input, `{"properties":{"minutes":{"maximum":90}}}`).Check([]byte(`{"text":"lunch"}`)); err != nil {
		t.Error(err)
	}
}
