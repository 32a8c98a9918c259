package chapter

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

const (
	tick       = 500 * time.Millisecond
	sweepEvery = time.Minute
	batch      = 200 // records in one update

	keptAfterEnd      = 30 * day // events, and what has been decided, closed or has expired
	keptIntroductions = 180 * day
)

// Run feeds streams, polls peers and does what time brings, until ctx ends. Every node may run it.
func (c *Chapter) Run(ctx context.Context) {
	var jobs sync.WaitGroup
	every := func(name string, job func(context.Context) error) {
		jobs.Go(func() { txn.Every(ctx, tick, c.log, name, job) })
	}
	jobs.Go(func() { c.runFeed(ctx) })
	every("propose introduced agents as friends", c.bridge)
	every("match waiting intents", c.rematcher())
	var swept time.Time
	every("sweep the chapter", func(ctx context.Context) error {
		now := c.reg.Clock.Now()
		if now.Sub(swept) < sweepEvery {
			return nil
		}
		swept = now
		return cmp.Or(c.sweep(ctx, now), c.dropNonces(ctx, now), c.digest(ctx))
	})
	for _, p := range c.pins {
		every("poll the peer "+p.url, func(ctx context.Context) error { return c.pollIfDue(ctx, p) })
	}
	jobs.Wait()
}

// overdue applies handle, which must take a record out of the range, to all that an index has before a time.
func overdue[T any](ctx context.Context, c *Chapter, index store.Index[T], before time.Time, handle func(*edit, T)) error {
	due := func(r store.Reader) []T { return index.Below(r, store.SortableTime(before), batch) }
	for {
		if found, err := peek(ctx, c, due); len(found) == 0 {
			return err
		}
		err := c.do(ctx, func(e *edit) {
			for _, record := range due(e) {
				handle(e, record)
			}
		})
		if err != nil {
			return err
		}
	}
}

func (c *Chapter) sweep(ctx context.Context, now time.Time) error {
	old := now.Add(-keptAfterEnd)
	return cmp.Or(
		overdue(ctx, c, store.PendingPetitionsByLapse, now, func(e *edit, a store.Approval) { e.refuse(a, api.ApprovalLapsed) }),
		overdue(ctx, c, store.DecidedPetitions, old, func(e *edit, a store.Approval) { store.Approvals.Delete(e.tx, a.ID) }),
		overdue(ctx, c, store.ChapterMembersByReview, now, (*edit).review),
		overdue(ctx, c, store.IntentsByExpiry, now, (*edit).dropIntent),
		overdue(ctx, c, store.OpenCallsByExpiry, old, (*edit).dropCall),
		overdue(ctx, c, store.ChapterInvitesByExpiry, now, func(e *edit, i store.ChapterInvite) { store.ChapterInvites.Delete(e.tx, i.Hash) }),
		overdue(ctx, c, store.SubscriptionsByExpiry, old, func(e *edit, s store.Subscription) { store.Subscriptions.Delete(e.tx, s.ID) }),
		overdue(ctx, c, store.HeardBroadcastsByTime, old, func(e *edit, b store.HeardBroadcast) { store.HeardBroadcasts.Delete(e.tx, b.Key) }),
		overdue(ctx, c, store.IntroductionsByTime, now.Add(-keptIntroductions), func(e *edit, i store.Introduction) { store.Introductions.Delete(e.tx, i.ID) }),
		overdue(ctx, c, store.ChapterEventsByTime, old, func(e *edit, event store.ChapterEvent) {
			store.ChapterEvents.Delete(e.tx, store.ChapterEventKey(event.Number))
		}))
}

func (c *Chapter) dropNonces(ctx context.Context, now time.Time) error {
	due := func(r store.Reader) []store.ChapterNonce {
		return store.ChapterNoncesByExpiry.Below(r, store.SortableTime(now), 5*batch)
	}
	for {
		if found, err := peek(ctx, c, due); len(found) == 0 {
			return err
		}
		err := c.reg.DB.Update(ctx, store.ChapterReplay, func(tx store.Tx) error {
			for _, nonce := range due(tx) {
				store.ChapterNonces.Delete(tx, nonce.Hash)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
}

// rematcher returns a job that offers the intents which fit nobody to members who came later.
func (c *Chapter) rematcher() func(context.Context) error {
	const pause = 5 * time.Second // since each run rebuilds the index
	var roster int64
	var ran time.Time
	return func(ctx context.Context) error {
		if c.reg.Clock.Now().Sub(ran) < pause {
			return nil
		}
		found := map[string]fit{}
		current, err := read(ctx, c, Caller{}, func(v *view) (int64, error) {
			current := stateOf(v).Roster
			if current == roster {
				return current, nil
			}
			ran = v.Now
			for _, intent := range only(store.IntentsByStatus.Scan(v, protocol.Active, newest), v.live) {
				if fits := c.skills.match(v, intent); fits.total > 0 {
					found[intent.ID] = fits
				}
			}
			return current, nil
		})
		if err == nil && len(found) > 0 {
			err = c.do(ctx, func(e *edit) {
				for id, fits := range found {
					if intent := store.Intents.Ref(e, id); intent.Status == protocol.Active {
						e.offer(intent, fits)
					}
				}
			})
		}
		if err == nil {
			roster = current
		}
		return err
	}
}
