package postgres

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// overtakeAfter is how long reads queue behind a slow one before they take another connection.
const overtakeAfter = 5 * time.Millisecond

// sharedReads sends the reads that are waiting in one round trip, which costs both
// ends far more than the reads themselves. A lone read goes at once.
type sharedReads struct {
	pool *pgxpool.Pool
	turn chan struct{}

	mu   sync.Mutex // guards next
	next *flight
}

type flight struct {
	queries pgx.Batch
	epoch   *string // nil unless some view wants it
	landed  chan struct{}
	err     error
}

// ask is an [asker].
func (s *sharedReads) ask(sql string, args []any, read func(pgx.Rows) error) error {
	return s.join(func(f *flight) { f.queries.Queue(sql, args...).Query(read) }).err
}

// epoch returns one that was read after the call began. The views of a flight share the read.
func (s *sharedReads) epoch() (string, error) {
	f := s.join(func(f *flight) {
		if f.epoch == nil {
			f.epoch = new(string)
			readEpoch(&f.queries, f.epoch)
		}
	})
	return *f.epoch, f.err
}

// join adds to the next flight, and returns it once it has landed. Whoever starts one sends it.
func (s *sharedReads) join(add func(*flight)) *flight {
	s.mu.Lock()
	first := s.next == nil
	if first {
		s.next = &flight{landed: make(chan struct{})}
	}
	f := s.next
	add(f)
	s.mu.Unlock()
	if first {
		s.send(f)
	}
	<-f.landed
	return f
}

func (s *sharedReads) send(f *flight) {
	defer close(f.landed)
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-time.After(overtakeAfter):
	}
	runtime.Gosched() // whoever is ready to join does so now, and nobody is waited for
	s.mu.Lock()
	s.next = nil
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	f.err = classify(s.pool.SendBatch(ctx, &f.queries).Close())
}
