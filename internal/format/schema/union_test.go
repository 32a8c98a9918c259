package schema

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

func TestLongListsOfTaggedUnionsPass(t *testing.T) {
	for _, keyword := range []string{"oneOf", "anyOf"} {
		for _, tag := range []string{`{"const":"t%d"}`, `{"type":"string","enum":["t%d"]}`} {
			variants := list(100, `"T%d":{"type":"object","properties":{"type":`+tag+`,"id":{"type":"integer"},"text":{"type":"string"}},`+
				`"required":["type","id","text"],"additionalProperties":false}`)
			schema := fmt.Sprintf(`{"properties":{"x":{"type":"array","items":{%q:[%s]}}},"$defs":{%s}}`, keyword, list(100, `{"$ref":"#/$defs/T%d"}`), variants)
			for _, item := range []string{`{"id":1,"text":"hello there","type":"t99"}`, `{"type":"t99","id":1,"text":"hello there"}`} {
				if err := Check([]byte(schema), []byte(`{"x":[`+list(10_000, item)+`]}`)); err != nil {
					t.Errorf("%s, %s, %s: %v", keyword, tag, item, err)
				}
			}
		}
	}
}

func TestASmallPayloadPassesAUnionWithoutTags(t *testing.T) {
	schema := `{"items":{"oneOf":[` + list(30, `{"required":["k%d"],"properties":{"id":{"type":"integer"},"text":{"type":"string"}}}`) + `]}}`
	if err := Check([]byte(schema), []byte("["+list(1000, `{"id":1,"text":"hello there","k1":1}`)+"]")); err != nil {
		t.Error(err)
	}
}

func TestTaggedUnionsAgreeWithALibrary(t *testing.T) {
	g := inventor{rand.New(rand.NewPCG(1, 0))}
	tag := func() string { return g.pick(`1 1.0 2 "a" "\u0061" null {}`) }
	choice := func(int) string {
		tagged := `{"properties":` + g.object(func() string { return `{"const":` + tag() + `}` }) + `}`
		return []string{tagged, tagged, `{"allOf":[` + tagged + `,` + g.schema(1) + `]}`, g.schema(1)}[g.IntN(4)]
	}
	for range 500 {
		text := fmt.Sprintf(`{%s:[%s,%s],"unevaluatedProperties":%s}`, g.pick(`"oneOf" "anyOf"`), g.some(choice), g.some(choice), g.pick("true false"))
		library := jsonschema.NewCompiler()
		if err := library.AddResource("test:schema", decodeForLibrary(t, text)); err != nil {
			t.Fatal(err)
		}
		oracle, err := library.Compile("test:schema")
		if err != nil {
			continue
		}
		for range 30 {
			payload := g.object(tag)
			got, want := Check([]byte(text), []byte(payload)), oracle.Validate(decodeForLibrary(t, payload))
			if (got == nil) != (want == nil) {
				t.Fatalf("%s under %s: got %v, want %v", payload, text, got, want)
			}
		}
	}
}
