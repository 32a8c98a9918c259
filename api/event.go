package api

import (
	"encoding/json"
	"time"
)

// Limits of what one call may store besides its input and output.
const (
	MaxEvents     = 100_000
	MaxEventBytes = 3 * MaxPayload
	MaxTurns      = 100  // replies
	MaxCheckpoint = 2048 // bytes
)

// EventKind says what happened to a call.
type EventKind string

// Every kind but EventStatus is stored. A status is read from the call itself.
const (
	EventProgress EventKind = "progress" // the agent says how it is going
	EventArtifact EventKind = "artifact" // the agent has made something, or a chunk of it
	EventQuestion EventKind = "question" // the agent needs input
	EventReply    EventKind = "reply"    // the caller gave it
	EventStatus   EventKind = "status"
)

// Event is one thing that happened to a call between its input and its result.
type Event struct {
	Seq      int             `json:"seq,omitzero"` // from 1; of the statuses, only the final one has a number
	Kind     EventKind       `json:"kind"`
	At       time.Time       `json:"at,omitzero"`
	Message  string          `json:"message,omitempty"` // of progress
	Artifact *Artifact       `json:"artifact,omitzero"`
	Value    json.RawMessage `json:"value,omitzero"`    // of a question or a reply
	Original *Message        `json:"original,omitzero"` // as an A2A peer put it

	Status     Status          `json:"status,omitempty"`
	WaitingFor WaitingFor      `json:"waiting_for,omitempty"`
	ErrorCode  Code            `json:"error_code,omitempty"`
	Error      string          `json:"error,omitempty"`
	Output     json.RawMessage `json:"output,omitzero"`
}

// Message is a call's input, a reply, a question or a result. The JSON value that schemas
// judge, and that REST shows as an input or an output, is derived from it.
type Message struct {
	ID        string          `json:"id,omitempty"`
	Parts     []Part          `json:"parts,omitempty"`
	Artifacts []Artifact      `json:"artifacts,omitempty"` // of a result, whose Parts are then its closing words
	Metadata  json.RawMessage `json:"metadata,omitzero"`
	Literal   bool            `json:"literal,omitzero"` // its text stays text, even if that reads as JSON
}

// Part is a piece of a message or an artifact: Data, a File, or else Text.
type Part struct {
	Text      string          `json:"text,omitempty"`
	Data      json.RawMessage `json:"data,omitzero"`
	File      *File           `json:"file,omitzero"`
	MediaType string          `json:"media_type,omitempty"` // of text or data
	Metadata  json.RawMessage `json:"metadata,omitzero"`
}

// File is a file given inline or by URL. Parley never fetches one.
type File struct {
	Name      string `json:"name,omitempty"`
	MediaType string `json:"media_type,omitempty"`
	URL       string `json:"url,omitempty"`
	Bytes     string `json:"bytes,omitempty"` // base64
}

// Artifact is one product of a call, or with Append, more of one. Without Append it
// replaces any earlier artifact with its id.
type Artifact struct {
	ID          string          `json:"artifact_id,omitempty"`
	Name        string          `json:"name,omitempty"`
	Description string          `json:"description,omitempty"`
	Parts       []Part          `json:"parts"`
	Metadata    json.RawMessage `json:"metadata,omitzero"`
	Append      bool            `json:"append,omitzero"`
	LastChunk   bool            `json:"last_chunk,omitzero"`
}

// Progress is a worker's report on a claimed call. It also renews the lease.
type Progress struct {
	Message string `json:"message,omitempty"`
	// Artifact is an [Artifact]. A string stands for one with a text part, and any
	// other value for one with a data part.
	Artifact json.RawMessage `json:"artifact,omitzero"`
	Events   []Event         `json:"events,omitempty"` // progress and artifacts that an A2A server sent
	// Checkpoint is the worker's note to whoever is given the call next. The caller never sees it.
	Checkpoint string `json:"checkpoint,omitempty"`
	// After, if set, is how many events the worker knows the call to have. If it has
	// more, this report is a repeat, and its events are not stored again.
	After   *int   `json:"after,omitzero"`
	LeaseID string `json:"lease_id,omitempty"`
}

// Reply answers a call's question.
type Reply struct {
	Input json.RawMessage `json:"input"`
	Turn  int             `json:"turn,omitzero"` // if set, the reply is refused unless this is the call's [Invocation.Turn]

	IdempotencyKey string   `json:"-"` // travels as a header
	Message        *Message `json:"-"` // stands in for Input
}

// Turn numbers the call's current question or delivery. It begins at 1, and each reply adds one.
func (inv Invocation) Turn() int { return len(inv.Turns) + 1 }

// Turn is a question that has been answered.
type Turn struct {
	Question json.RawMessage `json:"question"`
	Reply    json.RawMessage `json:"reply"`
}

// Ending is a result or a question as an A2A server gave it.
type Ending struct {
	State     string   `json:"state,omitempty"`
	Message   *Message `json:"message,omitzero"`    // stands in for the result's Output
	Direct    bool     `json:"direct,omitzero"`     // the server answered with the message, and made no task
	ErrorCode int      `json:"error_code,omitzero"` // JSON-RPC, if it refused the call
	Events    []Event  `json:"events,omitempty"`    // not yet reported
}

// Resumption names the last event that a client has had, as Last-Event-ID does.
type Resumption struct {
	After int `query:"after"`
}

// MaxParts bounds the parts in all the events of one call.
const MaxParts = 2 * MaxEvents

// Parts returns how many parts the event holds.
func (e Event) Parts() int { return len(OrZero(e.Artifact).Parts) + len(OrZero(e.Original).Parts) }
