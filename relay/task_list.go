package relay

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// listedCalls is how far back a list of tasks looks, among a caller's open calls and again among its finished ones.
const listedCalls = 5000

// Tasks lists the actor's own tasks at an endpoint, the most recently changed first.
func (r *Relay) Tasks(ctx context.Context, actor registry.Actor, at Address, q a2a.TaskQuery, view TaskView) (a2a.TaskPage, error) {
	if _, id, _ := strings.Cut(q.PageToken, "_"); q.PageToken != "" && !store.IsID(id) {
		return a2a.TaskPage{}, api.Errorf(api.InvalidRequest, "pageToken is not one that this agent gave")
	}
	return registry.Read(ctx, r.reg, actor, func(v *registry.Viewer) (a2a.TaskPage, error) {
		target, err := v.Agent(at.Agent)
		if err != nil {
			return a2a.TaskPage{}, err
		}
		only, _ := registry.FindCapability(v, target, at.Capability)
		tasks := latestCalls(v, func(inv *store.Invocation) bool {
			return inv.Target == target.ID && !inv.Detail.Refused && (at.Capability == "" || inv.CapabilityID == only.ID) &&
				(q.ContextID == "" || contextOf(inv) == q.ContextID) && (q.State == "" || stateOf(inv) == q.State) && !changedAt(inv).Before(q.Since)
		})
		return pageOfTasks(v, tasks, q, view), nil
	})
}

// latestCalls returns the wanted calls of the actor's agents, by their page tokens. Open
// calls are read apart, so that no number of finished ones hides a task that still waits.
func latestCalls(v *registry.Viewer, wanted func(*store.Invocation) bool) map[string]*store.Invocation {
	query := store.HistoryQuery{Callers: v.OwnAgentIDs(), Limit: listedCalls}
	byID := map[string]*store.Invocation{} // a call that ends between the two reads is in both
	for _, final := range []bool{false, true} {
		query.Statuses = slices.DeleteFunc(slices.Clone(api.Statuses), func(s api.Status) bool { return s.Final() != final })
		for _, inv := range v.History(query) {
			byID[inv.ID] = &inv
		}
	}
	byToken := map[string]*store.Invocation{}
	for _, inv := range byID {
		if wanted(inv) {
			byToken[store.SortableTime(changedAt(inv))+"_"+inv.ID] = inv
		}
	}
	return byToken
}

// pageOfTasks ends a page early before it would hold more than one payload may, unless that is in its first task.
func pageOfTasks(r store.Reader, byToken map[string]*store.Invocation, q a2a.TaskQuery, view TaskView) a2a.TaskPage {
	page := a2a.TaskPage{Total: len(byToken)}
	last, size := "", 0
	for _, token := range slices.Backward(slices.Sorted(maps.Keys(byToken))) {
		if q.PageToken != "" && token >= q.PageToken {
			continue
		}
		if !view.NoArtifacts || view.History > 0 {
			size += byToken[token].PayloadBytes()
		}
		if len(page.Tasks) == q.PageSize || (size > api.MaxPayload-1<<20 && len(page.Tasks) > 0) {
			page.Next = last
			break
		}
		page.Tasks, last = append(page.Tasks, taskOf(r, byToken[token], view)), token
	}
	return page
}
