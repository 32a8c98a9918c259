package mcp

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/store"
)

// maxToolName leaves a host room for its own prefix. In some, one bad name hides every tool.
const maxToolName = 48

// toolNames names a tool for each capability. Dots become underscores, and a name that is
// then too long or taken ends in a hash. The oldest capability has first choice, so adding
// one never changes what a name that a host has cached will call.
func toolNames(capabilities []store.Capability) []string {
	taken := make(map[string]bool, len(capabilities)+len(followingTools))
	for _, t := range followingTools {
		taken[t.Name] = true
	}
	names := make([]string, len(capabilities))
	for i, c := range capabilities { // in the order of their ids, which is that of their age
		plain := strings.ReplaceAll(c.Name, ".", "_")
		name := plain
		for try := 0; len(name) > maxToolName || taken[name]; try++ {
			suffix := "_" + auth.Hash(c.Name + strconv.Itoa(try))[:8]
			name = plain[:min(len(plain), maxToolName-len(suffix))] + suffix
		}
		names[i], taken[name] = name, true
	}
	return names
}

// notAtTheTop are the keywords that models' APIs refuse at the top of a tool's schema.
var notAtTheTop = []string{"anyOf", "oneOf", "allOf", "not", "enum", "const", "$ref"}

// toolSchema returns a capability's input schema as a tool's, which must be a plain object's.
// Any other is wrapped, as the one argument "input".
func toolSchema(input json.RawMessage) json.RawMessage {
	keywords, plain := plainObject(input)
	if plain {
		keywords["type"] = json.RawMessage(`"object"`)
		return wire.MustMarshal(keywords)
	}
	if keywords["$id"] == nil { // or its own "#/..." references would now point into the wrapper
		keywords["$id"] = json.RawMessage(`"urn:parley:input"`)
	}
	return wire.MustMarshal(map[string]any{"type": "object", "properties": map[string]any{"input": keywords}, "required": []string{"input"}})
}

func plainObject(schema json.RawMessage) (keywords map[string]json.RawMessage, plain bool) {
	if wire.Unmarshal(schema, &keywords) != nil || keywords == nil { // true or false
		return map[string]json.RawMessage{}, false
	}
	var properties map[string]map[string]present // the TypeScript SDK refuses a property whose schema is true or false
	return keywords, (keywords["type"] == nil || string(keywords["type"]) == `"object"`) &&
		(keywords["properties"] == nil || wire.Unmarshal(keywords["properties"], &properties) == nil) &&
		!slices.ContainsFunc(notAtTheTop, func(keyword string) bool { return keywords[keyword] != nil })
}

// inputOf is the inverse of toolSchema, for a tool's arguments.
func inputOf(schema json.RawMessage, arguments []byte) (json.RawMessage, error) {
	if wire.IsNull(arguments) {
		arguments = []byte("{}")
	}
	if _, plain := plainObject(schema); plain {
		return arguments, nil
	}
	var wrapper struct {
		Input json.RawMessage `json:"input"`
	}
	if wire.UnmarshalLoosely(arguments, &wrapper) != nil || wrapper.Input == nil {
		return nil, api.Errorf(api.InvalidInput, "this tool takes one argument, input")
	}
	return wrapper.Input, nil
}
