// Package postgres keeps Parley's store in PostgreSQL, for any number of equal nodes.
//
// A scope is an advisory lock. Every update holds Authority, shared unless it changes
// it, and reads only in statements after those that lock: a statement that waited for
// a lock would still see the data from before the wait.
//
// Several queries say "x BETWEEN $1 AND $1 … ORDER BY x, id" where "x = $1 … ORDER BY id"
// is meant. Only the intended index gives that order, so the planner cannot decide
// to walk the primary key through all of history instead.
package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/parley-relay/parley/store"
	"github.com/parley-relay/parley/store/internal/engine"
)

// patience bounds one query or one commit, so that a silent database gives errors, not hangs.
const patience = 20 * time.Second

// Every query here has an index made for it, and its plan outlives the statistics of
// an empty table. A frozen node must not keep its locks. And no server default may
// let a commit return before it is durable, here and on any synchronous standby. That
// setting is made even where it is good already, so that a reload cannot weaken it.
const sessionSettings = `
	SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off;
	SET jit = off; SET plan_cache_mode = force_generic_plan;
	SET idle_in_transaction_session_timeout = '10s';
	SELECT set_config('synchronous_commit', CASE WHEN given IN ('off', 'local') THEN 'on' ELSE given END, false)
	FROM current_setting('synchronous_commit') given`

// Store is a [store.Store] on PostgreSQL.
type Store struct {
	*engine.Committer
	engine.Hub

	pool    *pgxpool.Pool
	reads   *sharedReads
	epochs  epochs
	lanes   []*lane // the committer's
	gossip  *gossip
	failing atomic.Bool // a commit has failed, and no probe has passed since
	stop    context.CancelFunc
	stopped sync.WaitGroup
}

// Open connects and brings the schema up to date.
func Open(ctx context.Context, url string) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("%w; write it as postgres://USER:PASSWORD@HOST:5432/DATABASE", err)
	}
	requirePrimary(config)
	err = migrate(ctx, config.ConnConfig)
	if errors.Is(err, pgconn.ErrReadOnlyConnection) {
		return nil, fmt.Errorf("the database only reads, so give the URL of its primary, or list every server in it: %w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("prepare the database: %w", err)
	}
	config.MaxConns = max(config.MaxConns, 8)
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sessionSettings)
		return err
	}
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	s := &Store{stop: stop}
	s.pool, err = pgxpool.NewWithConfig(background, config)
	if err != nil {
		stop()
		return nil, err
	}
	s.reads = &sharedReads{pool: s.pool, turn: make(chan struct{}, 1)}
	s.gossip = newGossip(s.pool, &s.Hub)
	s.Committer = engine.StartCommitter(s.commit)
	s.stopped.Go(func() { s.gossip.listen(background) })
	s.stopped.Go(func() { s.gossip.speak(background) })
	return s, nil
}

// View implements [store.Store].
func (s *Store) View(ctx context.Context, fn func(store.Reader) error) error {
	r := &reader{err: new(error)}
	r.ask = func(sql string, args []any, read func(pgx.Rows) error) error {
		if err := ctx.Err(); err != nil { // a query that is under way shares its round trip with others, and finishes
			return err
		}
		return s.reads.ask(sql, args, read)
	}
	r.cache = sync.OnceValue(func() *engine.Cache {
		epoch, err := s.reads.epoch()
		r.fail(err)
		if err != nil {
			return nil
		}
		return s.epochs.cacheFor(epoch)
	})
	return r.run(fn)
}

// Snapshot implements [store.Store].
func (s *Store) Snapshot(ctx context.Context, fn func(store.Reader) error) error {
	// A backup waits on its reader between queries, and holds no lock that others need.
	tx, err := s.pool.BeginTx(ctx, pgx.TxOptions{
		BeginQuery: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = 0",
	})
	if err != nil {
		return classify(err)
	}
	defer tx.Rollback(ctx) //nolint:errcheck // a read has nothing to undo
	r := &reader{ask: within(ctx, tx), err: new(error), cache: func() *engine.Cache { return nil }}
	return r.run(fn)
}

// Ping implements [store.Store]. Once a commit has failed, the store counts as down
// until it takes a sizeable write: a full disk often still has room for a small one.
func (s *Store) Ping(ctx context.Context) error {
	if !s.failing.Load() {
		return classify(s.pool.Ping(ctx))
	}
	id, incompressible := store.NewID(), make([]byte, 1<<20)
	rand.Read(incompressible)
	probe := new(pgx.Batch) // which runs as one transaction
	probe.Queue("INSERT INTO payloads VALUES ($1, $2)", id, incompressible)
	probe.Queue("DELETE FROM payloads WHERE id = $1", id)
	err := s.pool.SendBatch(ctx, probe).Close()
	s.failing.Store(err != nil)
	s.leaveIfReadOnly(err)
	return classify(err)
}

// Close implements [store.Store].
func (s *Store) Close() error {
	s.Stop()
	for _, l := range s.lanes {
		l.stop()
	}
	s.stop()
	s.stopped.Wait()
	s.pool.Close()
	return nil
}

// classify tells a database that is down or full from a statement that is wrong.
func classify(err error) error {
	if err == nil {
		return nil
	}
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch pgErr.Code[:2] {
		case "22", "23", "42", "54": // bad data, a constraint, bad SQL, an oversized value
			return err
		}
	}
	return fmt.Errorf("%w: %w", store.ErrUnavailable, err)
}
