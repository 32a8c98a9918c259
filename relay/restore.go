package relay

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
	"github.com/parley-relay/parley/store/upgrade"
)

// AbandonOpenCalls ends every open call of a store that was restored from a backup.
// Any of them may have run since the backup was made, so none may be delivered.
func AbandonOpenCalls(ctx context.Context, db store.Store) (ended int, err error) {
	if err := upgrade.Run(ctx, db); err != nil {
		return 0, err
	}
	reg := registry.New(txn.Config{DB: db, Clock: time.Now})
	for {
		open, err := reg.Write(ctx, txn.Nobody, store.Authority, func(e *txn.Editor) ([]store.Invocation, error) {
			open := e.Due(e.Now.AddDate(100, 0, 0), sweepBatch)
			for _, inv := range open {
				forgetWebhooks(e, &inv)
				finish(e, &inv, failure(api.OutcomeUnknown, "the relay was restored from a backup, so the call may or may not have run"))
			}
			return open, nil
		})
		ended += len(open)
		if len(open) == 0 {
			return ended, err
		}
	}
}

// DistrustRestored allows for whatever was revoked after a backup was taken, in a store that
// was just loaded from it. What can be had again cheaply ends. The rest waits for its owner.
func DistrustRestored(ctx context.Context, db store.Store, backupAt time.Time) error {
	reg := registry.New(txn.Config{DB: db, Clock: time.Now})
	return errors.Join(reg.DistrustRestored(ctx, backupAt), grants.DistrustRestored(ctx, reg))
}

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
