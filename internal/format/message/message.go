// Package message owns the one rule by which a message gives its JSON value: what schemas,
// constraints and approvals judge, and what REST shows as a call's input or output.
package message

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
)

// Value returns a message as compact JSON. It reads the artifacts or, with none, the parts,
// since agents often say the same in both.
//
// The value is that of the data part, or an array of several. With none it is the JSON that
// the text holds, in a code fence or not, and otherwise {"text": …, "files": […]}.
func Value(m api.Message) json.RawMessage {
	data, text, files := sortParts(m)
	switch {
	case len(data) == 1:
		return wire.MustMarshal(data[0])
	case len(data) > 1:
		return wire.MustMarshal(data)
	case !utf8.ValidString(text): // encoding would replace some of it; as it is, no relay takes it for a value
		return json.RawMessage(text)
	}
	if !m.Literal && len(files) == 0 {
		if value, err := wire.Compact([]byte(unfenced(text))); err == nil {
			return value
		}
	}
	return wire.MustMarshal(struct {
		Text  string     `json:"text"`
		Files []api.File `json:"files,omitempty"`
	}{text, files})
}

// OfText returns a message of one text part.
func OfText(text string) api.Message { return api.Message{Parts: []api.Part{{Text: text}}} }

// Text returns what a message says in words or, failing that, its first data part.
func Text(m api.Message) string {
	data, text, _ := sortParts(m)
	if text == "" && len(data) > 0 {
		return string(data[0])
	}
	return text
}

// AsInput marks a caller's text as literal, unless it is bare JSON that fits what is wanted.
func AsInput(m api.Message, fits func(json.RawMessage) bool) *api.Message {
	if data, text, files := sortParts(m); len(data)+len(files) == 0 {
		value, err := wire.Compact([]byte(text))
		m.Literal = (err == nil && !fits(value)) || unfenced(text) != strings.Trim(text, " \t\r\n")
	}
	return &m
}

// IsPlain reports whether a message says nothing that its value does not, apart from ids.
func IsPlain(m api.Message) bool {
	parts := m.Parts
	if len(m.Artifacts) == 1 && len(parts) == 0 {
		a := m.Artifacts[0]
		return a.Name == "" && a.Description == "" && IsPlain(api.Message{Parts: a.Parts, Metadata: a.Metadata})
	}
	return len(m.Artifacts)+len(m.Metadata) == 0 && len(parts) == 1 && len(parts[0].Data) > 0 && len(parts[0].Metadata) == 0
}

// sortParts joins the text within an artifact as it stands, since streamed chunks break
// anywhere. Artifacts, or else parts, go on lines of their own.
func sortParts(m api.Message) (data []json.RawMessage, text string, files []api.File) {
	var groups [][]api.Part
	for _, artifact := range m.Artifacts {
		if len(artifact.Parts) > 0 {
			groups = append(groups, artifact.Parts)
		}
	}
	if groups == nil {
		groups = slices.Collect(slices.Chunk(m.Parts, 1))
	}
	var lines []string
	for _, parts := range groups {
		var line strings.Builder
		for _, part := range parts {
			switch {
			case part.File != nil:
				files = append(files, *part.File)
			case len(part.Data) > 0:
				data = append(data, part.Data)
			default:
				line.WriteString(part.Text)
			}
		}
		if line.Len() > 0 {
			lines = append(lines, line.String())
		}
	}
	return data, strings.Join(lines, "\n"), files
}

var openingFence = regexp.MustCompile("^```[A-Za-z]*")

func unfenced(text string) string {
	text = strings.TrimSpace(text)
	if fence := openingFence.FindString(text); fence != "" {
		return strings.TrimSuffix(text[len(fence):], "```")
	}
	return text
}
