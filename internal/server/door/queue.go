package door

import (
	"context"
	"sync"

	"github.com/parley-relay/parley/api"
)

// maxQueue bounds the requests that wait under one key.
const maxQueue = 128

// queues lets one request at a time through for each key, in the order of their arrival.
type queues struct {
	mu    sync.Mutex // guards byKey, and the length of each queue
	byKey map[string]*queue
}

type queue struct {
	front  chan struct{}
	length int
}

// enter waits until the request is at the front of the key's queue.
func (qs *queues) enter(ctx context.Context, key string) (leave func(), err error) {
	q, length := qs.resize(key, 1)
	if length > maxQueue {
		qs.resize(key, -1)
		return nil, api.Errorf(api.RateLimited, "there are too many attempts at once").WithHint("wait, then try again").RetryIn(guessEvery)
	}
	select {
	case q.front <- struct{}{}:
		return func() {
			<-q.front
			qs.resize(key, -1)
		}, nil
	case <-ctx.Done():
		qs.resize(key, -1)
		return nil, ctx.Err()
	}
}

func (qs *queues) resize(key string, by int) (q *queue, length int) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q = qs.byKey[key]
	if q == nil {
		q = &queue{front: make(chan struct{}, 1)}
		qs.byKey[key] = q
	}
	q.length += by
	if q.length == 0 {
		delete(qs.byKey, key)
	}
	return q, q.length
}
