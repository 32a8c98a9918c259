package a2adoor

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/relay"
	"github.com/parley-relay/parley/store"
)

// listedCalls is how far back a list of tasks looks, among a caller's open calls and again among its finished ones.
const listedCalls = 5000

// address is what an endpoint stands for: an agent as "account/slug", and perhaps one capability.
type address struct{ agent, capability string }

// asTask returns a call as a task of this endpoint. To all but its caller, it does not exist.
func (x *exchange) asTask(v *txn.Viewer, view relay.View) (task, error) {
	if !view.Calling || view.Phase == store.Refused || !strings.EqualFold(store.Agents.Ref(v, view.Target).Ref(), x.at.agent) {
		return task{}, errNoTask(x.in.TaskID)
	}
	return task{view.AsCaller(), v}, nil
}

func errNoTask(id string) error {
	return a2a.Errorf(a2a.CodeTaskNotFound, "you have no task %.80q with this agent", id)
}

// readTask returns what fn makes of the request's task.
func readTask[T any](x *exchange, fn func(task) T) (T, error) {
	return x.Registry.Read(x.Ctx, x.Actor, func(v *txn.Viewer) (shown T, _ error) {
		view, _ := relay.Find(v, x.in.TaskID) // a view of nothing is no task either
		t, err := x.asTask(v, view)
		if err != nil {
			return shown, err
		}
		return fn(t), nil
	})
}

// callerAccount also checks that the request's task exists.
func (x *exchange) callerAccount() (string, error) {
	return readTask(x, func(t task) string { return store.Agents.Ref(t.v, t.Caller).AccountID })
}

// awaitTask returns the task once it has ended or needs input, or the wait is over. If it was
// waited for and its gateway would not take its content, that refusal is the error.
func (x *exchange) awaitTask(want extent, wait time.Duration) (*a2a.Task, error) {
	var refusal error
	shown, err := relay.Await(x.Ctx, x.Relay, x.Actor, x.in.TaskID, wait, func(v *txn.Viewer, view relay.View) *a2a.Task {
		var t task
		t, refusal = x.asTask(v, view)
		if refusal != nil {
			return nil
		}
		if wait > 0 && t.Detail.TaskError == a2a.CodeContentType {
			refusal = a2a.Errorf(a2a.CodeContentType, "%s", t.Detail.ErrorMessage)
		}
		return t.show(want)
	})
	if api.CodeOf(err) == api.NotFound {
		err = errNoTask(x.in.TaskID)
	}
	return shown, cmp.Or(err, refusal)
}

func (x *exchange) cancelTask() (*a2a.Task, error) {
	if _, err := x.callerAccount(); err != nil {
		return nil, err
	}
	if _, err := x.Relay.Cancel(x.Ctx, x.Actor, x.in.TaskID); err != nil {
		return nil, a2a.Recode(err, api.AlreadySettled, a2a.CodeNotCancelable)
	}
	return x.awaitTask(extent{}, 0)
}

// listTasks lists the actor's own tasks at the endpoint, the most recently changed first.
func (x *exchange) listTasks(q a2a.TaskQuery, want extent) (a2a.TaskPage, error) {
	if _, id, _ := strings.Cut(q.PageToken, "_"); q.PageToken != "" && !store.IsID(id) {
		return a2a.TaskPage{}, api.Errorf(api.InvalidRequest, "pageToken is not one that this agent gave")
	}
	return x.Registry.Read(x.Ctx, x.Actor, func(v *txn.Viewer) (a2a.TaskPage, error) {
		target, err := v.Agent(x.at.agent)
		if err != nil {
			return a2a.TaskPage{}, err
		}
		only, _ := txn.FindCapability(v, target, x.at.capability)
		byToken := map[string]task{}
		for _, t := range latestTasks(v) {
			here := t.Target == target.ID && t.Phase != store.Refused && (x.at.capability == "" || t.CapabilityID == only.ID)
			asked := (q.ContextID == "" || t.contextID() == q.ContextID) && (q.State == "" || t.state() == q.State)
			if here && asked && !t.ChangedAt().Before(q.Since) {
				byToken[store.SortableTime(t.ChangedAt())+"_"+t.ID] = t
			}
		}
		return pageOfTasks(byToken, q, want), nil
	})
}

// latestTasks reads open calls apart, so that no number of finished ones hides a task that still waits.
func latestTasks(v *txn.Viewer) map[string]task {
	byID := map[string]task{} // a call that ends between the two reads is in both
	for _, final := range []bool{false, true} {
		statuses := slices.DeleteFunc(slices.Clone(api.Statuses), func(s api.Status) bool { return s.Final() != final })
		for _, view := range relay.CallsMade(v, statuses, listedCalls) {
			byID[view.ID] = task{view, v}
		}
	}
	return byID
}

// pageOfTasks ends a page early before it would hold more than one payload may, unless that is in its first task.
func pageOfTasks(byToken map[string]task, q a2a.TaskQuery, want extent) a2a.TaskPage {
	page := a2a.TaskPage{Total: len(byToken)}
	last, size := "", 0
	for _, token := range slices.Backward(slices.Sorted(maps.Keys(byToken))) {
		if q.PageToken != "" && token >= q.PageToken {
			continue
		}
		t := byToken[token]
		if !want.noArtifacts || want.history > 0 || t.Output.MessageSize > 0 {
			size += t.PayloadBytes()
		}
		if len(page.Tasks) == q.PageSize || (size > api.MaxPayload-1<<20 && len(page.Tasks) > 0) {
			page.Next = last
			break
		}
		page.Tasks, last = append(page.Tasks, t.show(want)), token
	}
	return page
}
