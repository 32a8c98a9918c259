package console

import (
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"encoding/json/jsontext"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
)

const maxFields = 30

// field is one property of an input schema, as a control of a form.
type field struct {
	Name, Help string
	Kind       string // text, number, choice or json
	Required   bool
	Choices    []string // as JSON
}

// fieldsOf returns nothing for a schema that is better met by writing JSON.
func fieldsOf(schema json.RawMessage) (fields []field) {
	var whole struct {
		Properties json.RawMessage `json:"properties"`
		Required   []string        `json:"required"`
	}
	if wire.Unmarshal(schema, &whole) != nil {
		return nil
	}
	properties := members(whole.Properties)
	if len(properties) > maxFields {
		return nil
	}
	for _, m := range properties {
		var property struct {
			Type        any               `json:"type"`
			Description string            `json:"description"`
			Enum        []json.RawMessage `json:"enum"`
		}
		_ = wire.Unmarshal(m.Value, &property) // a schema may be just true, and then takes any JSON
		f := field{Name: m.Name, Help: property.Description, Kind: "json", Required: slices.Contains(whole.Required, m.Name)}
		switch {
		case len(property.Enum) > 0:
			f.Kind = "choice"
			for _, choice := range property.Enum {
				f.Choices = append(f.Choices, string(choice))
			}
		case property.Type == "boolean":
			f.Kind, f.Choices = "choice", []string{"true", "false"}
		case property.Type == "string":
			f.Kind = "text"
		case property.Type == "integer" || property.Type == "number":
			f.Kind = "number"
		}
		fields = append(fields, f)
	}
	return fields
}

// inputFrom builds an input from the form's "field.NAME" values, leaving out the empty ones.
func inputFrom(form url.Values, fields []field) (json.RawMessage, error) {
	var given []member
	for _, f := range fields {
		text := strings.ReplaceAll(form.Get("field."+f.Name), "\r\n", "\n")
		if text == "" {
			continue
		}
		value, err := wire.MustMarshal(text), error(nil)
		if f.Kind != "text" {
			value, err = parseJSON(f.Name, text)
		}
		if err != nil {
			return nil, err
		}
		given = append(given, member{f.Name, value})
	}
	return object(given...), nil
}

// parseJSON returns nil for a field that was left empty.
func parseJSON(label, text string) (json.RawMessage, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	value, err := wire.Compact([]byte(text))
	if err != nil {
		return nil, api.Errorf(api.InvalidRequest, "%s cannot be used: %v", label, err)
	}
	return value, nil
}

func isNumber(text string) bool {
	return jsontext.Value(text).Kind() == '0' && jsontext.Value(text).IsValid()
}

// parseCount returns 0 for a field that was left empty.
func parseCount(label, text string) (int, error) {
	n, err := strconv.Atoi(text)
	if text != "" && (err != nil || n < 1) {
		return 0, api.Errorf(api.InvalidRequest, "%s must be a whole number, at least 1", label).WithHint("leave it empty for no limit")
	}
	return n, nil
}
