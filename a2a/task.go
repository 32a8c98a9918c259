package a2a

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
)

// Task is all that an agent has said about one call.
type Task struct {
	ID        string
	ContextID string
	State     State
	Message   *Message // goes with the state
	Artifacts []Artifact
	Metadata  json.RawMessage
	Direct    bool // the agent answered with Message alone, which counts as a completed task

	// Only the tasks that the relay serves have these.
	At      time.Time // of the state
	History []Message

	news  []api.Event
	items int // the parts that have come as news
}

// News returns the progress and the artifact chunks that have come since it was last called.
// Each comes once, though a server repeats whole tasks.
func (t *Task) News() []api.Event {
	news := t.news
	t.news = nil
	return news
}

// wireEvent is a task, a message or an update, bare or in one of 1.0's wrappers.
type wireEvent struct {
	Task           *wireEvent `json:"task"`
	Message        *wireEvent `json:"message"`
	StatusUpdate   *wireEvent `json:"statusUpdate"`
	ArtifactUpdate *wireEvent `json:"artifactUpdate"`

	wireMessage
	ID        string         `json:"id"`
	Status    *wireStatus    `json:"status"`
	Artifacts []wireArtifact `json:"artifacts"`
	Artifact  *wireArtifact  `json:"artifact"`
	Append    bool           `json:"append"`
	LastChunk bool           `json:"lastChunk"`
}

type wireStatus struct {
	State   string          `json:"state"`
	Message json.RawMessage `json:"message"` // in the hybrid, a string
}

type wireArtifact struct {
	ArtifactID  string          `json:"artifactId"`
	Name        string          `json:"name,omitempty"`
	Description string          `json:"description,omitempty"`
	Parts       []wirePart      `json:"parts"`
	Metadata    json.RawMessage `json:"metadata,omitzero"`
}

func (a wireArtifact) decode() Artifact {
	return Artifact{ID: a.ArtifactID, Name: a.Name, Description: a.Description, Parts: decodeParts(a.Parts), Metadata: a.Metadata}
}

// ReadArtifact reads a worker's artifact: one with parts, in the relay's words or in those of
// any dialect. A string stands for one with a text part, and any other value for one with a data part.
func ReadArtifact(raw json.RawMessage) (Artifact, error) {
	if parts := wire.Member(raw, "parts"); len(parts) == 0 || parts[0] != '[' {
		return Artifact{Parts: []Part{PartOf(raw)}}, nil
	}
	var encoded struct {
		wireArtifact
		Append    bool `json:"append"`
		LastChunk bool `json:"lastChunk"`
	}
	err := wire.UnmarshalAnyCase(raw, &encoded)
	if err == nil && len(encoded.Parts) == 0 {
		err = errors.New("it has no parts")
	}
	artifact := encoded.decode()
	artifact.Append, artifact.LastChunk = encoded.Append, encoded.LastChunk
	return artifact, err
}

// apply adds one reply, or one event of a stream, to the task. It reports whether that was a whole task.
func (t *Task) apply(outer *wireEvent) (whole bool, err error) {
	known := len(t.news)
	whole, err = t.merge(outer)
	for _, event := range t.news[known:] {
		t.items += event.Parts()
	}
	if err == nil && t.items > api.MaxParts {
		err = fmt.Errorf("the task has more than the limit of %d parts", api.MaxParts)
	}
	return whole, err
}

