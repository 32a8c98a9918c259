package schema

import (
	"regexp/syntax"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// maxFormatted is the longest text that can have a format, other than an address, which
// may hold data. The library splits such text into parts, at many times its size.
const maxFormatted = 64 << 10

var formatNames = strings.Fields(`date time date-time duration period email hostname ipv4 ipv6 uuid semver regex
	uri uri-reference iri iri-reference uri-template json-pointer relative-json-pointer`)

// formats holds the library's checks, which it gives out only as part of a compiled schema.
var formats = sync.OnceValue(func() map[string]*jsonschema.Format {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	found := map[string]*jsonschema.Format{}
	for _, name := range formatNames {
		if err := compiler.AddResource("format:"+name, map[string]any{"format": name}); err != nil {
			panic(err)
		}
		found[name] = compiler.MustCompile("format:" + name).Format
	}
	return found
})

func (m *meter) hasFormat(format *jsonschema.Format, text []byte) bool {
	switch format.Name {
	case "uri", "uri-reference", "iri", "iri-reference":
	case "regex":
		cost := parseCost(string(text))
		m.spend(200 + 30*cost)
		if cost > maxPatternSize {
			return false
		}
		_, err := syntax.Parse(string(text), syntax.Perl)
		return err == nil
	default:
		if len(text) > maxFormatted {
			return false
		}
	}
	m.spend(50 + 6*len(text))
	return format.Validate(string(text)) == nil
}
