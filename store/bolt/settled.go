package bolt

import (
	"fmt"

	lru "github.com/hashicorp/golang-lru/v2"
	"go.etcd.io/bbolt"

	"github.com/parley-relay/parley/store"
)

// settled is what memory knows of the file as of one commit.
type settled struct {
	commit     int // bbolt's number for it
	open       *openIndex
	superseded chan struct{}
}

func (s *Store) settle(commit int, open *openIndex) {
	if earlier := s.settled.Swap(&settled{commit, open, make(chan struct{})}); earlier != nil {
		close(earlier.superseded)
	}
}

// reload settles on whatever the file holds: at the start, and after a commit that failed,
// which may have taken effect all the same.
func (s *Store) reload() error {
	return s.db.View(func(btx *bbolt.Tx) error {
		if known := s.settled.Load(); known != nil && known.commit == btx.ID() {
			return nil
		}
		s.soundFrom.Store(int64(btx.ID())) // bbolt then frees that commit's old pages, whoever is reading them
		s.recent.Purge()
		t := &tx{btx: btx}
		t.loadOpen()
		s.settle(btx.ID(), t.open)
		return t.err
	})
}

// beginRead returns a transaction, and the index that goes with it. bbolt shows a commit
// before its last sync has returned, and this waits for that.
func (s *Store) beginRead() (*bbolt.Tx, *openIndex, error) {
	for {
		known := s.settled.Load()
		btx, err := s.db.Begin(false)
		if err != nil { // the file could not be mapped as it grew
			return nil, nil, fmt.Errorf("%w: %w", store.ErrUnavailable, err)
		}
		if btx.ID() == known.commit {
			return btx, known.open, nil
		}
		_ = btx.Rollback() // a read has nothing to undo
		<-known.superseded
	}
}

// recentCalls holds the invocations that were committed last. Each is read several times in
// the moments after, and a read from here needs no transaction.
type recentCalls = lru.Cache[string, *store.Invocation]

const (
	maxRecent    = 2048
	maxRecentRow = 2048 // bytes, as stored
)

// remember takes the invocations of a commit, in which one that is not to be held is nil.
func (s *Store) remember(written map[string]*store.Invocation) {
	for id, inv := range written {
		if inv == nil {
			s.recent.Remove(id)
		} else {
			s.recent.Add(id, inv)
		}
	}
}
