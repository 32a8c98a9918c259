package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"encoding/json/jsontext"

	"github.com/parley-relay/parley/internal/format/wire"
)

const (
	maxShown = 64 << 10 // bytes of a payload on a page; the rest is a download
	maxFacts = 20
)

// member is one name and value of a JSON object.
type member struct {
	Name  string
	Value json.RawMessage
}

// members returns an object's members in their order, or nothing for any other value.
func members(raw json.RawMessage) (found []member) {
	dec := jsontext.NewDecoder(bytes.NewReader(raw))
	if open, err := dec.ReadToken(); err != nil || open.Kind() != '{' {
		return nil
	}
	for dec.PeekKind() == '"' {
		token, err := dec.ReadToken()
		if err != nil {
			return nil
		}
		name := token.String()
		value, err := dec.ReadValue()
		if err != nil {
			return nil
		}
		found = append(found, member{name, bytes.Clone(value)})
	}
	return found
}

// object is the inverse of members.
func object(members ...member) json.RawMessage {
	parts := make([]string, len(members))
	for i, m := range members {
		parts[i] = string(wire.MustMarshal(m.Name)) + ":" + string(m.Value)
	}
	return json.RawMessage("{" + strings.Join(parts, ",") + "}")
}

// plain returns a string's text, and any other value's JSON.
func plain(raw json.RawMessage) string {
	var text string
	if !bytes.HasPrefix(raw, []byte(`"`)) || wire.Unmarshal(raw, &text) != nil {
		return string(raw)
	}
	return text
}

// Someone who approves an input must see all of it, so characters that hide or reorder
// text are spelled out. Joiners stay, since some scripts and emoji need them.
var invisible = regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\x{200b}\x{2028}-\x{202e}\x{2060}-\x{2069}\x{feff}\x{e0000}-\x{e007f}]`)

func visible(text string) string {
	return invisible.ReplaceAllStringFunc(text, func(char string) string { return fmt.Sprintf("⟨%U⟩", []rune(char)[0]) })
}

// shownPayload is an input or an output, laid out for reading.
type shownPayload struct {
	Facts [][2]string // the names and values of a small object
	Text  string      // of a string
	JSON  string
	Cut   bool
}

func showPayload(raw json.RawMessage) (shown shownPayload) {
	if len(raw) > maxShown {
		return shownPayload{JSON: visible(strings.ToValidUTF8(string(raw[:maxShown]), "")), Cut: true}
	}
	if bytes.HasPrefix(raw, []byte(`"`)) {
		shown.Text = visible(plain(raw))
	}
	shown.JSON = visible(indent(raw))
	if all := members(raw); len(all) <= maxFacts {
		for _, m := range all {
			shown.Facts = append(shown.Facts, [2]string{visible(m.Name), visible(plain(m.Value))})
		}
	}
	return shown
}

// indent keeps every digit of a number. It leaves alone what it would swell out of proportion.
func indent(raw json.RawMessage) string {
	value := jsontext.Value(bytes.Clone(raw))
	if value.Indent(jsontext.WithIndent("  ")) != nil || len(value) > 4*len(raw)+4096 {
		return string(raw)
	}
	return string(value)
}
