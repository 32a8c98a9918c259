package a2a

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parley-relay/parley/internal/wire"
)

// State is the state of a task, in 0.3's spelling.
type State string

// The states of a task.
const (
	Submitted     State = "submitted"
	Working       State = "working"
	InputRequired State = "input-required"
	AuthRequired  State = "auth-required"
	Completed     State = "completed"
	Failed        State = "failed"
	Rejected      State = "rejected"
	Canceled      State = "canceled"
)

var states = []State{Submitted, Working, InputRequired, AuthRequired, Completed, Failed, Rejected, Canceled}

// Running reports whether the agent is still at work. The zero State is.
func (s State) Running() bool { return s == "" || s == Submitted || s == Working }

var stateSpellings = strings.NewReplacer("task_state_", "", "_", "-", "cancelled", "canceled")

func parseState(name string) (State, error) {
	state := State(stateSpellings.Replace(strings.ToLower(name)))
	if !slices.Contains(states, state) {
		return "", fmt.Errorf("the task has the unknown state %.40q", name)
	}
	return state, nil
}

// Task is all that an agent has said about one call. A bare message counts as a completed task.
type Task struct {
	ID        string
	ContextID string
	State     State
	Message   *Message // goes with the state
	Artifacts []Artifact
}

// Artifact is one product of a task.
type Artifact struct {
	ID    string
	Name  string
	Parts []Part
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
}

type wireStatus struct {
	State   string          `json:"state"`
	Message json.RawMessage `json:"message"` // in the hybrid, a string
}

type wireArtifact struct {
	ArtifactID string     `json:"artifactId"`
	Name       string     `json:"name"`
	Parts      []wirePart `json:"parts"`
}

func (a wireArtifact) decode() Artifact { return Artifact{a.ArtifactID, a.Name, decodeParts(a.Parts)} }

// apply adds one reply, or one event of a stream, to the task.
func (t *Task) apply(result []byte) error {
	var outer wireEvent
	if err := wire.Unmarshal(result, &outer); err != nil {
		return err
	}
	e := cmp.Or(outer.Task, outer.Message, outer.StatusUpdate, outer.ArtifactUpdate, &outer)
	t.ID, t.ContextID = cmp.Or(t.ID, e.TaskID, e.ID), cmp.Or(t.ContextID, e.ContextID)
	switch {
	case e.Status != nil:
		if len(e.Artifacts) > 0 { // a whole task replaces what came before it
			t.Artifacts = nil
		}
		for _, artifact := range e.Artifacts {
			t.Artifacts = append(t.Artifacts, artifact.decode())
		}
		return t.setStatus(*e.Status)
	case e.Artifact != nil:
		t.addChunk(e.Artifact.decode(), e.Append)
	case e.Parts != nil:
		t.State, t.Message = Completed, new(e.decode())
	default:
		return errors.New("it is neither a task nor a message")
	}
	return nil
}

func (t *Task) setStatus(status wireStatus) (err error) {
	if t.State, err = parseState(status.State); err != nil {
		return err
	}
	var message wireMessage
	switch t.Message = nil; {
	case wire.IsNull(status.Message):
		return nil
	case status.Message[0] == '"':
		message.Parts = make([]wirePart, 1)
		err = wire.Unmarshal(status.Message, &message.Parts[0].Text)
	default:
		err = wire.Unmarshal(status.Message, &message)
	}
	t.Message = new(message.decode())
	return err
}

func (t *Task) addChunk(chunk Artifact, continues bool) {
	for i, artifact := range slices.Backward(t.Artifacts) {
		if artifact.ID == chunk.ID && (continues || chunk.ID != "") {
			if continues {
				chunk.Name, chunk.Parts = cmp.Or(artifact.Name, chunk.Name), append(artifact.Parts, chunk.Parts...)
			}
			t.Artifacts[i] = chunk
			return
		}
	}
	t.Artifacts = append(t.Artifacts, chunk)
}
