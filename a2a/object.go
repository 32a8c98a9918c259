package a2a

import (
	"encoding/json"
	"strings"
	"unicode"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
)

// fields is a JSON object that is being written.
type fields = map[string]any

// fieldsOf returns the fields of an object. Any other value gives nil.
func fieldsOf(value json.RawMessage) (raw map[string]json.RawMessage, err error) {
	if len(value) > 0 && value[0] == '{' {
		err = wire.UnmarshalLooselyWithin(value, &raw, api.MaxItems)
	}
	return raw, err
}

// object is a JSON object that is read leniently: a key may be in snake_case, and a
// value of the wrong type counts as missing.
type object map[string]any

func (o object) get(key string) any {
	if value, ok := o[key]; ok {
		return value
	}
	var snake strings.Builder
	for _, r := range key {
		if unicode.IsUpper(r) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(r))
	}
	return o[snake.String()]
}

func (o object) text(key string) string {
	text, _ := o.get(key).(string)
	return strings.TrimSpace(text)
}

func (o object) object(key string) object {
	inner, _ := o.get(key).(map[string]any)
	return inner
}

func (o object) texts(key string) []string { return elements[string](o.get(key)) }

func (o object) objects(key string) (objects []object) {
	for _, element := range elements[map[string]any](o.get(key)) {
		objects = append(objects, element)
	}
	return objects
}

func elements[T any](value any) (matching []T) {
	array, _ := value.([]any)
	for _, element := range array {
		if typed, ok := element.(T); ok {
			matching = append(matching, typed)
		}
	}
	return matching
}
