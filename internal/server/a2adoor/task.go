package a2adoor

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/message"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/relay"
	"github.com/parley-relay/parley/store"
)

// task is a call as its caller may see it, for wording as an A2A task.
type task struct {
	relay.View
	v *txn.Viewer
}

// extent says how much of a task to show.
type extent struct {
	history     int // the latest so many messages
	noArtifacts bool
	outputOnly  bool // as the one artifact, for a client that can read no other
}

// state is the call's phase in A2A's terms.
func (t task) state() a2a.State {
	switch {
	case t.Detail.TaskState != "" && (t.Phase == store.Asking || t.Detail.ErrorCode == api.UpstreamFailed):
		return a2a.State(t.Detail.TaskState)
	case t.Detail.ErrorCode == api.Cancelled:
		return a2a.Canceled
	case t.Phase == store.Succeeded:
		return a2a.Completed
	case t.Status() == api.Rejected:
		return a2a.Rejected
	case t.Ended():
		return a2a.Failed
	case t.Phase == store.Asking:
		return a2a.InputRequired
	case t.Status() == api.InProgress || len(t.Turns()) > 0:
		return a2a.Working
	}
	return a2a.Submitted
}

// contextID gives a call with no context one of its own, which later calls can join.
func (t task) contextID() string { return cmp.Or(t.Detail.ContextID, t.ID) }

// status returns the task with its state, and no artifacts or history. It takes the result's message, if there is one.
func (t task) status(result *api.Message) *a2a.Task {
	shown := &a2a.Task{ID: t.ID, ContextID: t.contextID(), State: t.state(), At: t.ChangedAt()}
	switch {
	case t.Phase == store.Asking:
		shown.Message = t.messageOf(t.Question(t.v))
	case result != nil && len(result.Parts) > 0:
		shown.Message, shown.Direct = t.messageOf(api.Event{Seq: t.Detail.Events + 1, Original: result}), t.Detail.Direct
	case t.Phase == store.Succeeded && t.Detail.PayloadsExpired:
		shown.Message = t.remark(api.OutputExpiredMessage)
	case t.WaitingFor() == api.WaitingForApproval:
		shown.Message = t.remark("The call is waiting for an owner's approval.")
	case t.Detail.ErrorMessage != "" && t.Phase != store.InProgress: // which has got past what held it up
		shown.Message = t.remark(t.Detail.ErrorMessage)
	}
	facts := taskFacts{t.WaitingFor(), t.Detail.ErrorCode, t.Detail.ResultCommitment, t.Detail.PayloadsExpired}
	if facts != (taskFacts{}) {
		shown.Metadata = wire.MustMarshal(map[string]any{"parley": facts})
	}
	return shown
}

// taskFacts is what the relay tells a caller in metadata.parley.
type taskFacts struct {
	WaitingFor api.WaitingFor  `json:"waiting_for,omitempty"`
	ErrorCode  api.Code        `json:"error_code,omitempty"`
	Commitment *api.Commitment `json:"commitment,omitzero"`
	Expired    bool            `json:"payloads_expired,omitzero"`
}

// remark is the relay's own word on a task.
func (t task) remark(text string) *a2a.Message {
	return t.messageOf(api.Event{Message: text, Original: &api.Message{ID: t.ID + "-" + string(t.Status())}})
}

// messageOf returns progress, a question or a reply as a message, in its own parts if it has any.
func (t task) messageOf(event api.Event) *a2a.Message {
	original := api.OrZero(event.Original)
	m := &a2a.Message{
		ID: cmp.Or(original.ID, t.ID+"-"+strconv.Itoa(event.Seq)), TaskID: t.ID, ContextID: t.contextID(),
		FromAgent: event.Kind != api.EventReply, Parts: original.Parts, Metadata: original.Metadata,
	}
	switch {
	case len(m.Parts) > 0:
	case event.Kind == api.EventReply:
		m.Parts = []a2a.Part{{Data: event.Value}}
	case event.Kind == api.EventQuestion:
		m.Parts = []a2a.Part{a2a.PartOf(event.Value)}
	default:
		m.Parts = []a2a.Part{{Text: event.Message}}
	}
	return m
}

