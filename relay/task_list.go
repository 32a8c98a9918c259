package relay

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// listedCalls is how far back through a caller's calls a list of tasks looks.
const listedCalls = 5000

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
