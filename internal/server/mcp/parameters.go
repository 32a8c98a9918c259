package mcp

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/parley-relay/parley/internal/format/wire"
)

// parameter is one argument of a tool.
type parameter struct {
	name     string
	required bool
	field    reflect.StructField
}

type parameters []parameter

func parametersOf(t reflect.Type) (params parameters) {
	for _, field := range reflect.VisibleFields(t) {
		if name, options, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			params = append(params, parameter{name, options == "", field})
		}
	}
	return params
}

func (p parameter) listed() bool { return p.field.Tag.Get("help") != "" }

func (params parameters) String() string {
	var names []string
	for _, p := range params {
		if p.listed() {
			names = append(names, p.name)
		}
	}
	if names == nil {
		return "no arguments"
	}
	return strings.Join(names, ", ")
}

// schema gives each argument one plain type: hosts differ on unions, and some send an
// argument that has no type as a string. A payload is thus listed as an object, but may be any JSON.
func (params parameters) schema() json.RawMessage {
	properties, required := map[string]any{}, []string{}
	for _, p := range params {
		if !p.listed() {
			continue
		}
		property := map[string]any{"description": p.field.Tag.Get("help"), "type": jsonType(p.field.Type)}
		if choices := p.field.Tag.Get("enum"); choices != "" {
			property["enum"] = strings.Split(choices, ",")
		}
		if property["type"] == "array" {
			property["items"] = map[string]any{"type": jsonType(p.field.Type.Elem())}
		}
		properties[p.name] = property
		if p.required {
			required = append(required, p.name)
		}
	}
	return wire.MustMarshal(map[string]any{"type": "object", "properties": properties, "required": required})
}

func jsonType(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[json.RawMessage](), kind == reflect.Struct && t != reflect.TypeFor[time.Time]():
		return "object"
	case kind == reflect.Pointer:
		return jsonType(t.Elem())
	case kind == reflect.Slice:
		return "array"
	case kind == reflect.Int:
		return "integer"
	case kind == reflect.Bool:
		return "boolean"
	}
	return "string"
}

// decode refuses a name that it does not know. A model that misspells a grant's limit must be told.
func (params parameters) decode(arguments []byte, into any) error {
	if wire.IsNull(arguments) {
		arguments = []byte("{}")
	}
	var given map[string]present
	if err := wire.UnmarshalOuter(arguments, &given); err != nil {
		return err
	}
	for name := range given {
		if !slices.ContainsFunc(params, func(p parameter) bool { return p.name == name }) {
			return fmt.Errorf("there is no argument %.60q%s", name, didYouMean(into, name))
		}
	}
	for _, p := range params {
		if p.required && !bool(given[p.name]) {
			return fmt.Errorf("%s is missing", p.name)
		}
	}
	return wire.UnmarshalRequest(arguments, into)
}

func didYouMean(arguments any, name string) string {
	if meant := wire.NearestField(reflect.TypeOf(arguments).Elem(), name); meant != "" {
		return "; did you mean " + meant + "?"
	}
	return ""
}

// present notes whether a value is more than null or "", without copying it.
type present bool

func (p *present) UnmarshalJSON(value []byte) error {
	*p = present(!wire.IsNull(value) && string(value) != `""`)
	return nil
}
