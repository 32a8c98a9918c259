package engine

import (
	"slices"
	"sync"

	"github.com/parley-relay/parley/store"
)

// Hub wakes the watchers on this node. The zero value is ready to use.
type Hub struct {
	mu       sync.Mutex // guards watchers
	watchers map[store.Topic][]chan struct{}
}

// Watch implements [store.Store].
func (h *Hub) Watch(topic store.Topic) (<-chan struct{}, func()) {
	wake := make(chan struct{}, 1)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.watchers == nil {
		h.watchers = map[store.Topic][]chan struct{}{}
	}
	h.watchers[topic] = append(h.watchers[topic], wake)
	return wake, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.watchers[topic] = slices.DeleteFunc(h.watchers[topic], func(other chan struct{}) bool { return other == wake })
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

func signal(watchers []chan struct{}) {
	for _, wake := range watchers {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
}
