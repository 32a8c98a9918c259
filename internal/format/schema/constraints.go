package schema

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

// Constraints is a grant's schema for the input of one capability. It binds more tightly
// than JSON Schema does: a keyword for one type refuses values of other types, a field has
// no twin in another letter case, and formats are checked.
type Constraints struct {
	Text        json.RawMessage
	InputSchema json.RawMessage // the capability's
}

// Doubt reports the first way in which the constraints restrict less than they seem to.
func (c Constraints) Doubt() error {
	found := c.compiled()
	return cmp.Or(found.err, found.doubt)
}

// Check reports where an input is outside the constraints. Those that are in doubt bind
// as far as they are understood, which may be not at all.
func (c Constraints) Check(input json.RawMessage) error {
	found := c.compiled()
	if found.root == nil {
		return nil
	}
	if found.fieldBesideText != "" && isFreeText(value(input)) {
		return fmt.Errorf("free text cannot be held to the limit on %.80q; send an object with that field", found.fieldBesideText)
	}
	return judge(found.root, input, true)
}

func (c Constraints) compiled() *compiled {
	return cached(c.InputSchema, c.Text, func() *compiled {
		found := compile(slices.Clone(c.Text), true)
		input := compiledSchema(c.InputSchema)
		if found.root == nil {
			return found
		}
		names := namedFields(found.root)
		takesText := slices.Contains(names, "text")
		if input.root != nil {
			found.doubt = cmp.Or(found.doubt, fit(found.root, input.root))
			takesText = takesText || slices.Contains(namedFields(input.root), "text")
		}
		if len(names) > 0 && !takesText && found.doubt == nil {
			found.fieldBesideText = names[0]
		}
		return found
	})
}

// isFreeText reports whether an input is only the object that a message's text is wrapped in.
// An A2A agent gets the bare text, which can ask for anything.
func isFreeText(input value) bool {
	if input.kind() != objectKind {
		return false
	}
	found := false
	for name, member := range input.members() {
		switch string(name) {
		case `"text"`:
			found = member.kind() == stringKind
		case `"files"`:
		default:
			return false
		}
	}
	return found
}
