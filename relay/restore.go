package relay

import (
	"context"
	"errors"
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
