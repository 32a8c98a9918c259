package chapter

import (
	"context"
	"maps"
	"slices"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/store"
)

const (
	subscriptionLife = 30 * day
	maxSubscriptions = 100 // active, of one member
)

// Subscribe accepts topics above the caller's score too: their events come once it has risen.
func (c *Chapter) Subscribe(ctx context.Context, caller Caller, req protocol.SubscribeRequest) (protocol.Subscribed, error) {
	if len(req.Topics) == 0 {
		return protocol.Subscribed{}, api.Errorf(api.InvalidRequest, "topics must name at least one topic")
	}
	known := slices.Sorted(maps.Keys(protocol.Topics))
	var topics []string
	for _, topic := range req.Topics {
		if err := requireChoice("a topic", topic, known...); err != nil {
			return protocol.Subscribed{}, err
		}
		if !slices.Contains(topics, topic) {
			topics = append(topics, topic)
		}
	}
	return write(ctx, c, caller, func(e *edit) (protocol.Subscribed, error) {
		if len(e.subscriptions()) >= maxSubscriptions {
			return protocol.Subscribed{}, api.Errorf(api.RateLimited, "you have reached the limit of %d subscriptions", maxSubscriptions).WithHint("cancel one first")
		}
		if err := e.spend(); err != nil {
			return protocol.Subscribed{}, err
		}
		s := store.Subscription{ID: store.NewID(), Member: e.me.ID, Topics: topics, After: e.state.LastEvent, CreatedAt: e.Now, ExpiresAt: e.Now.Add(subscriptionLife)}
		store.Subscriptions.Put(e.tx, s)
		return protocol.Subscribed{Subscription: e.showSubscription(s)}, nil
	})
}

func (v *view) active(s store.Subscription) bool {
	return !s.Cancelled && !store.Passed(s.ExpiresAt, v.Now)
}

func (v *view) subscriptions() []store.Subscription {
	return only(store.SubscriptionsByMember.Scan(v, v.me.ID, store.Range{Desc: true}), v.active)
}

func (v *view) subscription(id string) (store.Subscription, error) {
	s, found := store.Subscriptions.Get(v, id)
	if !found || s.Member != v.me.ID || !v.active(s) {
		return store.Subscription{}, notFound("subscription")
	}
	return s, nil
}

func (v *view) showSubscription(s store.Subscription) protocol.Subscription {
	return protocol.Subscription{ID: s.ID, Subscriber: v.me.AgentID, Topics: s.Topics, Delivery: "stream", Active: v.active(s), CreatedAt: protocol.At(s.CreatedAt)}
}

// Subscriptions lists the caller's active ones.
func (c *Chapter) Subscriptions(ctx context.Context, caller Caller) (protocol.Subscriptions, error) {
	return read(ctx, c, caller, func(v *view) (protocol.Subscriptions, error) {
		shown := each(v.subscriptions(), v.showSubscription)
		return protocol.Subscriptions{Subscriptions: shown, Total: len(shown)}, nil
	})
}

// Unsubscribe cancels a subscription, which ends its streams on every node.
func (c *Chapter) Unsubscribe(ctx context.Context, caller Caller, id string) (protocol.Ended, error) {
	return write(ctx, c, caller, func(e *edit) (protocol.Ended, error) {
		s, err := e.subscription(id)
		if err != nil {
			return protocol.Ended{}, err
		}
		s.Cancelled = true
		store.Subscriptions.Put(e.tx, s)
		e.changed(e.me.ID)
		return protocol.Ended{SubscriptionID: id, Cancelled: true}, nil
	})
}
