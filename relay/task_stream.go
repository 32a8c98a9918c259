package relay

import (
	"context"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// Subscribe gives emit an open task as it stands, and then each update, until it ends or
// asks a new question. While nothing happens, emit gets an empty batch every few seconds.
func (r *Relay) Subscribe(ctx context.Context, actor registry.Actor, ref TaskRef, view TaskView, emit func([]a2a.Update) error) error {
	var inv store.Invocation
	task, err := registry.Read(ctx, r.reg, actor, func(v *registry.Viewer) (_ *a2a.Task, err error) {
		if inv, err = findTask(v, ref); err != nil {
			return nil, err
		}
		return taskOf(v, &inv, view), nil
	})
	if err != nil {
		return err
	}
	return r.stream(ctx, actor, task, inv.Detail.Events, phaseOf(&inv), emit)
}

// Stream is [Relay.Subscribe] from the moment of a send, however far the task has come since.
func (r *Relay) Stream(ctx context.Context, actor registry.Actor, sent Sent, view TaskView, emit func([]a2a.Update) error) error {
	var seen phase
	task, err := registry.Read(ctx, r.reg, actor, func(v *registry.Viewer) (*a2a.Task, error) {
		inv, err := findTask(v, sent.TaskRef)
		if err != nil {
			return nil, err
		}
		then := inv
		then.Status, then.Output, then.Detail.Events = api.Pending, store.Payload{}, sent.after
		then.ClaimedAt, then.EndedAt, then.Detail.ChangedAt = time.Time{}, time.Time{}, time.Time{}
		then.Detail.WaitingFor, then.Detail.Asking, then.Detail.ErrorMessage, then.Detail.Ending = "", 0, "", nil
		task := taskOf(v, &then, view)
		if task.State, task.Metadata, seen = a2a.Submitted, nil, phaseOf(&then); sent.after > 0 {
			task.State, task.At = a2a.Working, eventAt(v, &inv, sent.after).At
		}
		return task, nil
	})
	if err != nil {
		return err
	}
	return r.stream(ctx, actor, task, sent.after, seen, emit)
}

func (r *Relay) stream(ctx context.Context, actor registry.Actor, task *a2a.Task, after int, seen phase, emit func([]a2a.Update) error) error {
	if err := emit([]a2a.Update{{Task: task, Whole: true}}); err != nil || task.State.Final() {
		return err
	}
	begun := map[string]bool{}
	for _, artifact := range task.Artifacts {
		begun[artifact.ID] = true
	}
	status := func(v *registry.Viewer, inv *store.Invocation) []a2a.Update { return statusUpdates(v, inv) }
	return follow(ctx, r, actor, task.ID, after, seen, status, func(g glimpse[[]a2a.Update]) (bool, error) {
		var updates []a2a.Update
		for _, event := range new(callerView(g.inv.Invocation)).visible(g.events...) {
			if chunk := event.Artifact; chunk != nil { // strict clients refuse an append to nothing
				chunk.Append, begun[chunk.ID] = chunk.Append && begun[chunk.ID], true
			}
			if update, told := updateOf(&g.inv.Invocation, event); told {
				updates = append(updates, update)
			}
		}
		state := stateOf(&g.inv.Invocation)
		if g.status != nil && (len(updates) == 0 || !state.Running() || g.inv.Detail.WaitingFor != "") { // progress says "working" by itself
			updates = append(updates, *g.status...)
		}
		return g.status != nil && !state.Running(), emit(updates)
	})
}
