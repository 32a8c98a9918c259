package a2a

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/parley-relay/parley/internal/format/wire"
)

// Update is one event of a stream: the whole task, one of its artifacts, or else its status.
type Update struct {
	Task     *Task // for an artifact, only its ids count
	Whole    bool
	Artifact *Artifact
}

// TaskPage is a page of a list of tasks.
type TaskPage struct {
	Tasks []*Task
	Total int
	Next  string
}

// outboundEvent is a task or an update, in any dialect.
type outboundEvent struct {
	Kind      string          `json:"kind,omitempty"`
	ID        string          `json:"id,omitempty"`
	TaskID    string          `json:"taskId,omitempty"`
	ContextID string          `json:"contextId"`
	Status    *outboundStatus `json:"status,omitzero"`
	Final     *bool           `json:"final,omitzero"` // before 1.0
	Artifact  *wireArtifact   `json:"artifact,omitzero"`
	Append    bool            `json:"append,omitzero"`
	LastChunk bool            `json:"lastChunk,omitzero"`
	Artifacts []wireArtifact  `json:"artifacts,omitzero"`
	History   []wireMessage   `json:"history,omitzero"`
	Metadata  json.RawMessage `json:"metadata,omitzero"`
}

type outboundStatus struct {
	State     string `json:"state"`
	Message   any    `json:"message,omitzero"`
	Timestamp string `json:"timestamp"`
}

func (t *Task) encodeStatus(d Dialect) *outboundStatus {
	status := &outboundStatus{State: t.State.encode(d), Timestamp: t.At.UTC().Format("2006-01-02T15:04:05.000000Z")}
	if t.Message != nil && d == Hybrid {
		status.Message = t.Reason()
	} else if t.Message != nil {
		status.Message = t.Message.encode(d)
	}
	return status
}

func encodeArtifact(a Artifact, d Dialect) wireArtifact {
	return wireArtifact{a.ID, a.Name, a.Description, encodeParts(a.Parts, d), a.Metadata}
}

func (t *Task) encode(d Dialect) outboundEvent {
	e := outboundEvent{ID: t.ID, ContextID: t.ContextID, Status: t.encodeStatus(d), Metadata: t.Metadata}
	if d == Hybrid { // its clients read the first part's data, and nothing else
		if t.State == Completed {
			e.Artifacts = []wireArtifact{{ArtifactID: "output", Parts: []wirePart{{Data: t.Output()}}}}
		}
		return e
	}
	if d.tagged() {
		e.Kind = "task"
	}
	for _, artifact := range t.Artifacts {
		e.Artifacts = append(e.Artifacts, encodeArtifact(artifact, d))
	}
	for _, message := range t.History {
		e.History = append(e.History, message.encode(d))
	}
	return e
}

// wrapped names a value's type the way that 1.0 does.
func wrapped(d Dialect, name string, value any) any {
	if d == V10 {
		return map[string]any{name: value}
	}
	return value
}

func (u Update) encode(d Dialect) any {
	if u.Whole {
		return wrapped(d, "task", u.Task.encode(d))
	}
	e := outboundEvent{TaskID: u.Task.ID, ContextID: u.Task.ContextID}
	name, kind := "statusUpdate", "status-update"
	if a := u.Artifact; a != nil {
		name, kind = "artifactUpdate", "artifact-update"
		e.Artifact, e.Append, e.LastChunk = new(encodeArtifact(*a, d)), a.Append, a.LastChunk
	} else {
		e.Status, e.Metadata = u.Task.encodeStatus(d), u.Task.Metadata
	}
	if d.tagged() && u.Artifact == nil {
		e.Final = new(!u.Task.State.Running())
	}
	if d.tagged() {
		e.Kind = kind
	}
	return wrapped(d, name, e)
}

// Answer returns a result as the body of the answer, or as the data of one event.
func (in *Inbound) Answer(result any) []byte {
	if in.Binding == HTTPJSON {
		return wire.MustMarshal(result)
	}
	return wire.MustMarshal(struct {
		JSONRPC string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Result  any             `json:"result"`
	}{"2.0", in.id, result})
}

// Sent returns the result of a send.
func (in *Inbound) Sent(t *Task) any {
	if t.Direct && t.Message != nil && in.Dialect != Hybrid {
		message := *t.Message
		message.TaskID = ""
		return wrapped(in.Dialect, "message", message.encode(in.Dialect))
	}
	return in.Update(Update{Task: t, Whole: true})
}

// Task returns the result of a get or a cancel.
func (in *Inbound) Task(t *Task) any { return t.encode(in.Dialect) }

// Update returns the result that is one event of a stream.
func (in *Inbound) Update(u Update) any { return u.encode(in.Dialect) }

// Tasks returns the result of a list.
func (in *Inbound) Tasks(page TaskPage) any {
	tasks := make([]outboundEvent, len(page.Tasks))
	for i, t := range page.Tasks {
		tasks[i] = t.encode(in.Dialect)
		if in.Query.Artifacts && tasks[i].Artifacts == nil {
			tasks[i].Artifacts = []wireArtifact{}
		}
	}
	return map[string]any{"tasks": tasks, "totalSize": page.Total, "pageSize": in.Query.PageSize, "nextPageToken": page.Next}
}

// Nothing returns the result of a delete.
func (in *Inbound) Nothing() any {
	if in.Dialect == V10 {
		return struct{}{}
	}
	return nil
}

// Refuse returns an error as an HTTP status and a body.
func (in *Inbound) Refuse(e *Error) (status int, body []byte) {
	if in.Binding == HTTPJSON {
		status = cmp.Or(e.Status, errorKinds[e.Code].status)
		return status, wire.MustMarshal(map[string]any{"error": map[string]any{
			"code": status, "status": cmp.Or(rpcStatuses[status], errorKinds[e.Code].rpc, "UNKNOWN"), "message": e.Message, "details": e.details(),
		}})
	}
	described := map[string]any{"code": e.Code, "message": e.Message}
	if in.Dialect == V10 {
		described["data"] = e.details()
	} else if facts := e.facts(); facts != nil {
		described["data"] = facts
	}
	return cmp.Or(e.Status, http.StatusOK), wire.MustMarshal(map[string]any{"jsonrpc": "2.0", "id": in.id, "error": described})
}
