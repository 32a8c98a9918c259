package registry

import (
	"context"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

// ReturnNotices puts back, each in its old place, notices that [Registry.Notices] handed over and that never arrived.
func (reg *Registry) ReturnNotices(ctx context.Context, actor Actor, agentRef string, notices []api.Notice) error {
	agent, err := Read(ctx, reg, actor, func(v *Viewer) (store.Agent, error) { return v.OwnAgent(agentRef) })
	if err != nil {
		return err
	}
	scope := store.Inbox(agent.ID)
	return Do(ctx, reg, Nobody, scope, func(e *Editor) error {
		for _, n := range notices {
			store.Notices.Put(e.Tx, store.Notice{ID: n.ID, Scope: scope, AgentID: agent.ID, Kind: n.Kind, ResourceID: n.ResourceID, CreatedAt: n.CreatedAt})
		}
		e.Tx.Notify(noticeTopic(agent.ID))
		return nil
	})
}
