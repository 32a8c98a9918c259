package schema

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/parley-relay/parley/internal/wire"
)

// These keep an example small and shallow, whatever the schemas say.
const (
	maxExampleSteps = 120
	maxExampleHint  = 1000 // bytes
)

// Example makes up a small payload for schemas that have passed [Parse], and reports
// whether it fits them all. Patterns and the like are beyond it, unless a schema gives an example.
func Example(schemas ...json.RawMessage) (payload json.RawMessage, fits bool) {
	schemas = slices.DeleteFunc(slices.Clone(schemas), wire.IsNull)
	for _, useHints := range []bool{true, false} { // one schema's example may break another's bounds
		maker := exampleMaker{useHints: useHints, definitions: map[string]*shape{}, steps: maxExampleSteps}
		var roots []*shape
		for _, raw := range schemas {
			root := new(shape)
			_ = root.UnmarshalJSON(raw) // which never fails
			roots = append(roots, root)
			maker.define("#/$defs/", root.Defs)
			maker.define("#/definitions/", root.Definitions)
		}
		payload = wire.MustMarshal(maker.value(roots, "object"))
		if !slices.ContainsFunc(schemas, func(schema json.RawMessage) bool { return Check(schema, payload) != nil }) {
			return payload, true
		}
	}
	return payload, false
}

// shape is the part of a schema that an example follows.
type shape struct {
	Ref              string            `json:"$ref"`
	Defs             map[string]*shape `json:"$defs"`
	Definitions      map[string]*shape `json:"definitions"`
	AllOf            []*shape          `json:"allOf"`
	AnyOf            []*shape          `json:"anyOf"`
	OneOf            []*shape          `json:"oneOf"`
	Type             any               `json:"type"`
	Const            json.RawMessage   `json:"const"`
	Enum             []json.RawMessage `json:"enum"`
	Default          json.RawMessage   `json:"default"`
	Examples         []json.RawMessage `json:"examples"`
	Required         []string          `json:"required"`
	Properties       map[string]*shape `json:"properties"`
	Items            *shape            `json:"items"`
	MinItems         int               `json:"minItems"`
	Format           string            `json:"format"`
	MinLength        int               `json:"minLength"`
	MaxLength        *int              `json:"maxLength"`
	Minimum          *float64          `json:"minimum"`
	Maximum          *float64          `json:"maximum"`
	ExclusiveMinimum *float64          `json:"exclusiveMinimum"`
	ExclusiveMaximum *float64          `json:"exclusiveMaximum"`
	MultipleOf       float64           `json:"multipleOf"`
}

// UnmarshalJSON reads what it can, since a schema may also be a boolean or, for items, a list.
func (s *shape) UnmarshalJSON(data []byte) error {
	type plain shape
	_ = wire.Unmarshal(data, (*plain)(s))
	return nil
}

type exampleMaker struct {
	useHints    bool
	definitions map[string]*shape
	steps       int // left, since a schema may refer to itself
}

func (m *exampleMaker) define(prefix string, definitions map[string]*shape) {
	for name, s := range definitions {
		m.definitions[prefix+name] = s
	}
}

// flatten returns every shape that applies to one value, taking the first of any alternatives.
func (m *exampleMaker) flatten(shapes []*shape) (flat []*shape) {
	for _, s := range shapes {
		if s != nil && m.steps > 0 {
			m.steps--
			more := slices.Concat(s.AllOf, s.AnyOf[:min(len(s.AnyOf), 1)], s.OneOf[:min(len(s.OneOf), 1)], []*shape{m.definitions[s.Ref]})
			flat = append(append(flat, s), m.flatten(more)...)
		}
	}
	return flat
}

// value makes one for all the shapes, of the usual type unless they name another.
func (m *exampleMaker) value(shapes []*shape, usualType string) any {
	shapes = m.flatten(shapes)
	if given := m.given(shapes); given != nil {
		return given
	}
	switch cmp.Or(typeOf(shapes), usualType) {
	case "object":
		return m.object(shapes)
	case "array":
		return m.array(shapes)
	case "integer", "number":
		return exampleNumber(shapes)
	case "boolean":
		return true
	case "null":
		return nil
	}
	return exampleString(shapes)
}

// given returns a value that the shapes themselves name, if they do.
func (m *exampleMaker) given(shapes []*shape) json.RawMessage {
	var named []json.RawMessage
	for _, s := range shapes {
		named = append(named, s.Const)
		if m.useHints {
			named = append(append(named, s.Examples...), s.Default)
		}
		named = append(named, s.Enum[:min(len(s.Enum), 100)]...)
	}
	for _, value := range named[:min(len(named), 200)] {
		same := func(other json.RawMessage) bool { return string(other) == string(value) }
		if value != nil && len(value) <= maxExampleHint && !slices.ContainsFunc(shapes, func(s *shape) bool { return s.Enum != nil && !slices.ContainsFunc(s.Enum, same) }) {
			return value
		}
	}
	return nil
}

func typeOf(shapes []*shape) (implied string) {
	for _, s := range shapes {
		named := s.Type
		if choices, _ := named.([]any); len(choices) > 0 {
			named = choices[0]
		}
		switch name, _ := named.(string); {
		case name != "":
			return name
		case s.Properties != nil || s.Required != nil:
			implied = "object"
		case s.Minimum != nil || s.Maximum != nil:
			implied = "number"
		}
	}
	return implied
}

func (m *exampleMaker) object(shapes []*shape) map[string]any {
	object := map[string]any{}
	for _, s := range shapes {
		for _, name := range s.Required {
			if _, made := object[name]; made || m.steps <= 0 {
				continue
			}
			m.steps--
			var fields []*shape
			for _, other := range shapes {
				fields = append(fields, other.Properties[name])
			}
			object[name] = m.value(fields, "string")
		}
	}
	return object
}

func (m *exampleMaker) array(shapes []*shape) (array []any) {
	length := 1
	var items []*shape
	for _, s := range shapes {
		length, items = max(length, s.MinItems), append(items, s.Items)
	}
	for ; len(array) < length && m.steps > 0; m.steps-- {
		array = append(array, m.value(items, "string"))
	}
	return array
}

func exampleNumber(shapes []*shape) float64 {
	low, high, step := math.Inf(-1), math.Inf(1), 0.0
	bound := func(limit *float64, margin, none float64) float64 {
		if limit == nil {
			return none
		}
		return *limit + margin
	}
	for _, s := range shapes {
		low = max(low, bound(s.Minimum, 0, low), bound(s.ExclusiveMinimum, 1, low))
		high = min(high, bound(s.Maximum, 0, high), bound(s.ExclusiveMaximum, -1, high))
		step = max(step, s.MultipleOf)
	}
	n := min(max(1, low), high)
	if multiple := math.Ceil(n/step) * step; !math.IsNaN(multiple) && !math.IsInf(multiple, 0) {
		return multiple
	}
	return n
}

var formatExamples = map[string]string{
	"date": "2030-01-31", "time": "09:00:00Z", "date-time": "2030-01-31T09:00:00Z", "duration": "PT30M",
	"email": "ada@example.com", "uri": "https://example.com/", "uuid": "00000000-0000-4000-8000-000000000000",
}

func exampleString(shapes []*shape) string {
	text, shortest, longest := "hello", 0, 1000
	for _, s := range shapes {
		text, shortest = cmp.Or(formatExamples[s.Format], text), max(shortest, s.MinLength)
		if s.MaxLength != nil {
			longest = min(longest, max(*s.MaxLength, 0))
		}
	}
	length := min(max(len(text), shortest), longest)
	return (text + strings.Repeat("o", length))[:length]
}
