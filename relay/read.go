package relay

import (
	"cmp"
	"context"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// find returns a call that the actor is a party to.
func find(v *txn.Viewer, id string) (store.Invocation, error) {
	if inv, found := v.Invocation(id); found && inv.ID == id && (v.ActsAsID(inv.Target) || v.ActsAsID(inv.Caller)) {
		return inv, nil
	}
	return store.Invocation{}, api.Errorf(api.NotFound, "you have no invocation %.80q", id).WithStep(api.FindID, "invocations")
}

// Invocation returns a call with its payloads, once it has ended or needs input, or the wait is over.
func (r *Relay) Invocation(ctx context.Context, actor txn.Actor, id string, wait time.Duration) (api.Invocation, error) {
	return Await(ctx, r, actor, id, wait, func(v *txn.Viewer, view View) api.Invocation {
		return withPeers(v, showAll(v, api.MaxPayload, view))[0]
	})
}

// Await returns what read makes of a call when that stops, or the wait is over.
func Await[T any](ctx context.Context, r *Relay, actor txn.Actor, id string, wait time.Duration, read func(*txn.Viewer, View) T) (T, error) {
	return awaitAfter(ctx, r, actor, id, 0, wait, read)
}

func awaitAfter[T any](
	ctx context.Context, r *Relay, actor txn.Actor, id string, pause, wait time.Duration, read func(*txn.Viewer, View) T,
) (shown T, err error) {
	err = r.reg.AwaitAfter(ctx, CallTopic(id), pause, wait, func(last bool) (bool, error) {
		return r.reg.Read(ctx, actor, func(v *txn.Viewer) (bool, error) {
			view, err := Find(v, id)
			if err == nil && (last || view.Stopped()) {
				shown = read(v, view)
			}
			return view.Stopped(), err
		})
	})
	return shown, err
}

// listedPayload is the largest payload that a list shows whole.
const listedPayload = 16 << 10

// History lists the calls that the actor's agents made or received, newest first.
func (r *Relay) History(ctx context.Context, actor txn.Actor, filter api.Filter) (api.List[api.Invocation], error) {
	return r.reg.Read(ctx, actor, func(v *txn.Viewer) (list api.List[api.Invocation], err error) {
		status := api.Status(filter.Status)
		page, badPage := txn.HistoryPage(filter.Page, txn.MaxPage)
		q := store.HistoryQuery{Statuses: api.Statuses, Before: page.Cursor, Limit: page.Limit + 1}
		q.Callers, q.Targets, err = v.Sides(filter)
		err = cmp.Or(err, badPage, txn.CheckChoice("status", status, api.Statuses...))
		if err != nil {
			return list, err
		}
		if status != "" {
			q.Statuses = []api.Status{status}
		}
		invs := v.History(q)
		if len(invs) > page.Limit {
			invs = invs[:page.Limit]
			list.Next = invs[page.Limit-1].ID
		}
		list.Items = withPeers(v, showAll(v, listedPayload, viewsOf(v, invs)...))
		fitting := txn.Fitting(page, len(list.Items), func(i int) api.Invocation { return list.Items[i] })
		if fitting < len(list.Items) {
			list.Items, list.Next = list.Items[:fitting], list.Items[fitting-1].ID
		}
		return list, nil
	})
}

// CallsMade returns the caller's view of the latest calls of the actor's agents that have one of the statuses.
func CallsMade(v *txn.Viewer, statuses []api.Status, limit int) (views []View) {
	for _, inv := range v.History(store.HistoryQuery{Callers: v.OwnAgentIDs(), Statuses: statuses, Limit: limit}) {
		views = append(views, callerView(inv))
	}
	return views
}
