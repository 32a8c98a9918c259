package txn

import (
	"context"
	"time"

	"github.com/parley-relay/parley/internal/domain/room"
	"github.com/parley-relay/parley/store"
)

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
