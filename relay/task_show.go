package relay

import (
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/wire"
	"github.com/parley-relay/parley/store"
)

// This file shows a call as its caller's A2A task.

// TaskView says how much of a task to show.
type TaskView struct {
	History     int // the latest so many messages
	NoArtifacts bool
	OutputOnly  bool // as the one artifact, for a client that can read no other
}

func stateOf(inv *store.Invocation) a2a.State {
	if state := api.OrZero(inv.Detail.Ending).State; state != "" && (inv.Detail.Asking > 0 || inv.Detail.ErrorCode == api.UpstreamFailed) {
		return a2a.State(state)
	}
	switch {
	case inv.Detail.ErrorCode == api.Cancelled:
		return a2a.Canceled
	case inv.Status == api.Succeeded:
		return a2a.Completed
	case inv.Status == api.Rejected:
		return a2a.Rejected
	case inv.Status.Final():
		return a2a.Failed
	case inv.Detail.Asking > 0:
		return a2a.InputRequired
	case inv.Status == api.InProgress || len(inv.Turns()) > 0:
		return a2a.Working
	}
	return a2a.Submitted
}

// contextOf gives a call with no context one of its own, which later calls can join.
func contextOf(inv *store.Invocation) string { return cmp.Or(inv.Detail.ContextID, inv.ID) }

func bareTask(inv *store.Invocation, state a2a.State) *a2a.Task {
	return &a2a.Task{ID: inv.ID, ContextID: contextOf(inv), State: state, At: changedAt(inv)}
}

// statusOf returns the task with its state, and no artifacts or history.
func statusOf(r store.Reader, stored *store.Invocation) *a2a.Task {
	inv := new(callerView(*stored).Invocation)
	task, ending := bareTask(inv, stateOf(inv)), api.OrZero(inv.Detail.Ending)
	switch detail := &inv.Detail; {
	case detail.Asking > 0:
		task.Message = messageOf(inv, eventAt(r, inv, detail.Asking))
	case inv.Status == api.Succeeded && ending.Message > 0 && !detail.PayloadsExpired:
		task.Message, task.Direct = messageOf(inv, eventAt(r, inv, ending.Message)), ending.Direct
	case inv.Status == api.Succeeded && detail.PayloadsExpired:
		task.Message = remark(inv, api.OutputExpiredMessage)
	case detail.WaitingFor == api.WaitingForApproval:
		task.Message = remark(inv, "The call is waiting for an owner's approval.")
	case detail.ErrorMessage != "" && inv.Status != api.InProgress: // which has got past what held it up
		task.Message = remark(inv, detail.ErrorMessage)
	}
	facts := struct {
		WaitingFor api.WaitingFor  `json:"waiting_for,omitempty"`
		ErrorCode  api.Code        `json:"error_code,omitempty"`
		Commitment *api.Commitment `json:"commitment,omitzero"`
		Expired    bool            `json:"payloads_expired,omitzero"`
	}{WaitingFor: inv.Detail.WaitingFor, ErrorCode: inv.Detail.ErrorCode, Expired: inv.Detail.PayloadsExpired}
	if inv.Status == api.Succeeded {
		facts.Commitment = inv.Detail.ResultCommitment
	}
	if facts.WaitingFor != "" || facts.ErrorCode != "" || facts.Commitment != nil || facts.Expired {
		task.Metadata = wire.MustMarshal(map[string]any{"parley": facts})
	}
	return task
}

// remark is the relay's own word on a task.
func remark(inv *store.Invocation, text string) *a2a.Message {
	return &a2a.Message{
		ID: inv.ID + "-" + string(inv.Status), TaskID: inv.ID, ContextID: contextOf(inv), FromAgent: true, Parts: []a2a.Part{{Text: text}},
	}
}

