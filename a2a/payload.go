package a2a

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/parley-relay/parley/internal/wire"
)

// Request is a call of a capability, before it is put into parts.
type Request struct {
	Capability   string
	Description  string
	Input        json.RawMessage
	OutputSchema json.RawMessage // nil if there is none
}

// Parts returns the request as the interface can take it: one data part, or one prompt.
// A text-only gateway would cut a data part short, and never shows metadata to its model.
func (r Request) Parts(to Interface) []Part {
	if !to.TextOnly {
		return []Part{{Data: r.Input}}
	}
	var prompt strings.Builder
	fmt.Fprintf(&prompt, "Capability: %s\n", r.Capability)
	if r.Description != "" {
		fmt.Fprintf(&prompt, "Description: %s\n", r.Description)
	}
	fmt.Fprintf(&prompt, "\nInput (JSON):\n%s\n\nReply with JSON only, and no other text.", r.Input)
	if r.OutputSchema != nil {
		fmt.Fprintf(&prompt, " It must match this JSON Schema:\n%s", r.OutputSchema)
	}
	return []Part{{Text: prompt.String()}}
}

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
	data, text, files := sortParts(groups)
	switch {
	case len(data) == 1:
		return data[0]
	case len(data) > 1:
		return wire.MustMarshal(data)
	}
	return TextAsOutput(text, files...)
}

// Reason returns what the agent said with its latest state: why it failed, or what it asks.
func (t *Task) Reason() string {
	data, text, _ := sortParts(t.messageParts())
	if text == "" && len(data) > 0 {
		return string(data[0])
	}
	return text
}

func (t *Task) messageParts() (groups [][]Part) {
	if t.Message != nil {
		for _, part := range t.Message.Parts {
			groups = append(groups, []Part{part})
		}
	}
	return groups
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
	bare := strings.TrimSpace(text)
	if fence := openingFence.FindString(bare); fence != "" {
		bare = strings.TrimSuffix(bare[len(fence):], "```")
	}
	if value, err := wire.Compact([]byte(bare)); err == nil {
		return value
	}
	return wire.MustMarshal(struct {
		Text  string `json:"text"`
		Files []File `json:"files,omitempty"`
	}{text, files})
}
