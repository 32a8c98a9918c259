package txn

import (
	"context"
	"log/slog"
	"time"

	"github.com/parley-relay/parley/internal/domain/room"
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

// GroupBy sorts records into groups by a key.
func GroupBy[T any, K comparable](records []T, key func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, record := range records {
		groups[key(record)] = append(groups[key(record)], record)
	}
	return groups
}

// RecheckEvery is how soon a waiter notices a change whose notification was lost.
const RecheckEvery = 3 * time.Second

// Await calls check now and after each change to the topic, until it is done or fails.
// When the wait is over, or the node drains, it calls check once more, with last set.
func (k *Kernel) Await(ctx context.Context, topic store.Topic, wait time.Duration, check func(last bool) (done bool, err error)) error {
	return k.AwaitAfter(ctx, topic, 0, wait, check)
}

// AwaitAfter is Await for something that was unfinished a moment ago. Its first check waits
// for a change too, but no longer than pause, in case one came in that moment.
func (k *Kernel) AwaitAfter(ctx context.Context, topic store.Topic, pause, wait time.Duration, check func(last bool) (done bool, err error)) error {
	room.From(ctx).Release() // what is waited for may need the room
	// Subscribe before reading: a change between the two would otherwise wait for a recheck.
	wake, stop := k.DB.Watch(topic)
	defer stop()
	for end := time.Now().Add(wait); ; pause = RecheckEvery {
		if pause > 0 {
			room.From(ctx).Pause()
			select {
			case <-wake:
			case <-time.After(min(time.Until(end), pause)):
			case <-k.Draining:
				end = time.Now()
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		last := time.Until(end) <= 0
		if done, err := check(last); done || err != nil || last {
			return err
		}
	}
}
