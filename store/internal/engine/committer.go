// Package engine owns what every storage engine needs: grouping updates into
// commits, caching authority, and waking watchers.
package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/parley-relay/parley/store"
)

// maxBatch bounds both the queue and one commit.
const maxBatch = 256

// Job is one call of Update.
type Job struct {
	Scope store.Scope

	ctx  context.Context
	fn   func(store.Tx) error
	err  error
	done chan error
}

// Run runs the job's function. wrote reports whether tx has changed since Run began.
// If Run returns an error, the batch holds half a job and must be rolled back.
func (j *Job) Run(tx store.Tx, wrote func() bool) (abort error) {
	defer Recover(&abort)
	j.err = j.ctx.Err()
	if j.err != nil {
		return nil
	}
	j.err = j.fn(tx)
	if j.err != nil && wrote() {
		return j.err
	}
	return nil
}

// Recover turns a panic into the error of its transaction. Defer it. Commits run on
// a goroutine of their own, where a panic would end the process.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic in a transaction: %v\n%s", cause, debug.Stack())
	}
}

// Committer gives the updates that are waiting one commit between them. It has no
// timer: a lone update commits at once, and batches grow only under load.
type Committer struct {
	commit func(batch []*Job) error
	queue  chan *Job
	idle   sync.WaitGroup

	mu     sync.RWMutex // orders sends on queue with its closing
	closed bool
}

// StartCommitter returns a running Committer. commit must run the batch in one
// transaction, and commit all of it or return an error.
func StartCommitter(commit func(batch []*Job) error) *Committer {
	c := &Committer{commit: commit, queue: make(chan *Job, maxBatch)}
	c.idle.Go(c.run)
	return c
}

// Update implements [store.Store]. A job that has begun is waited for even if ctx
// ends, so the caller always learns whether it committed.
func (c *Committer) Update(ctx context.Context, scope store.Scope, fn func(store.Tx) error) error {
	job := &Job{Scope: scope, ctx: ctx, fn: fn, done: make(chan error, 1)}
	c.mu.RLock()
	if c.closed {
		c.mu.RUnlock()
		return fmt.Errorf("%w: it is closed", store.ErrUnavailable)
	}
	c.queue <- job
	c.mu.RUnlock()
	return <-job.done
}

// Stop finishes the queued jobs and refuses later ones.
func (c *Committer) Stop() {
	c.mu.Lock()
	if !c.closed {
		c.closed = true
		close(c.queue)
	}
	c.mu.Unlock()
	c.idle.Wait()
}

func (c *Committer) run() {
	for job := range c.queue {
		c.gather()
		batch := []*Job{job}
		for len(batch) < maxBatch && len(c.queue) > 0 {
			batch = append(batch, <-c.queue)
		}
		c.settle(batch)
	}
}

// gather lets whoever is about to queue a job do so. With nothing else to run it takes no time.
func (c *Committer) gather() {
	for seen := -1; len(c.queue) > seen; runtime.Gosched() {
		seen = len(c.queue)
	}
}

// settle answers every job of the batch. If one of them spoils the commit, halving
// finds it, and the others go through.
func (c *Committer) settle(batch []*Job) {
	err := c.commit(batch)
	if err != nil && len(batch) > 1 && !errors.Is(err, store.ErrUnavailable) {
		c.settle(batch[:len(batch)/2])
		c.settle(batch[len(batch)/2:])
		return
	}
	for _, job := range batch {
		if err != nil {
			job.err = err
		}
		job.done <- job.err
	}
}
