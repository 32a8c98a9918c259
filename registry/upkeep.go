package registry

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// Run refreshes cards and saves sightings until ctx ends.
func (reg *Registry) Run(ctx context.Context, log *slog.Logger) {
	var jobs sync.WaitGroup
	jobs.Go(func() { Every(ctx, time.Second, log, "refresh cards", reg.refreshDueCards) })
	jobs.Go(func() { Every(ctx, 5*time.Second, log, "save sightings", reg.saveSightings) })
	jobs.Wait()
	_ = reg.saveSightings(context.WithoutCancel(ctx)) // they are only rough anyway
}

// Every runs a job now and at each interval until ctx ends. It logs the first of a
// run of failures, so that an outage is one line.
func Every(ctx context.Context, interval time.Duration, log *slog.Logger, name string, job func(context.Context) error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for failing := false; ; {
		err := job(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			log.Error("background job failed; it will keep trying", "job", name, "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}
