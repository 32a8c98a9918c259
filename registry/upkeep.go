package registry

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/parley-relay/parley/store"
)

// Run refreshes cards, sends the outbox, keeps the search index current and saves sightings until ctx ends.
func (reg *Registry) Run(ctx context.Context, log *slog.Logger) {
	var jobs sync.WaitGroup
	jobs.Go(func() { Every(ctx, time.Second, log, "refresh cards", reg.refreshDueCards) })
	jobs.Go(func() { Every(ctx, 5*time.Second, log, "save sightings", reg.saveSightings) })
	jobs.Go(func() { Every(ctx, time.Minute, log, "drop old notices", reg.dropOldNotices) })
	jobs.Go(func() { Every(ctx, time.Minute, log, "prune sent forms", reg.pruneSubmissions) })
	jobs.Go(func() { Every(ctx, time.Second, log, "update the search index", reg.updateCatalogue) })
	jobs.Go(func() { reg.sendPosts(ctx, log) })
	jobs.Wait()
	_ = reg.saveSightings(context.WithoutCancel(ctx)) // they are only rough anyway
}

// Every runs a job now and at each interval until ctx ends. It logs the first of a
// run of failures, so that an outage is one line.
func Every(ctx context.Context, interval time.Duration, log *slog.Logger, name string, job func(context.Context) error) {
	everyOr(ctx, interval, nil, log, name, job)
}

// everyOr is Every for a job that also runs when it is woken.
func everyOr(ctx context.Context, interval time.Duration, wake <-chan struct{}, log *slog.Logger, name string, job func(context.Context) error) {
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
		case <-wake:
		case <-ticker.C:
		}
	}
}

// inScopes applies fn to records of many scopes, with one update for each scope.
func inScopes[T any](ctx context.Context, reg *Registry, records []T, scopeOf func(T) store.Scope, fn func(*Editor, T)) error {
	for scope, group := range groupBy(records, scopeOf) {
		err := Do(ctx, reg, Nobody, scope, func(e *Editor) error {
			for _, record := range group {
				fn(e, record)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func groupBy[T any, K comparable](records []T, key func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, record := range records {
		groups[key(record)] = append(groups[key(record)], record)
	}
	return groups
}
