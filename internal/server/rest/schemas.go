package rest

import (
	_ "embed"
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
)

type object = map[string]any

// schemas describes Go types as package wire encodes them. The libraries for this follow
// encoding/json, in which a nil slice is null, and do not let a nested object be null.
type schemas struct {
	named map[string]object
	names map[reflect.Type]string
	enums map[string][]any // by the type's name
}

func newSchemas() (*schemas, error) {
	s := &schemas{named: map[string]object{}, names: map[reflect.Type]string{}}
	return s, wire.Unmarshal(enumsJSON, &s.enums)
}

// enumsJSON holds the constants of package api by type, which reflection cannot find.
// `go test ./internal/server/rest -run Enums -update` writes it from the source.
//
//go:embed enums.json
var enumsJSON []byte

var anyValue = object{"nullable": true, "description": "Any JSON value."}

// encodeThemselves holds the types whose JSON their kind does not tell.
var encodeThemselves = map[reflect.Type]object{
	reflect.TypeFor[json.RawMessage](): anyValue,
	reflect.TypeFor[[]byte]():          {"type": "string", "format": "byte"},
	reflect.TypeFor[time.Time]():       {"type": "string", "format": "date-time"},
	reflect.TypeFor[api.USD]():         {"type": "number", "description": "Dollars, in whole cents."},
}

func (s *schemas) of(t reflect.Type) object {
	if schema, found := encodeThemselves[t]; found {
		return schema
	}
	switch t.Kind() {
	case reflect.Pointer:
		schema := maps.Clone(s.of(t.Elem()))
		if schema["$ref"] != nil { // which admits no sibling
			schema = object{"allOf": []object{schema}}
		}
		if values, isEnum := schema["enum"].([]any); isEnum { // which nullable does not widen
			schema["enum"] = append(slices.Clone(values), nil)
		}
		schema["nullable"] = true
		return schema
	case reflect.Struct:
		return s.reference(t)
	case reflect.Slice, reflect.Array:
		return object{"type": "array", "items": s.of(t.Elem())}
	case reflect.Map:
		return object{"type": "object", "additionalProperties": s.of(t.Elem())}
	case reflect.Interface:
		return anyValue
	case reflect.String:
		if values := s.enums[t.String()]; values != nil {
			return object{"type": "string", "enum": values}
		}
		return object{"type": "string"}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Float32, reflect.Float64:
		return object{"type": "number"}
	default:
		return object{"type": "integer", "format": "int64"}
	}
}

func (s *schemas) reference(t reflect.Type) object {
	if t.Name() == "" || t.NumField() == 0 {
		return s.fields(t)
	}
	if s.names[t] == "" {
		name := strings.Join(word.FindAllString(t.Name(), -1), "")
		if _, taken := s.named[name]; taken {
			name = path.Base(t.PkgPath()) + "." + name
		}
		s.names[t], s.named[name] = name, nil // first, since a type may hold itself
		s.named[name] = s.fields(t)
	}
	return object{"$ref": "#/components/schemas/" + s.names[t]}
}

// fields requires each field that is written even when it is empty.
func (s *schemas) fields(t reflect.Type) object {
	properties, required := object{}, []string(nil)
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		properties[name] = s.of(field.Type)
		if !strings.Contains(options, "omit") {
			required = append(required, name)
		}
	}
	s.amend(t, properties)
	if required == nil {
		return object{"type": "object", "properties": properties}
	}
	return object{"type": "object", "properties": properties, "required": required}
}

// amend describes the fields of requests that take other values than their type's.
func (s *schemas) amend(t reflect.Type, properties object) {
	switch t {
	case reflect.TypeFor[api.Result]():
		properties["status"] = object{"type": "string", "enum": []api.Status{api.Succeeded, api.Failed, api.NeedsInput}}
	case reflect.TypeFor[api.CapabilityEdit](), reflect.TypeFor[api.CapabilityRequest]():
		tier := s.of(reflect.TypeFor[*api.Tier]())
		tier["enum"] = append(tier["enum"].([]any), "")
		properties["min_tier"] = tier
	}
}
