package relay

import (
	"context"
	"slices"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// ConfirmRestore takes an owner's word that all of a review should be live, and releases
// the calls that were held for no other reason. Confirming twice does nothing more.
func (r *Relay) ConfirmRestore(ctx context.Context, actor txn.Actor, req api.RestoreConfirmation) (api.RestoreConfirmed, error) {
	return r.reg.Manage(ctx, actor, func(e *txn.Editor) (api.RestoreConfirmed, error) {
		var confirmed api.RestoreConfirmed
		accountIDs, err := grants.ConfirmRestore(e, req.Hash)
		for _, id := range accountIDs {
			confirmed.Accounts = append(confirmed.Accounts, store.Accounts.Ref(e, id).Slug)
			for _, agent := range store.LiveAgentsByAccount.All(e, id) {
				confirmed.CallsReleased += releaseRestored(e, agent)
			}
		}
		return confirmed, err
	})
}

func releaseRestored(e *txn.Editor, target store.Agent) (released int) {
	for _, inv := range e.Open(target.ID) {
		expire(e, &inv)
		if inv.Phase != store.Held {
			continue
		}
		approval := store.Approvals.Ref(e, inv.Detail.ApprovalID)
		onlyRestored := slices.Equal(approval.Reasons, []string{api.AfterRestore}) && !callOf(e, &inv).NeedsApproval()
		if onlyRestored && checkDecidable(e.Viewer, approval, &inv) == nil {
			letThrough(e, &inv)
			released++
		}
	}
	return released
}
