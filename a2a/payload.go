package a2a

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/message"
	"github.com/parley-relay/parley/internal/format/wire"
)

// Output returns the task's result as one JSON value.
func (t *Task) Output() json.RawMessage { return message.Value(t.answer()) }

// Reason returns what the agent said with its latest state: why it failed, or what it asks.
func (t *Task) Reason() string { return message.Text(api.OrZero(t.Message.Content())) }

// answer returns all that the task has to say as one message.
func (t *Task) answer() api.Message {
	answer := api.OrZero(t.Message.Content())
	for _, artifact := range t.Artifacts {
		if len(artifact.Parts) > 0 {
			artifact.Parts = joinChunks(artifact.Parts)
			answer.Artifacts = append(answer.Artifacts, artifact)
		}
	}
	return answer
}

// joinChunks makes one part of each run of plain text in an artifact that came token by token.
func joinChunks(parts []Part) (joined []Part) {
	const many = 64
	if len(parts) <= many {
		return parts
	}
	var run strings.Builder
	for _, part := range parts {
		if part.File != nil || len(part.Data)+len(part.Metadata)+len(part.MediaType) > 0 {
			joined = append(joined, part)
			run.Reset()
			continue
		}
		if run.Len() == 0 {
			joined = append(joined, Part{})
		}
		run.WriteString(part.Text)
		joined[len(joined)-1].Text = run.String()
	}
	return joined
}

// ArtifactsOf joins the chunks among a call's events.
func ArtifactsOf(events []api.Event) []Artifact {
	var task Task
	for _, event := range events {
		if event.Artifact != nil {
			task.Add(*event.Artifact)
		}
	}
	return task.Artifacts
}

// TextAsOutput returns text as the JSON that it holds, in a code fence or not, and any other text as {"text": …}.
func TextAsOutput(text string) json.RawMessage { return message.Value(message.OfText(text)) }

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
