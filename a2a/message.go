package a2a

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
)

// Message is one turn of a conversation, in no dialect.
type Message struct {
	ID        string
	ContextID string
	TaskID    string
	FromAgent bool
	Parts     []Part
	Metadata  json.RawMessage
}

// Part is a piece of a message or an artifact. It is the same in every door of the relay.
type Part = api.Part

// File is the content of a [Part] that is neither text nor data.
type File = api.File

// Artifact is one product of a task.
type Artifact = api.Artifact

// Content returns what the message says, without where it belongs. Nil gives nil.
func (m *Message) Content() *api.Message {
	if m == nil {
		return nil
	}
	return &api.Message{ID: m.ID, Parts: m.Parts, Metadata: m.Metadata}
}

// wireMessage and wirePart hold the fields of every dialect, so that one is read by its
// shape, whatever the peer claimed.
type wireMessage struct {
	Kind      string          `json:"kind,omitempty"`
	MessageID string          `json:"messageId"`
	ContextID string          `json:"contextId,omitempty"`
	TaskID    string          `json:"taskId,omitempty"`
	Role      string          `json:"role"`
	Parts     []wirePart      `json:"parts"`
	Metadata  json.RawMessage `json:"metadata,omitzero"`
}

type wirePart struct {
	Kind      string          `json:"kind,omitempty"`
	Text      *string         `json:"text,omitzero"`
	Data      json.RawMessage `json:"data,omitzero"`
	File      *wireFile       `json:"file,omitzero"` // before 1.0
	Raw       string          `json:"raw,omitempty"`
	URL       string          `json:"url,omitempty"`
	Filename  string          `json:"filename,omitempty"`
	MediaType string          `json:"mediaType,omitempty"`
	Metadata  json.RawMessage `json:"metadata,omitzero"`
}

type wireFile struct {
	Name     string `json:"name,omitempty"`
	MimeType string `json:"mimeType,omitempty"`
	URI      string `json:"uri,omitempty"`
	Bytes    string `json:"bytes,omitempty"`

	// A worker's artifact may name these as the relay does.
	MediaType string `json:"mediaType,omitempty"`
	URL       string `json:"url,omitempty"`
}

func (m wireMessage) decode() Message {
	return Message{
		ID: m.MessageID, ContextID: m.ContextID, TaskID: m.TaskID, Metadata: m.Metadata,
		FromAgent: strings.HasSuffix(strings.ToLower(m.Role), "agent"),
		Parts:     decodeParts(m.Parts),
	}
}

func decodeParts(encoded []wirePart) []Part {
	parts := make([]Part, len(encoded))
	for i, p := range encoded {
		parts[i].Metadata = p.Metadata
		switch {
		case p.File != nil:
			parts[i].File = &File{Name: p.File.Name, MediaType: cmp.Or(p.File.MimeType, p.File.MediaType), URL: cmp.Or(p.File.URI, p.File.URL), Bytes: p.File.Bytes}
		case cmp.Or(p.Raw, p.URL) != "":
			parts[i].File = &File{Name: p.Filename, MediaType: p.MediaType, URL: p.URL, Bytes: p.Raw}
		case p.Text != nil && wire.IsNull(p.Data):
			parts[i].Text, parts[i].MediaType = *p.Text, p.MediaType
		default:
			parts[i].Data, parts[i].MediaType = p.Data, p.MediaType
		}
	}
	return parts
}

func (m Message) encode(d Dialect) wireMessage {
	encoded := wireMessage{
		MessageID: m.ID, ContextID: m.ContextID, TaskID: m.TaskID, Metadata: m.Metadata,
		Role: "user", Parts: encodeParts(m.Parts, d),
	}
	if m.FromAgent {
		encoded.Role = "agent"
	}
	if d == V10 {
		encoded.Role = "ROLE_" + strings.ToUpper(encoded.Role)
	}
	if d.tagged() {
		encoded.Kind = "message"
	}
	return encoded
}

func encodeParts(parts []Part, d Dialect) []wirePart {
	encoded := make([]wirePart, len(parts))
	for i, p := range parts {
		encoded[i] = encodePart(p, d)
		encoded[i].Metadata = p.Metadata
		if !d.tagged() {
			encoded[i].Kind, encoded[i].MediaType = "", cmp.Or(encoded[i].MediaType, p.MediaType)
		}
	}
	return encoded
}

func encodePart(p Part, d Dialect) wirePart {
	switch f := p.File; {
	case f != nil && d.tagged():
		return wirePart{Kind: "file", File: &wireFile{Name: f.Name, MimeType: f.MediaType, URI: f.URL, Bytes: f.Bytes}}
	case f != nil:
		return wirePart{Filename: f.Name, MediaType: f.MediaType, URL: f.URL, Raw: f.Bytes}
	case len(p.Data) == 0:
		return wirePart{Kind: "text", Text: &p.Text}
	case wire.IsNull(p.Data) || (d.tagged() && p.Data[0] != '{'):
		// Before 1.0 a data part holds only an object, and 1.0 servers refuse null.
		return wirePart{Kind: "text", Text: new(string(p.Data))}
	}
	return wirePart{Kind: "data", Data: p.Data}
}
