package auth

import (
	"context"
	"runtime"
	"time"

	"github.com/parley-relay/parley/api"
)

const (
	coresPerHash = 8 // hashing passwords gets an eighth of the processors
	longestRest  = 250 * time.Millisecond
	maxWaiting   = 256
)

// turns lets hashes run in the order of their arrival, on a bounded share of the processors.
type turns struct {
	running, waiting chan struct{}
	// With fewer than coresPerHash processors, even one hash at a time is too much. So
	// after each, its place stays taken for this many times as long as the hash took.
	rest float64
}

func newTurns(cores int) *turns {
	return &turns{
		running: make(chan struct{}, max(1, cores/coresPerHash)),
		waiting: make(chan struct{}, maxWaiting),
		rest:    max(0, coresPerHash/float64(cores)-1),
	}
}

var hashing = newTurns(runtime.GOMAXPROCS(0))

// take waits for a turn, and runs hash in it.
func (t *turns) take(ctx context.Context, hash func()) error {
	select {
	case t.waiting <- struct{}{}:
		defer func() { <-t.waiting }()
	default:
		return api.Errorf(api.RateLimited, "too many people are signing in at once").WithHint("wait, then try again").RetryIn(10 * time.Second)
	}
	select {
	case t.running <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	start := time.Now()
	hash()
	rest := time.Duration(t.rest * float64(time.Since(start)))
	time.AfterFunc(min(rest, longestRest), func() { <-t.running })
	return nil
}