// resultArtifacts returns the artifacts of a result, but for those that were streamed whole.
// A result that is only a value is one artifact: text for a caller who wrote text, if it can be.
func (t task) resultArtifacts(result *api.Message, value json.RawMessage, streamed []a2a.Artifact) []a2a.Artifact {
	switch {
	case result != nil:
		sent := map[string]a2a.Artifact{}
		for _, a := range streamed {
			sent[a.ID] = a
		}
		return slices.DeleteFunc(result.Artifacts, func(a a2a.Artifact) bool {
			earlier, found := sent[a.ID]
			return found && bytes.Equal(valueOf(earlier), valueOf(a))
		})
	case wire.IsNull(value):
		return nil
	case t.Input.MessageSize > 0:
		return outputArtifact(a2a.PartOf(value))
	}
	return outputArtifact(a2a.Part{Data: value})
}

func valueOf(a a2a.Artifact) json.RawMessage {
	return message.Value(api.Message{Artifacts: []a2a.Artifact{a}, Literal: true})
}

func outputArtifact(part a2a.Part) []a2a.Artifact {
	return []a2a.Artifact{{ID: "output", Parts: []a2a.Part{part}}}
}

// show returns the task as it stands.
func (t task) show(want extent) *a2a.Task {
	if want.noArtifacts && want.history == 0 && t.Output.MessageSize == 0 {
		return t.status(nil)
	}
	result, value := t.OutputMessage(t.v)
	shown := t.status(result)
	if want.outputOnly {
		if value != nil {
			shown.Artifacts = outputArtifact(a2a.Part{Data: value})
		}
		return shown
	}
	events := t.Events(t.v, 0, t.Detail.Events)
	for _, event := range slices.Backward(events) { // a running task shows the latest progress of this turn
		if shown.Message != nil || !shown.State.Running() || event.Kind == api.EventReply {
			break
		}
		if event.Kind == api.EventProgress {
			shown.Message = t.messageOf(event)
		}
	}
	if !want.noArtifacts {
		shown.Artifacts = a2a.ArtifactsOf(events)
		for _, artifact := range t.resultArtifacts(result, value, shown.Artifacts) {
			shown.Add(artifact)
		}
	}
	if want.history > 0 && !t.Detail.PayloadsExpired {
		history := t.history(events)
		if result != nil && len(result.Parts) > 0 {
			history = append(history, *shown.Message)
		}
		shown.History = history[max(0, len(history)-want.history):]
	}
	return shown
}

// history returns the call, and its questions and replies.
func (t task) history(events []api.Event) []a2a.Message {
	input, value := t.InputMessage(t.v)
	history := []a2a.Message{*t.messageOf(api.Event{Kind: api.EventReply, Original: &input, Value: value})}
	for _, event := range events {
		if event.Kind == api.EventQuestion || event.Kind == api.EventReply {
			history = append(history, *t.messageOf(event))
		}
	}
	return history
}

// updateOf returns an event as an update, unless it is one that a status tells.
func (t task) updateOf(event api.Event) (update a2a.Update, told bool) {
	update = a2a.Update{Task: &a2a.Task{ID: t.ID, ContextID: t.contextID(), State: a2a.Working, At: event.At}, Artifact: event.Artifact}
	if event.Kind == api.EventProgress {
		update.Task.Message = t.messageOf(event)
	}
	return update, event.Artifact != nil || event.Kind == api.EventProgress
}

// statusUpdates returns the call's state as updates: what is left of its result if it has ended, and then its status.
func (t task) statusUpdates() (updates []a2a.Update) {
	result, value := t.OutputMessage(t.v)
	status := t.status(result)
	var streamed []a2a.Artifact
	if result != nil && len(result.Artifacts) > 0 {
		streamed = a2a.ArtifactsOf(t.Events(t.v, 0, t.Detail.Events))
	}
	for _, artifact := range t.resultArtifacts(result, value, streamed) {
		artifact.LastChunk = true
		updates = append(updates, a2a.Update{Task: status, Artifact: &artifact})
	}
	return append(updates, a2a.Update{Task: status})
}
