package rest

import (
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
)

type object = map[string]any

// schemas describes Go types as package wire encodes them. The libraries for this follow
// encoding/json, in which a nil slice is null, and do not let a nested object be null.
type schemas struct {
	named map[string]object
	names map[reflect.Type]string
}

func newSchemas() *schemas {
	return &schemas{named: map[string]object{}, names: map[reflect.Type]string{}}
}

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

// fields marks nothing as required: the same types are read, where a missing field is a zero one.
func (s *schemas) fields(t reflect.Type) object {
	properties := object{}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			properties[name] = s.of(field.Type)
		}
	}
	return object{"type": "object", "properties": properties}
}
