// Package relay owns the life of an invocation: accepting it, delivering it to a pull
// agent's inbox or a push agent's gateway, and ending it exactly once.
//
// A call is stored before it is acknowledged, and its delivery is stored before it is
// delivered. Nothing that matters is only in memory, so any node can carry on from any
// other. moves.go has the moves between phases, and view.go what each party may see.
package relay

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// Config holds a relay's settings. A zero value turns its feature off.
type Config struct {
	Quota             int64 // bytes a day for each user; see quota.go
	RetainPayloads    time.Duration
	RetainInvocations time.Duration
}

// Relay carries calls between agents.
type Relay struct {
	Pusher Pusher // set it before serving

	config      Config
	reg         *registry.Registry
	log         *slog.Logger
	idleWorkers idleWorkers
	usage       usage
	screens     []Screen
}

// New returns a Relay that follows revocations. Call [Relay.Run] for its background work.
func New(reg *registry.Registry, g *grants.Grants, config Config, log *slog.Logger) *Relay {
	g.Revoked.Add(endCallsUnder)
	reg.MandateChanged.Add(rejudgeAll)
	reg.AgentDeleted.Add(endCallsOfDeleted)
	reg.Unpublished.Add(endPublicCalls)
	reg.AgentStopped.Add(endCallsOfStopped)
	reg.ModeChanged.Add(reroute)
	return &Relay{config: config, reg: reg, log: log}
}

// A Screen examines each call whose caller has standing, before its transaction. It
// returns nil if it has nothing more to check.
type Screen func(api.InvokeRequest) Judge

// A Judge has the last word on a call, in its transaction. It may add to the call's
// detail, and write in the target's scope.
type Judge func(e *txn.Editor, call grants.Call, detail *store.Detail) *api.Error

// AddScreen adds a check of every call. Call it before serving.
func (r *Relay) AddScreen(screen Screen) { r.screens = append(r.screens, screen) }

// Run pushes calls, enforces their deadlines and applies retention until ctx ends.
// It returns when each push in flight has finished or been handed on.
func (r *Relay) Run(ctx context.Context) {
	var jobs sync.WaitGroup
	every := func(interval time.Duration, name string, job func(context.Context) error) {
		jobs.Go(func() { txn.Every(ctx, interval, r.log, name, job) })
	}
	every(sweepEvery, "sweep due calls", r.sweeper())
	every(retainEvery, "apply retention", r.retainer())
	every(5*time.Second, "save usage", func(ctx context.Context) error { return r.usage.save(ctx, r.reg.DB) })
	jobs.Go(func() { r.Pusher.Run(ctx) })
	jobs.Wait()
	if err := r.usage.save(context.WithoutCancel(ctx), r.reg.DB); err != nil {
		r.log.Error("the last seconds of usage were not saved", "error", err)
	}
}
