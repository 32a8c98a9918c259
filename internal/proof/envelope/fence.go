package envelope

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/parley-relay/parley/internal/format/wire"
)

const (
	marker = "identyclaw" // in every envelope, fenced or not
	fence  = "```"
	opener = fence + marker
)

// Text returns the envelope for a chat message, a text part or a webhook. A reader stops at
// the next three backticks wherever they are, so none is left in the JSON.
func (e Envelope) Text() string {
	document := strings.ReplaceAll(string(wire.MustMarshal(e)), "`", `\u0060`)
	return fmt.Sprintf("A signed message from %s. Verify it before you act on it.\n\n%s\n%s\n%s\n", e.From.TokenID, opener, document, fence)
}

// unfence returns what is in a text's fence or, if it has none, the whole text.
func unfence(text []byte) ([]byte, error) {
	_, rest, fenced := bytes.Cut(text, []byte(opener))
	if !fenced || json.Valid(text) { // within a JSON string, a fence is only data
		return text, nil
	}
	document, _, closed := bytes.Cut(rest, []byte(fence))
	switch {
	case bytes.Contains(rest, []byte(opener)):
		return nil, errors.New("the message has two identyclaw fences, so two readers could act on different tasks")
	case !closed:
		return nil, errors.New("the identyclaw fence is never closed")
	}
	return document, nil
}

// textFields are the members in which an input may hold an envelope as text.
var textFields = [...]string{"text", "message"}

// Carried returns the envelope in a call's compact input, or nil if it has none. The input is
// the envelope, or its text, or an object with that text in a member, which is then named.
// An input that never mentions IdentyClaw costs one scan.
func Carried(input json.RawMessage) (m *Message, field string) {
	if !bytes.Contains(input, []byte(marker)) {
		return nil, ""
	}
	if input.Kind() != '{' {
		return inString(input), ""
	}
	if claimsSchema(input) {
		return read(input, nil), ""
	}
	for _, name := range textFields {
		if found := inString(wire.Member(input, name)); found != nil && m != nil {
			return read(nil, errors.New("the input has two envelopes")), name
		} else if found != nil {
			m, field = found, name
		}
	}
	return m, field
}

func claimsSchema(document []byte) bool {
	return bytes.HasPrefix(wire.Member(document, "schema"), []byte(`"`+marker+".collaboration."))
}

func inString(value json.RawMessage) *Message {
	var text string
	if wire.Unmarshal(value, &text) != nil {
		return nil
	}
	// Repeated keys are let through here, so that the gate can refuse them.
	if strings.Contains(text, opener) || claimsSchema([]byte(text)) {
		return FromText([]byte(text))
	}
	return nil
}
