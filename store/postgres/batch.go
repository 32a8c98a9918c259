package postgres

import (
	"context"
	"errors"
	"hash/fnv"
	"iter"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/parley-relay/parley/store"
	"github.com/parley-relay/parley/store/internal/engine"
)

// batch is one database transaction, shared by many updates.
//
// Statements wait in a pipeline until some update needs an answer. Updates in different
// scopes cannot affect each other, so each scope runs as a coroutine that pauses at a
// read, and one round trip answers all of them.
type batch struct {
	send     func(*pgx.Batch) error
	pipeline *pgx.Batch
	cache    *engine.Cache // nil once this batch has changed authority

	topics []store.Topic
	err    error
}

// tx is the [store.Tx] of one scope in a batch.
type tx struct {
	reader
	batch  *batch
	writes int
}

func (t *tx) exec(sql string, args ...any) {
	t.writes++
	t.batch.pipeline.Queue(sql, args...)
}

func (t *tx) Notify(topic store.Topic) { t.batch.topics = append(t.batch.topics, topic) }

func (s *Store) commit(jobs []*engine.Job) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		s.failing.Store(true)
		return classify(err)
	}
	defer conn.Release()

	b := &batch{
		send:     func(p *pgx.Batch) error { return conn.SendBatch(ctx, p).Close() },
		pipeline: new(pgx.Batch),
	}
	lanes := map[store.Scope][]*engine.Job{}
	for _, job := range jobs {
		lanes[job.Scope] = append(lanes[job.Scope], job)
	}
	b.cache = s.epochs.cacheFor(b.begin(slices.Collect(maps.Keys(lanes))))
	b.run(lanes[store.Authority])
	delete(lanes, store.Authority)
	b.run(slices.Collect(maps.Values(lanes))...)
	if b.cache == nil {
		b.pipeline.Queue(nextEpoch)
	}
	b.pipeline.Queue("COMMIT")
	if b.flush(); b.err != nil {
		_, _ = conn.Exec(ctx, "ROLLBACK") // if this fails too, the pool drops the connection
		if errors.Is(b.err, store.ErrUnavailable) {
			s.failing.Store(true)
		}
		return b.err
	}
	s.Wake(b.topics)
	s.gossip.tell(b.topics)
	return nil
}

// begin takes the locks, in one order on every node, and returns the epoch.
func (b *batch) begin(scopes []store.Scope) (epoch string) {
	b.pipeline.Queue("BEGIN ISOLATION LEVEL READ COMMITTED")
	if slices.Contains(scopes, store.Authority) {
		b.pipeline.Queue("SELECT pg_advisory_xact_lock($1)", lockID(store.Authority))
	} else {
		ids := make([]int64, len(scopes))
		for i, scope := range scopes {
			ids[i] = lockID(scope)
		}
		slices.Sort(ids)
		b.pipeline.Queue("SELECT pg_advisory_xact_lock_shared($1)", lockID(store.Authority))
		b.pipeline.Queue("SELECT count(pg_advisory_xact_lock(id)) FROM unnest($1::bigint[]) id", ids)
	}
	b.pipeline.Queue(readEpoch).QueryRow(func(row pgx.Row) error { return row.Scan(&epoch) })
	b.flush()
	return epoch
}

func lockID(scope store.Scope) int64 {
	h := fnv.New64a()
	h.Write([]byte("parley/" + scope))
	return int64(h.Sum64())
}

func (b *batch) flush() {
	if b.err == nil && b.pipeline.Len() > 0 {
		b.err = classify(b.send(b.pipeline))
	}
	b.pipeline = new(pgx.Batch)
}

// run runs the jobs of each lane in order, and the lanes in step with each other.
func (b *batch) run(lanes ...[]*engine.Job) {
	paused := make([]func() (struct{}, bool), len(lanes))
	for i, jobs := range lanes {
		paused[i], _ = iter.Pull(b.lane(jobs)) // each is run to its end, so none needs stopping
	}
	for {
		paused = slices.DeleteFunc(paused, func(resume func() (struct{}, bool)) bool {
			_, pausedAgain := resume()
			return !pausedAgain
		})
		if len(paused) == 0 {
			return
		}
		b.flush()
	}
}

func (b *batch) lane(jobs []*engine.Job) iter.Seq[struct{}] {
	return func(pause func(struct{}) bool) {
		t := &tx{batch: b}
		t.reader = reader{
			err:   &b.err,
			cache: func() *engine.Cache { return b.cache },
			ask: func(sql string, args []any, read func(pgx.Rows) error) error {
				b.pipeline.Queue(sql, args...).Query(read)
				pause(struct{}{})
				return b.err
			},
		}
		for _, job := range jobs {
			if before := t.writes; !t.Failed() {
				t.fail(job.Run(t, func() bool { return t.writes > before }))
			}
		}
	}
}
