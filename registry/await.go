package registry

import (
	"context"
	"time"

	"github.com/parley-relay/parley/store"
)

// RecheckEvery is how soon a waiter notices a change whose notification was lost.
const RecheckEvery = 3 * time.Second

// Await calls check now and after each change to the topic, until it is done or fails.
// When the wait is over, or the node drains, it calls check once more, with last set.
func (reg *Registry) Await(ctx context.Context, topic store.Topic, wait time.Duration, check func(last bool) (done bool, err error)) error {
	// Subscribe before reading: a change between the two would otherwise wait for a recheck.
	wake, stop := reg.DB.Watch(topic)
	defer stop()
	for end := time.Now().Add(wait); ; {
		left := time.Until(end)
		if done, err := check(left <= 0); done || err != nil || left <= 0 {
			return err
		}
		select {
		case <-wake:
		case <-time.After(min(left, RecheckEvery)):
		case <-reg.Draining:
			end = time.Now()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
