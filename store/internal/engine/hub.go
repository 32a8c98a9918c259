package engine

import (
	"sync"

	"github.com/parley-relay/parley/store"
)

// Hub wakes the watchers on this node. The zero value is ready to use.
type Hub struct {
	mu       sync.Mutex // guards watchers
	watchers map[store.Topic]map[chan struct{}]struct{}
}

// Watch implements [store.Store].
func (h *Hub) Watch(topic store.Topic) (<-chan struct{}, func()) {
	wake := make(chan struct{}, 1)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.watchers == nil {
		h.watchers = map[store.Topic]map[chan struct{}]struct{}{}
	}
	if h.watchers[topic] == nil {
		h.watchers[topic] = map[chan struct{}]struct{}{}
	}
	h.watchers[topic][wake] = struct{}{}
	return wake, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.watchers[topic], wake)
		if len(h.watchers[topic]) == 0 {
			delete(h.watchers, topic)
		}
	}
}

// Wake signals the watchers of the topics.
func (h *Hub) Wake(topics []store.Topic) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, topic := range topics {
		signal(h.watchers[topic])
	}
}

// WakeAll signals every watcher, for when notifications may have been missed.
func (h *Hub) WakeAll() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, watchers := range h.watchers {
		signal(watchers)
	}
}

func signal(watchers map[chan struct{}]struct{}) {
	for wake := range watchers {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
}
