package schema

import (
	"errors"
	"reflect"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A few lines of nested anyOf or $ref can take exponential time, and the validator
// cannot be cancelled. So every subschema counts its visits, through the one hook that
// runs before its children do: its format.
const (
	baseSteps    = 200_000
	stepsPerByte = 4
)

var errTooCostly = errors.New("the schema takes too many steps to check this value; simplify its nested anyOf, oneOf, allOf and $ref")

// metered is a compiled schema that serves one check at a time.
type metered struct {
	root      *jsonschema.Schema
	stepsLeft int
}

func meter(root *jsonschema.Schema) (*metered, error) {
	m := &metered{root: root}
	seen := map[*jsonschema.Schema]bool{}
	for pending := []*jsonschema.Schema{root}; len(pending) > 0; {
		s := pending[0]
		if pending = pending[1:]; seen[s] {
			continue
		}
		seen[s] = true
		if !strings.HasPrefix(s.Location, location) {
			return nil, outsideRef(s.Location) // a built-in metaschema, which all compilers share
		}
		if s.DynamicRef != nil || s.RecursiveRef != nil {
			return nil, errors.New("$dynamicRef and $recursiveRef are not supported; use $ref")
		}
		s.Format = m.counting(s.Format)
		fields := reflect.ValueOf(s).Elem()
		for i := range fields.NumField() {
			if fields.Type().Field(i).IsExported() {
				pending = appendSubschemas(pending, fields.Field(i))
			}
		}
	}
	return m, nil
}

func appendSubschemas(found []*jsonschema.Schema, v reflect.Value) []*jsonschema.Schema {
	switch v.Kind() {
	case reflect.Interface:
		return appendSubschemas(found, v.Elem())
	case reflect.Slice, reflect.Map:
		for _, element := range v.Seq2() {
			found = appendSubschemas(found, element)
		}
	case reflect.Pointer:
		if s, ok := v.Interface().(*jsonschema.Schema); ok && s != nil {
			return append(found, s)
		}
	}
	return found
}

func (m *metered) counting(format *jsonschema.Format) *jsonschema.Format {
	if format == nil {
		format = &jsonschema.Format{Validate: func(any) error { return nil }}
	}
	return &jsonschema.Format{Name: format.Name, Validate: func(v any) error {
		if m.stepsLeft--; m.stepsLeft < 0 {
			panic(errTooCostly)
		}
		return format.Validate(v)
	}}
}

func (m *metered) validate(value any, size int) (err error) {
	m.stepsLeft = baseSteps + stepsPerByte*size
	defer func() {
		if m.stepsLeft < 0 {
			err, _ = recover().(error)
		}
	}()
	return m.root.Validate(value)
}
