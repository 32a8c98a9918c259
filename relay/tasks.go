package relay

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// listedCalls is how far back through a caller's calls a list of tasks looks.
const listedCalls = 5000

// Address is what an A2A endpoint stands for: an agent as "account/slug", and perhaps one capability.
type Address struct {
	Agent      string
	Capability string
}

// TaskRef names a task at an endpoint. To all but its caller, it does not exist.
type TaskRef struct {
	Address
	ID string
}

func findTask(v *registry.Viewer, ref TaskRef) (store.Invocation, error) {
	inv, err := find(v, ref.ID)
	if err != nil || inv.Detail.Refused || !v.ActsAsID(inv.Caller) || !strings.EqualFold(store.Agents.Ref(v, inv.Target).Ref(), ref.Agent) {
		return store.Invocation{}, a2a.Errorf(a2a.CodeTaskNotFound, "you have no task %.80q with this agent", ref.ID)
	}
	return inv, nil
}

func (r *Relay) readTask(ctx context.Context, actor registry.Actor, ref TaskRef) (store.Invocation, error) {
	return registry.Read(ctx, r.reg, actor, func(v *registry.Viewer) (store.Invocation, error) { return findTask(v, ref) })
}

// Task returns a task once it has ended or needs input, or the wait is over. If it was
// waited for and its gateway would not take its content, that refusal is the error.
func (r *Relay) Task(ctx context.Context, actor registry.Actor, ref TaskRef, view TaskView, wait time.Duration) (task *a2a.Task, err error) {
	var refusal error
	err = r.await(ctx, actor, ref.ID, wait, func(v *registry.Viewer, inv store.Invocation) {
		if inv, refusal = findTask(v, ref); refusal != nil {
			return
		}
		if task = taskOf(v, &inv, view); wait > 0 && api.OrZero(inv.Detail.Ending).ErrorCode == a2a.CodeContentType {
			refusal = a2a.Errorf(a2a.CodeContentType, "%s", inv.Detail.ErrorMessage)
		}
	})
	if api.CodeOf(err) == api.NotFound {
		_, err = r.readTask(ctx, actor, ref)
	}
	return task, cmp.Or(err, refusal)
}

// CancelTask ends a task at its caller's wish.
func (r *Relay) CancelTask(ctx context.Context, actor registry.Actor, ref TaskRef) (*a2a.Task, error) {
	if _, err := r.readTask(ctx, actor, ref); err != nil {
		return nil, err
	}
	if _, err := r.Cancel(ctx, actor, ref.ID); err != nil {
		return nil, a2a.Recode(err, api.AlreadySettled, a2a.CodeNotCancelable)
	}
	return r.Task(ctx, actor, ref, TaskView{}, 0)
}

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
		for _, event := range forCaller(&g.inv, g.events) {
			if chunk := event.Artifact; chunk != nil { // strict clients refuse an append to nothing
				chunk.Append, begun[chunk.ID] = chunk.Append && begun[chunk.ID], true
			}
			if update, told := updateOf(&g.inv, event); told {
				updates = append(updates, update)
			}
		}
		state := stateOf(&g.inv)
		if g.status != nil && (len(updates) == 0 || !state.Running() || g.inv.Detail.WaitingFor != "") { // progress says "working" by itself
			updates = append(updates, *g.status...)
		}
		return g.status != nil && !state.Running(), emit(updates)
	})
}

// Tasks lists the actor's own tasks at an endpoint, the most recently changed first.
func (r *Relay) Tasks(ctx context.Context, actor registry.Actor, at Address, q a2a.TaskQuery, view TaskView) (a2a.TaskPage, error) {
	position := func(inv *store.Invocation) string { return store.SortableTime(changedAt(inv)) + "_" + inv.ID }
	if _, id, _ := strings.Cut(q.PageToken, "_"); q.PageToken != "" && !store.IsID(id) {
		return a2a.TaskPage{}, api.Errorf(api.InvalidRequest, "pageToken is not one that this agent gave")
	}
	return registry.Read(ctx, r.reg, actor, func(v *registry.Viewer) (page a2a.TaskPage, err error) {
		target, err := v.Agent(at.Agent)
		if err != nil {
			return page, err
		}
		only, _ := registry.FindCapability(v, target, at.Capability)
		query := store.HistoryQuery{Statuses: api.Statuses, Limit: listedCalls}
		for _, own := range v.OwnAgents() {
			query.Callers = append(query.Callers, own.ID)
		}
		invs := slices.DeleteFunc(v.History(query), func(inv store.Invocation) bool {
			return inv.Target != target.ID || inv.Detail.Refused || (at.Capability != "" && inv.CapabilityID != only.ID) ||
				(q.ContextID != "" && contextOf(&inv) != q.ContextID) || (q.State != "" && stateOf(&inv) != q.State) || changedAt(&inv).Before(q.Since)
		})
		slices.SortFunc(invs, func(a, b store.Invocation) int {
			return cmp.Or(changedAt(&b).Compare(changedAt(&a)), cmp.Compare(b.ID, a.ID))
		})
		page.Total = len(invs)
		var last string
		size := 0
		for i := range invs {
			inv := &invs[i]
			if q.PageToken != "" && position(inv) >= q.PageToken {
				continue
			}
			if len(page.Tasks) == q.PageSize || size > api.MaxPayload {
				page.Next = last
				break
			}
			if page.Tasks, last = append(page.Tasks, taskOf(v, inv, view)), position(inv); !view.NoArtifacts || view.History > 0 {
				size += inv.PayloadBytes()
			}
		}
		return page, nil
	})
}
