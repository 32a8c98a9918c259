package postgres

import (
	"context"
	"errors"
	"hash/fnv"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/parley-relay/parley/store"
	"github.com/parley-relay/parley/store/internal/engine"
)

// batch is one database transaction, shared by many updates.
//
// Statements wait in a pipeline until some update needs an answer. Updates in different
// scopes cannot affect each other, so each scope runs in a [lane] that pauses at a
// read, and one round trip answers all of them.
type batch struct {
	send     func(*pgx.Batch) error
	pipeline *pgx.Batch

	// Each change of authority gives the batch an empty cache of its own. With none, a
	// revoke would ask again for the same agents at each of the calls that it ends.
	cache            *engine.Cache
	changedAuthority bool

	payloads, invocations, entries bulk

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
	scopes := map[store.Scope][]*engine.Job{}
	for _, job := range jobs {
		scopes[job.Scope] = append(scopes[job.Scope], job)
	}
	b.cache = s.epochs.cacheFor(b.begin(slices.Collect(maps.Keys(scopes))))
	s.run(b, scopes[store.Authority])
	delete(scopes, store.Authority)
	s.run(b, slices.Collect(maps.Values(scopes))...)
	if b.changedAuthority {
		b.pipeline.Queue(nextEpoch)
	}
	b.pipeline.Queue("COMMIT")
	b.flush()
	if b.err != nil {
		_, _ = conn.Exec(ctx, "ROLLBACK") // if this fails too, the pool drops the connection
		if errors.Is(b.err, store.ErrUnavailable) {
			s.failing.Store(true)
		}
		s.leaveIfReadOnly(b.err)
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
	readEpoch(b.pipeline, &epoch)
	b.flush()
	return epoch
}

func lockID(scope store.Scope) int64 {
	h := fnv.New64a()
	h.Write([]byte("parley/" + scope))
	return int64(h.Sum64())
}

func (b *batch) flush() {
	defer engine.Recover(&b.err) // rows are encoded and read here, outside any job
	all := new(pgx.Batch)        // with the new rows first, since the rest may read or delete them
	b.payloads.drainInto(all, insertPayloads)
	b.invocations.drainInto(all, insertInvocations)
	b.entries.drainInto(all, insertAudit)
	all.QueuedQueries = append(all.QueuedQueries, b.pipeline.QueuedQueries...)
	if b.err == nil && all.Len() > 0 {
		b.err = classify(b.send(all))
	}
	b.pipeline = new(pgx.Batch)
}

// run runs the jobs of each scope in order, and the scopes in step with each other.
func (s *Store) run(b *batch, scopes ...[]*engine.Job) {
	for i, jobs := range scopes {
		if i == len(s.lanes) {
			s.lanes = append(s.lanes, newLane())
		}
		s.lanes[i].batch, s.lanes[i].jobs = b, jobs
	}
	for running := slices.Clone(s.lanes[:len(scopes)]); ; b.flush() {
		running = slices.DeleteFunc(running, func(l *lane) bool {
			paused, _ := l.resume()
			return !paused
		})
		if len(running) == 0 {
			return
		}
	}
}
