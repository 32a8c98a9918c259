package postgres

import (
	"context"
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
	landed  chan struct{}
	err     error
}

// ask is an [asker]. Whoever starts a flight sends it.
func (s *sharedReads) ask(sql string, args []any, read func(pgx.Rows) error) error {
	s.mu.Lock()
	first := s.next == nil
	if first {
		s.next = &flight{landed: make(chan struct{})}
	}
	f := s.next
	f.queries.Queue(sql, args...).Query(read)
	s.mu.Unlock()
	if first {
		s.send(f)
	}
	<-f.landed
	return f.err
}

func (s *sharedReads) send(f *flight) {
	defer close(f.landed)
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-time.After(overtakeAfter):
	}
	s.mu.Lock()
	s.next = nil
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	f.err = classify(s.pool.SendBatch(ctx, &f.queries).Close())
}
