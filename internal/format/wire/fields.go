package wire

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/suggest"
)

// otherNames maps what a setting is called in one request to what it is called in another.
var otherNames = map[string]string{
	"require_approval":  "consent.required",
	"approval_required": "consent.required",
	"consent":           "require_approval",
	"expiry":            "expires_at",
	"until":             "expires_at",
	"ttl":               "expires_at",
}

// NearestField returns the path of the field of the struct t that a name was probably meant for, or "".
func NearestField(t reflect.Type, name string) string {
	paths := fieldPaths(t)
	return paths[suggest.Nearest(name, slices.Sorted(maps.Keys(paths)))]
}

// advise says what to write in place of a name that is not a field of the struct t.
func advise(t reflect.Type, name string) string {
	names := fieldNames(t)
	if t == reflect.TypeFor[api.KeyRequest]() && strings.Contains(strings.ToLower(name), "agent") && suggest.Misspelt(name, names) == "" {
		return "for an agent key, which acts as one agent, POST /v1/agents/{id}/keys, with the agent in the path"
	}
	if meant := NearestField(t, name); meant != "" {
		return "did you mean " + meant + "?"
	}
	if len(names) == 0 {
		return "this request has none"
	}
	return "the fields are " + strings.Join(names, ", ")
}

// fieldPaths maps each name by which a user may know a field of t, or a field of one of its objects, to that field's path.
func fieldPaths(t reflect.Type) map[string]string {
	paths := map[string]string{}
	for _, field := range reflect.VisibleFields(t) {
		name := jsonName(field)
		if name == "" {
			continue
		}
		paths[name] = name
		for _, inner := range fieldNames(field.Type) {
			if paths[inner] == "" {
				paths[inner] = name + "." + inner
			}
		}
	}
	known := slices.Collect(maps.Values(paths))
	for name, path := range otherNames {
		if paths[name] == "" && slices.Contains(known, path) {
			paths[name] = path
		}
	}
	return paths
}

// fieldNames returns nothing unless t is a struct, or points to one.
func fieldNames(t reflect.Type) (names []string) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	for _, field := range reflect.VisibleFields(t) {
		if name := jsonName(field); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	if name == "-" {
		return ""
	}
	return name
}