func (t *Task) merge(outer *wireEvent) (whole bool, err error) {
	e := cmp.Or(outer.Task, outer.Message, outer.StatusUpdate, outer.ArtifactUpdate, outer)
	first := t.ID == ""
	t.ID, t.ContextID = cmp.Or(t.ID, e.TaskID, e.ID), cmp.Or(t.ContextID, e.ContextID)
	switch {
	case e.Status != nil:
		if !wire.IsNull(e.Metadata) {
			t.Metadata = e.Metadata
		}
		if len(e.Artifacts) > 0 {
			t.replaceArtifacts(e.Artifacts)
		}
		return e.ID != "", t.setStatus(*e.Status)
	case e.Artifact != nil:
		chunk := e.Artifact.decode()
		chunk.Append, chunk.LastChunk = e.Append, e.LastChunk
		t.news = append(t.news, api.Event{Kind: api.EventArtifact, Artifact: new(t.Add(chunk))})
		if t.State.Asking() { // so the reply has been taken up
			t.State = Working
		}
	case e.Parts != nil:
		t.State, t.Message, t.Direct = Completed, new(e.decode()), first
	default:
		return false, errors.New("it is neither a task nor a message")
	}
	return false, nil
}

func (t *Task) setStatus(status wireStatus) (err error) {
	t.State, err = parseState(status.State)
	if err != nil {
		return err
	}
	var message wireMessage
	before := t.Message
	t.Message = nil
	switch {
	case wire.IsNull(status.Message):
		return nil
	case status.Message[0] == '"':
		message.Parts = make([]wirePart, 1)
		err = wire.Unmarshal(status.Message, &message.Parts[0].Text)
	default:
		err = wire.UnmarshalWithin(status.Message, &message, api.MaxItems)
	}
	t.Message = new(message.decode())
	if t.State.Running() && len(message.Parts) > 0 && !reflect.DeepEqual(api.OrZero(before).Parts, t.Message.Parts) {
		t.news = append(t.news, t.progress())
	}
	return err
}

func (t *Task) progress() api.Event {
	event := api.Event{Kind: api.EventProgress, Message: t.Reason()}
	if m := t.Message; len(m.Metadata) > 0 || !reflect.DeepEqual(m.Parts, []Part{{Text: event.Message}}) {
		event.Original = m.Content()
	}
	return event
}

// replaceArtifacts takes those of a whole task. What they add to the earlier ones is news.
func (t *Task) replaceArtifacts(encoded []wireArtifact) {
	earlier := make(map[string][]Part, len(t.Artifacts))
	for _, artifact := range t.Artifacts {
		earlier[artifact.ID] = artifact.Parts
	}
	t.Artifacts = make([]Artifact, len(encoded))
	for i, a := range encoded {
		artifact := a.decode()
		artifact.ID = cmp.Or(artifact.ID, artifactID(i))
		t.Artifacts[i] = artifact
		if had := earlier[artifact.ID]; len(had) > 0 && len(had) <= len(artifact.Parts) && reflect.DeepEqual(had, artifact.Parts[:len(had)]) {
			artifact.Parts, artifact.Append = artifact.Parts[len(had):], true
		}
		if len(artifact.Parts) > 0 {
			t.news = append(t.news, api.Event{Kind: api.EventArtifact, Artifact: &artifact})
		}
	}
}

func artifactID(position int) string { return "artifact-" + strconv.Itoa(position+1) }

// Add joins a chunk to the task's artifacts. It returns the chunk with an id, and with
// Append only if there was something to append to, as strict clients require.
func (t *Task) Add(chunk Artifact) Artifact {
	for i, artifact := range slices.Backward(t.Artifacts) {
		if artifact.ID != chunk.ID && (chunk.ID != "" || !chunk.Append) {
			continue
		}
		chunk.ID = artifact.ID
		if chunk.Append {
			t.Artifacts[i].Parts = append(t.Artifacts[i].Parts, chunk.Parts...)
		} else {
			t.Artifacts[i] = owning(chunk)
		}
		return chunk
	}
	chunk.ID, chunk.Append = cmp.Or(chunk.ID, artifactID(len(t.Artifacts))), false
	t.Artifacts = append(t.Artifacts, owning(chunk))
	return chunk
}

// owning keeps later chunks from being appended into memory that the first one shares.
func owning(first Artifact) Artifact {
	first.Parts, first.LastChunk = slices.Clip(first.Parts), false
	return first
}
