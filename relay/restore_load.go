package relay

import (
	"context"
	"errors"
	"time"

	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// DistrustRestored allows for whatever was revoked after a backup was taken, in a store that
// was just loaded from it. What can be had again cheaply ends. The rest waits for its owner.
func DistrustRestored(ctx context.Context, db store.Store, backupAt time.Time) error {
	reg := registry.New(registry.Config{DB: db, Clock: time.Now})
	return errors.Join(reg.DistrustRestored(ctx, backupAt), grants.DistrustRestored(ctx, reg))
}
