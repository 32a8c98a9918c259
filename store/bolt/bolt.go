// Package bolt keeps Parley's store in one bbolt file, for a single node.
//
// bbolt has one writer, so every scope is exclusive already. What this package adds
// is speed: commits are shared, hot rows are small and binary, big tables only grow at
// their end, and the indexes of history are written in batches.
package bolt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/parley-relay/parley/store"
	"github.com/parley-relay/parley/store/internal/engine"
)

// The buckets that are not declared tables.
const (
	metaBucket        = "meta"
	invocationsBucket = "invocations" // id → row
	payloadsBucket    = "payloads"    // id, chunk number → bytes
	auditBucket       = "audit"       // id → entry
	openBucket        = "open"        // see open.go
	historyBucket     = "history"     // see history.go
	journalBucket     = "journal"
)

// Store is a [store.Store] on bbolt.
type Store struct {
	*engine.Committer
	engine.Hub

	db      *bbolt.DB
	cache   atomic.Pointer[engine.Cache] // nil while a change of authority commits
	failing atomic.Bool                  // the last commit failed

	reading sync.RWMutex // keeps db open for each view; guards closed
	closed  bool
}

// Open opens the file, creating it if need be.
func Open(path string) (*Store, error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{
		Timeout:         time.Millisecond,
		FreelistType:    bbolt.FreelistMapType,
		InitialMmapSize: initialMapSize(),
		NoStatistics:    true,
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("%s is in use by another parley process; stop that one, or choose another --data folder", path)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	if err := prepare(db); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	s := &Store{db: db}
	s.cache.Store(new(engine.Cache))
	s.Committer = engine.StartCommitter(s.commit)
	return s, nil
}

// initialMapSize reserves address space, because growing the map waits for every
// reader, a backup included. Windows would make the file itself that large.
func initialMapSize() int {
	if runtime.GOOS == "windows" || strconv.IntSize == 32 {
		return 0
	}
	return min(32<<30, math.MaxInt)
}

// prepare checks the format and adds what is missing. It writes only then, so a
// relay on a full disk can still start and be read.
func prepare(db *bbolt.DB) error {
	btx, err := db.Begin(true)
	if err != nil {
		return err
	}
	defer btx.Rollback() //nolint:errcheck // it fails only after a commit

	t := &tx{btx: btx}
	if btx.Bucket([]byte(metaBucket)) == nil {
		for _, name := range []string{metaBucket, invocationsBucket, payloadsBucket, auditBucket, openBucket, historyBucket, journalBucket} {
			t.ensureBucket(name)
		}
		t.put(metaBucket, []byte("format"), []byte(strconv.Itoa(store.Format)))
	}
	format, _ := strconv.Atoi(string(t.bucket(metaBucket).Get([]byte("format"))))
	if err := store.CheckFormat(format); err != nil {
		return err
	}
	for _, kind := range store.Kinds() {
		t.ensureTable(kind)
	}
	if t.err != nil || t.writes == 0 {
		return t.err
	}
	return btx.Commit()
}

// View implements [store.Store]. Many views find all that they need in the cache, so
// the bbolt transaction begins only when one does not.
func (s *Store) View(_ context.Context, fn func(store.Reader) error) error {
	// If authority changes meanwhile, this cache is retired before the commit. What this view
	// then adds to it is newer than the rest, and only views that began earlier can see it.
	return s.read(&tx{store: s, cache: s.cache.Load()}, fn)
}

// Snapshot implements [store.Store].
func (s *Store) Snapshot(_ context.Context, fn func(store.Reader) error) error {
	return s.read(&tx{store: s}, fn)
}

func (s *Store) read(t *tx, fn func(store.Reader) error) error {
	s.reading.RLock()
	defer s.reading.RUnlock()
	if s.closed {
		return fmt.Errorf("%w: it is closed", store.ErrUnavailable)
	}
	defer func() {
		if t.btx != nil {
			_ = t.btx.Rollback() // a read has nothing to undo
		}
	}()
	err := fn(t)
	return cmp.Or(t.err, err)
}

func (s *Store) commit(batch []*engine.Job) error {
	btx, err := s.db.Begin(true)
	if err != nil {
		return fmt.Errorf("%w: %w", store.ErrUnavailable, err)
	}
	defer btx.Rollback() //nolint:errcheck // it fails only after a commit

	t := &tx{btx: btx, cache: s.cache.Load()}
	for _, job := range batch {
		before := t.writes
		abort := job.Run(t, func() bool { return t.writes > before })
		if err := errors.Join(t.err, abort); err != nil {
			return err
		}
	}
	if t.flushHistory(); t.err != nil {
		return t.err
	}
	// After a failed sync, what was read may not be on disk. Only a commit vouches for it.
	if t.writes > 0 || s.failing.Load() {
		if t.cache == nil {
			s.cache.Store(nil)
		}
		err = btx.Commit()
		s.cache.CompareAndSwap(nil, new(engine.Cache))
		s.failing.Store(err != nil || (s.failing.Load() && !t.probed))
		if err != nil {
			return fmt.Errorf("%w: %w", store.ErrUnavailable, err)
		}
	}
	s.Wake(t.topics)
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
