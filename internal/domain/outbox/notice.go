package outbox

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/delegation/manifest"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// noticeLife is how long a notice waits to be collected.
const noticeLife = 7 * 24 * time.Hour

func noticeTopic(agentID string) store.Topic { return store.Topic("notices/" + agentID) }

// Tell gives an agent, and where it needs a decision its owners, news of a resource.
// It may be called in any scope.
func Tell(e *txn.Editor, agent store.Agent, kind api.NoticeKind, resourceID string) {
	if !agent.Live() {
		return
	}
	store.Notices.Put(e.Tx, store.Notice{
		ID: store.NewID(), Scope: scopeOr(e, store.Inbox(agent.ID)), AgentID: agent.ID, Kind: kind, ResourceID: resourceID, CreatedAt: e.Now,
	})
	e.Tx.Notify(noticeTopic(agent.ID))
	if eventTexts[kind] == "" {
		return
	}
	for _, member := range store.MembersByAccount.All(e, agent.AccountID) {
		if hook, set := store.Webhooks.Get(e, member.UserID); set && txn.Entitled(e, hook.Maker, e.Now) {
			// This post is news of the agent's account, so it is not sent once the user has left that.
			hook.Maker.UserID, hook.Maker.AccountID, hook.Maker.At = member.UserID, agent.AccountID, e.Now
			postEvent(e, hook, api.WebhookEvent{Kind: kind, AgentID: agent.ID, ResourceID: resourceID}, quietUntil(e.Viewer, agent))
		}
	}
}

// quietUntil returns when the agent's owners may next be disturbed about it.
func quietUntil(v *txn.Viewer, agent store.Agent) time.Time {
	if mandate := LatestMandate(v, agent.ID); InForce(mandate, v.Now) {
		return manifest.QuietUntil(*mandate, v.Now)
	}
	return v.Now
}

// LatestMandate returns nil for an agent that has no manifest.
func LatestMandate(r store.Reader, agentID string) *api.Mandate {
	if m, found := store.LatestManifests.One(r, agentID); found {
		return &m.Document.Mandate
	}
	return nil
}

// InForce reports whether a mandate exists, and has been neither revoked nor outlived.
func InForce(m *api.Mandate, now time.Time) bool {
	return m != nil && !m.Revoked && !store.Passed(m.ExpiresAt, now)
}

// Wake is called, in the agent's inbox scope, when a call is queued for a pull agent that has no worker waiting.
func Wake(e *txn.Editor, agent store.Agent) {
	if agent.HasWakeURL {
		postEvent(e, store.Webhooks.Ref(e, agent.ID), api.WebhookEvent{Kind: api.CallWaiting, AgentID: agent.ID}, e.Now)
	}
}

// Notices hands over an agent's notices, oldest first and each once. If there are none,
// it waits as long as the query asks for one to come.
func (o *Outbox) Notices(ctx context.Context, actor txn.Actor, q api.NoticeQuery) (notices []api.Notice, err error) {
	agent, err := o.Read(ctx, actor, func(v *txn.Viewer) (store.Agent, error) { return v.OwnAgent(q.Agent) })
	if err != nil {
		return nil, err
	}
	limit := min(max(cmp.Or(q.Limit, 25), 1), api.MaxClaim)
	err = o.Await(ctx, noticeTopic(agent.ID), q.Wait(), func(bool) (done bool, err error) {
		for more := true; more && len(notices) == 0 && err == nil; {
			notices, more, err = o.takeNotices(ctx, actor, agent.ID, limit)
		}
		return len(notices) > 0, err
	})
	if len(notices) > 0 { // they are gone from the store, so a later failure must not lose them
		return notices, nil
	}
	return nil, err
}

func (o *Outbox) takeNotices(ctx context.Context, actor txn.Actor, agentID string, limit int) (notices []api.Notice, more bool, err error) {
	shown := map[string]api.Notice{}
	waiting, err := o.Read(ctx, actor, func(v *txn.Viewer) ([]store.Notice, error) {
		waiting := store.NoticesByAgent.Scan(v, agentID, store.Range{Limit: limit})
		for _, n := range waiting {
			if notice, current := showNotice(v, n); current {
				shown[n.ID] = notice
			}
		}
		return waiting, nil
	})
	for scope, group := range txn.GroupBy(waiting, noticeScope) {
		taken, failure := o.Write(ctx, actor, scope, func(e *txn.Editor) (taken []api.Notice, _ error) {
			for _, n := range group {
				if _, untaken := store.Notices.Get(e, n.ID); untaken && shown[n.ID].ID != "" {
					taken = append(taken, shown[n.ID])
				}
				store.Notices.Delete(e.Tx, n.ID)
			}
			return taken, nil
		})
		notices, err = append(notices, taken...), cmp.Or(err, failure)
	}
	slices.SortFunc(notices, func(a, b api.Notice) int { return cmp.Compare(a.ID, b.ID) })
	return notices, len(waiting) == limit, err
}

func noticeScope(n store.Notice) store.Scope { return n.Scope }

// showNotice also reports whether the notice is still news: a question may have been answered meanwhile.
func showNotice(v *txn.Viewer, n store.Notice) (notice api.Notice, current bool) {
	notice = api.Notice{ID: n.ID, Kind: n.Kind, ResourceID: n.ResourceID, CreatedAt: n.CreatedAt}
	switch n.Kind {
	case api.FriendshipProposal:
		return notice, store.Friendships.Ref(v, n.ResourceID).Status == api.FriendshipProposed
	case api.AccessRequested:
		return notice, store.AccessRequests.Ref(v, n.ResourceID).Pending()
	case api.ContractProposal:
		return notice, store.Contracts.Ref(v, n.ResourceID).Status == api.ContractProposed
	case api.ApprovalWaiting:
		approval := store.Approvals.Ref(v, n.ResourceID)
		notice.InvocationID = approval.InvocationID
		return notice, approval.Status == api.ApprovalPending
	case api.InvocationExpired:
		notice.InvocationID = n.ResourceID
	}
	return notice, true
}

func (o *Outbox) dropOldNotices(ctx context.Context) error {
	const batch = 500
	for {
		old, err := o.Read(ctx, txn.Nobody, func(v *txn.Viewer) ([]store.Notice, error) {
			return store.NoticesByTime.Below(v, store.SortableTime(v.Now.Add(-noticeLife)), batch), nil
		})
		err = cmp.Or(err, txn.InScopes(ctx, o.Kernel, old, noticeScope, func(e *txn.Editor, n store.Notice) { store.Notices.Delete(e.Tx, n.ID) }))
		if err != nil || len(old) < batch {
			return err
		}
	}
}

// ReturnNotices puts back, each in its old place, notices that [Outbox.Notices] handed over and that never arrived.
func (o *Outbox) ReturnNotices(ctx context.Context, actor txn.Actor, agentRef string, notices []api.Notice) error {
	agent, err := o.Read(ctx, actor, func(v *txn.Viewer) (store.Agent, error) { return v.OwnAgent(agentRef) })
	if err != nil {
		return err
	}
	scope := store.Inbox(agent.ID)
	return o.Do(ctx, txn.Nobody, scope, func(e *txn.Editor) error {
		for _, n := range notices {
			store.Notices.Put(e.Tx, store.Notice{ID: n.ID, Scope: scope, AgentID: agent.ID, Kind: n.Kind, ResourceID: n.ResourceID, CreatedAt: n.CreatedAt})
		}
		e.Tx.Notify(noticeTopic(agent.ID))
		return nil
	})
}
