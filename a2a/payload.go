package a2a

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/wire"
)

// Output returns the task's result as one JSON value. It comes from the artifacts, or
// with none from the message, since agents often say the same in both.
//
// It is the value of the data part, or an array of several. With none it is the text,
// as JSON if it parses, and otherwise {"text": …, "files": […]}.
func (t *Task) Output() json.RawMessage {
	var groups [][]Part
	for _, artifact := range t.Artifacts {
		if len(artifact.Parts) > 0 {
			groups = append(groups, artifact.Parts)
		}
	}
	if len(groups) == 0 {
		groups = t.messageParts()
	}
	return valueOf(groups)
}

// Question returns what the agent said with its latest state, as [Task.Output] would.
func (t *Task) Question() json.RawMessage { return valueOf(t.messageParts()) }

func valueOf(groups [][]Part) json.RawMessage {
	data, text, files := sortParts(groups)
	if len(data) > 0 {
		return joined(data)
	}
	return TextAsOutput(text, files...)
}

// joined returns one value as it is, and several as an array.
func joined(data []json.RawMessage) json.RawMessage {
	if len(data) == 1 {
		return data[0]
	}
	return wire.MustMarshal(data)
}

// Reason returns what the agent said with its latest state: why it failed, or what it asks.
func (t *Task) Reason() string {
	data, text, _ := sortParts(t.messageParts())
	if text == "" && len(data) > 0 {
		return string(data[0])
	}
	return text
}

func (t *Task) messageParts() [][]Part { return apart(api.OrZero(t.Message).Parts) }

// apart puts each part in a group of its own.
func apart(parts []Part) [][]Part { return slices.Collect(slices.Chunk(parts, 1)) }

// Input returns a caller's parts as one JSON value: that of the data part, or an array of
// several. With none it is the text itself if that is JSON that fits, and otherwise
// {"text": …, "files": […]}.
func Input(parts []Part, fits func(json.RawMessage) bool) json.RawMessage {
	data, text, files := sortParts(apart(parts))
	if len(data) > 0 {
		return joined(data)
	}
	if value, err := wire.Compact([]byte(text)); err == nil && len(files) == 0 && fits(value) {
		return value
	}
	return wrapText(text, files)
}

// PartOf undoes the wrapping of text: {"text": …} gives a text part, and any other value a data part.
func PartOf(value json.RawMessage) Part {
	var wrapped map[string]*string
	if bytes.HasPrefix(value, []byte(`{"text":"`)) && wire.UnmarshalWithin(value, &wrapped, api.MaxItems) == nil && len(wrapped) == 1 {
		return Part{Text: *wrapped["text"]}
	}
	var text string
	if bytes.HasPrefix(value, []byte(`"`)) && wire.Unmarshal(value, &text) == nil {
		return Part{Text: text}
	}
	return Part{Data: value}
}

// OnlyData reports whether parts say nothing that their JSON value does not.
func OnlyData(parts []Part) bool {
	return len(parts) == 1 && len(parts[0].Data) > 0 && len(parts[0].Metadata) == 0
}

// sortParts joins the text within a group as it stands, since streamed chunks break
// anywhere, and puts groups on lines of their own.
func sortParts(groups [][]Part) (data []json.RawMessage, text string, files []File) {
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

// TextAsOutput returns text as the JSON that it holds, in a code fence or not, and
// any other text as {"text": …}, with the files beside it.
func TextAsOutput(text string, files ...File) json.RawMessage {
	if !utf8.ValidString(text) { // encoding would replace some of it; as it is, no relay takes it for an output
		return json.RawMessage(text)
	}
	bare := strings.TrimSpace(text)
	if fence := openingFence.FindString(bare); fence != "" {
		bare = strings.TrimSuffix(bare[len(fence):], "```")
	}
	if value, err := wire.Compact([]byte(bare)); err == nil && len(files) == 0 {
		return value
	}
	return wrapText(text, files)
}

func wrapText(text string, files []File) json.RawMessage {
	return wire.MustMarshal(struct {
		Text  string `json:"text"`
		Files []File `json:"files,omitempty"`
	}{text, files})
}