// messageOf returns progress, a question or a reply as a message, in its own parts if it has any.
func messageOf(inv *store.Invocation, event api.Event) *a2a.Message {
	original := api.OrZero(event.Original)
	m := &a2a.Message{
		ID: cmp.Or(original.ID, inv.ID+"-"+strconv.Itoa(event.Seq)), TaskID: inv.ID, ContextID: contextOf(inv),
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

// outputOf returns a finished call's output as an artifact, or nil if there is none to
// add. A caller who wrote text is answered in text, where the output is nothing else.
func outputOf(r store.Reader, inv *store.Invocation, view TaskView) *a2a.Artifact {
	ending, id := api.OrZero(inv.Detail.Ending), callerView(*inv).Output.ID
	if id == "" || (ending.Whole && !view.OutputOnly) {
		return nil
	}
	output := json.RawMessage(r.Payloads(id)[id])
	part := a2a.Part{Data: output}
	switch {
	case view.OutputOnly || ending.ArtifactID != "":
	case wire.IsNull(output):
		return nil
	case inv.Detail.Spoken:
		part = a2a.PartOf(output)
	}
	return &a2a.Artifact{ID: cmp.Or(ending.ArtifactID, "output"), Parts: []a2a.Part{part}, LastChunk: true}
}

// taskOf returns the task as it stands.
func taskOf(r store.Reader, inv *store.Invocation, view TaskView) *a2a.Task {
	task := statusOf(r, inv)
	var events []api.Event
	if !view.OutputOnly && (!view.NoArtifacts || view.History > 0) {
		events = new(callerView(*inv)).visible(eventsOf(r, inv, span(0, inv.Detail.Events)...)...)
	}
	for i := len(events) - 1; i >= 0 && task.Message == nil && task.State.Running() && events[i].Kind != api.EventReply; i-- {
		if events[i].Kind == api.EventProgress {
			task.Message = messageOf(inv, events[i])
		}
	}
	if !view.NoArtifacts {
		task.Artifacts = artifactsOf(events)
		if output := outputOf(r, inv, view); output != nil {
			task.Add(*output)
		}
	}
	if view.History > 0 && !view.OutputOnly && !inv.Detail.PayloadsExpired {
		history := historyOf(r, inv, events)
		task.History = history[max(0, len(history)-view.History):]
	}
	return task
}

// historyOf returns the conversation: the call, its questions and replies, and the agent's last words.
func historyOf(r store.Reader, inv *store.Invocation, events []api.Event) []a2a.Message {
	first := api.Event{Kind: api.EventReply, Original: opening(r, inv)}
	if !inv.Detail.Spoken {
		first.Value = r.Payloads(inv.Input.ID)[inv.Input.ID]
	}
	history := []a2a.Message{*messageOf(inv, first)}
	for _, event := range events {
		if event.Kind == api.EventQuestion || event.Kind == api.EventReply || isLastWords(inv, event) {
			history = append(history, *messageOf(inv, event))
		}
	}
	return history
}

func isLastWords(inv *store.Invocation, event api.Event) bool {
	return event.Seq == api.OrZero(inv.Detail.Ending).Message
}

// updateOf returns an event as an update, unless it is one that a status tells.
func updateOf(inv *store.Invocation, event api.Event) (update a2a.Update, told bool) {
	update = a2a.Update{Task: bareTask(inv, a2a.Working), Artifact: event.Artifact}
	if update.Task.At = event.At; event.Kind == api.EventProgress {
		update.Task.Message = messageOf(inv, event)
	}
	return update, event.Artifact != nil || (event.Kind == api.EventProgress && !isLastWords(inv, event))
}

// statusUpdates returns the call's state as updates: its output if it has ended, and then its status.
func statusUpdates(r store.Reader, inv *store.Invocation) (updates []a2a.Update) {
	task := statusOf(r, inv)
	if output := outputOf(r, inv, TaskView{}); output != nil {
		updates = append(updates, a2a.Update{Task: task, Artifact: output})
	}
	return append(updates, a2a.Update{Task: task})
}
