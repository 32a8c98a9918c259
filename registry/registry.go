// Package registry owns who and what exists: users, accounts, credentials, agents and their capabilities.
package registry

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/parley-relay/parley/internal/domain/egress"
	"github.com/parley-relay/parley/internal/domain/txn"
)

// Registry is the directory of one relay.
type Registry struct {
	*txn.Kernel
	Egress *egress.Egress
}

// New returns a Registry. Call [Registry.Run] for its background work.
func New(config txn.Config) *Registry {
	k := &txn.Kernel{Config: config}
	return &Registry{Kernel: k, Egress: egress.New(k)}
}

// Run refreshes cards and saves sightings until ctx ends.
func (reg *Registry) Run(ctx context.Context, log *slog.Logger) {
	var jobs sync.WaitGroup
	jobs.Go(func() { txn.Every(ctx, time.Second, log, "refresh cards", reg.refreshDueCards) })
	jobs.Go(func() { txn.Every(ctx, 5*time.Second, log, "save sightings", reg.SaveSightings) })
	jobs.Go(func() { txn.Every(ctx, time.Minute, log, "prune sent forms", reg.pruneSubmissions) })
	jobs.Wait()
	_ = reg.SaveSightings(context.WithoutCancel(ctx)) // they are only rough anyway
}
