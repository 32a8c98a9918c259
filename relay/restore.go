package relay

import (
	"context"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// AbandonOpenCalls ends every open call of a store that was restored from a backup.
// Any of them may have run since the backup was made, so none may be delivered.
func AbandonOpenCalls(ctx context.Context, db store.Store) (ended int, err error) {
	reg := registry.New(registry.Config{DB: db, Clock: time.Now})
	for {
		open, err := registry.Write(ctx, reg, registry.Nobody, store.Authority, func(e *registry.Editor) ([]store.Invocation, error) {
			open := e.Due(e.Now.AddDate(100, 0, 0), sweepBatch)
			for _, inv := range open {
				if inv.Detail.HasWebhooks { // they are sealed, and there is no master key here
					saveWebhooks(e, &inv, nil)
				}
				finish(e, &inv, failure(api.OutcomeUnknown, "the relay was restored from a backup, so the call may or may not have run"))
			}
			return open, nil
		})
		if ended += len(open); len(open) == 0 {
			return ended, err
		}
	}
}
