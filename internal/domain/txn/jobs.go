package txn

import (
	"context"
	"log/slog"
	"time"

	"github.com/parley-relay/parley/store"
)

// Every runs a job now and at each interval until ctx ends. It logs the first of a
// run of failures, so that an outage is one line.
func Every(ctx context.Context, interval time.Duration, log *slog.Logger, name string, job func(context.Context) error) {
	EveryOrOnWake(ctx, interval, nil, log, name, job)
}

// EveryOrOnWake is Every for a job that also runs when it is woken.
func EveryOrOnWake(ctx context.Context, interval time.Duration, wake <-chan struct{}, log *slog.Logger, name string, job func(context.Context) error) {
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

// InScopes applies fn to records of many scopes, with one update for each scope.
func InScopes[T any](ctx context.Context, k *Kernel, records []T, scopeOf func(T) store.Scope, fn func(*Editor, T)) error {
	for scope, group := range GroupBy(records, scopeOf) {
		err := k.Do(ctx, Nobody, scope, func(e *Editor) error {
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

func GroupBy[T any, K comparable](records []T, key func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, record := range records {
		groups[key(record)] = append(groups[key(record)], record)
	}
	return groups
}
