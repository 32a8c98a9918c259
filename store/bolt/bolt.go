// Package bolt keeps Parley's store in one bbolt file, for a single node.
//
// bbolt has one writer, so every scope is exclusive already. What this package adds
// is speed: commits are shared, hot rows are small and binary, big tables mostly grow at
// their end, open calls are indexed in memory, and history is indexed in batches.
package bolt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/parley-relay/parley/store"
	"github.com/parley-relay/parley/store/internal/engine"
)

// Store is a [store.Store] on bbolt.
type Store struct {
	*engine.Committer
	engine.Hub

	db        *bbolt.DB
	runway    runway
	settled   atomic.Pointer[settled]
	recent    *recentCalls
	cache     atomic.Pointer[engine.Cache] // nil while a change of authority commits
	failing   atomic.Bool                  // a commit has failed, and no probe has passed since
	soundFrom atomic.Int64                 // views of earlier commits may have had their pages reused; see reload

	reading sync.RWMutex // keeps db open for each view; guards closed
	closed  bool
}

// Open opens the file, creating it if need be.
func Open(path string) (*Store, error) {
	s := new(Store)
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{
		Timeout:         time.Millisecond,
		FreelistType:    bbolt.FreelistMapType,
		InitialMmapSize: initialMapSize(),
		NoStatistics:    true,
		OpenFile:        s.runway.open,
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("%s is in use by another parley process; stop that one, or choose another --data folder", path)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	s.db = db
	s.recent, _ = lru.New[string, *store.Invocation](maxRecent) // only a size below 1 is an error
	err = prepare(db)
	if err == nil {
		err = s.reload()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	s.cache.Store(new(engine.Cache))
	s.Committer = engine.StartCommitter(s.commit)
	return s, nil
}

// View implements [store.Store]. Many views find all that they need in the cache, so
// the bbolt transaction begins only when one does not.
func (s *Store) View(ctx context.Context, fn func(store.Reader) error) error {
	// If authority changes meanwhile, this cache is retired before the commit. What this view
	// then adds to it is newer than the rest, and only views that began earlier can see it.
	return s.read(&tx{store: s, ctx: ctx, cache: s.cache.Load(), recent: s.recent, open: s.settled.Load().open}, false, fn)
}

// Snapshot implements [store.Store].
func (s *Store) Snapshot(ctx context.Context, fn func(store.Reader) error) error {
	return s.read(&tx{store: s, ctx: ctx}, true, fn)
}

func (s *Store) read(t *tx, beginNow bool, fn func(store.Reader) error) (err error) {
	s.reading.RLock()
	defer s.reading.RUnlock()
	if s.closed {
		return fmt.Errorf("%w: it is closed", store.ErrUnavailable)
	}
	defer func() {
		if t.btx != nil {
			if int64(t.btx.ID()) < s.soundFrom.Load() {
				t.err = fmt.Errorf("%w: a sync failed during this read", store.ErrUnavailable)
			}
			_ = t.btx.Rollback() // a read has nothing to undo
		}
		if errors.Is(t.err, store.ErrUnavailable) {
			_, err = recover(), t.err // fn had no transaction, or one that reads nonsense
		}
	}()
	if beginNow {
		t.begin()
	}
	err = fn(t)
	return cmp.Or(t.err, err)
}

func (s *Store) commit(batch []*engine.Job) error {
	btx, err := s.db.Begin(true)
	if err != nil {
		return fmt.Errorf("%w: %w", store.ErrUnavailable, err)
	}
	defer btx.Rollback() //nolint:errcheck // it fails only after a commit

	t := &tx{btx: btx, cache: s.cache.Load(), recent: s.recent, open: s.settled.Load().open.Copy(), written: make(map[string]*store.Invocation, len(batch))}
	for _, job := range batch {
		before := t.writes
		abort := job.Run(t, func() bool { return t.writes > before })
		if err := errors.Join(t.err, abort); err != nil {
			return err
		}
	}
	t.flushHistory()
	if t.err != nil {
		return t.err
	}
	// After a failed sync, what was read may not be on disk. Only a commit vouches for it.
	if t.writes > 0 || s.failing.Load() {
		err = s.write(t)
		s.failing.Store(err != nil || (s.failing.Load() && !t.probed))
		if err != nil {
			return fmt.Errorf("%w: %w", store.ErrUnavailable, err)
		}
	}
	s.Wake(t.topics)
	return nil
}

// write commits a transaction, and brings memory up to date with the file.
func (s *Store) write(t *tx) error {
	if t.cache == nil {
		s.cache.Store(nil)
		defer s.cache.Store(new(engine.Cache))
	}
	s.runway.extend(t.btx)
	commit := t.btx.ID()
	if err := t.btx.Commit(); err != nil {
		return errors.Join(err, s.reload())
	}
	s.remember(t.written)
	s.settle(commit, t.open)
	return nil
}

// Ping implements [store.Store]. Once a commit has failed, the store counts as down
// until it takes a sizeable write: a full disk often still has room for a small one.
func (s *Store) Ping(ctx context.Context) error {
	if !s.failing.Load() {
		return nil
	}
	probe := []byte("probe")
	err := s.Update(ctx, store.Upkeep, func(stx store.Tx) error {
		t := stx.(*tx)
		t.put(metaBucket, probe, make([]byte, 1<<20))
		t.probed = true
		return nil
	})
	if err != nil {
		return err
	}
	return s.Update(ctx, store.Upkeep, func(stx store.Tx) error {
		stx.(*tx).delete(metaBucket, probe)
		return nil
	})
}

// Close implements [store.Store].
func (s *Store) Close() error {
	s.Stop()
	s.reading.Lock()
	defer s.reading.Unlock()
	s.closed = true
	return s.db.Close()
}
