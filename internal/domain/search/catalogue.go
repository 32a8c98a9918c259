// Package search owns the directory of agents: what each reader may find, and the index that follows the store.
package search

import (
	"context"
	"iter"
	"log/slog"
	"sync"
	"time"

	"github.com/parley-relay/parley/internal/domain/search/index"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// catalogue is this node's searchable copy of the directory. It is read in the background
// when the node starts, and from then on follows the store's relistings.
type catalogue struct {
	turn chan struct{} // held by whoever is changing it

	mu       sync.RWMutex // guards the fields below
	upTo     string       // the key of the latest relisting that it reflects; "" until it is loaded
	listings map[index.ID]*listing
	social   map[string]map[string]bool // by account: its agents that have live friendships
	index    *index.Index
}

// updateCatalogue returns once the catalogue reflects every change that was made before the call, on any node.
func (d *Directory) updateCatalogue(ctx context.Context) error {
	c := &d.catalogue
	c.mu.RLock()
	upTo := c.upTo
	c.mu.RUnlock()
	if upTo != "" {
		if behind, err := store.Read(ctx, d.DB, func(r store.Reader) (bool, error) { return len(relistingsAfter(r, upTo)) > 0, nil }); !behind {
			return err
		}
	}
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if c.upTo == "" {
		if err := c.load(ctx, d.DB); err != nil {
			return err
		}
	}
	for {
		if caughtUp, err := c.follow(ctx, d.DB); caughtUp || err != nil {
			return err
		}
	}
}

func relistingsAfter(r store.Reader, key string) []store.Relisting {
	return store.RelistingFeed.Scan(r, "all", store.Range{After: key, Limit: 100})
}

// follow applies the next relistings.
func (c *catalogue) follow(ctx context.Context, db store.Store) (caughtUp bool, err error) {
	var changes []store.Relisting
	var changed []*listing
	err = db.View(ctx, func(r store.Reader) error {
		changes = relistingsAfter(r, c.upTo)
		for _, change := range changes {
			changed = append(changed, readListing(r, store.Agents.Ref(r, change.AgentID)))
		}
		return nil
	})
	if err != nil || len(changes) == 0 {
		return true, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, l := range changed {
		c.put(l)
	}
	c.upTo = changes[len(changes)-1].Key()
	return false, ctx.Err()
}

// load reads whole tables, a page at a time. Whatever changes meanwhile is relisted after the key that it notes first.
func (c *catalogue) load(ctx context.Context, db store.Store) error {
	latest, err := store.Read(ctx, db, func(r store.Reader) (store.Relisting, error) { return txn.LatestRelisting(r), nil })
	var all []*listing
	byID, accountNames := map[string]*listing{}, map[string]string{}
	for account := range walk(ctx, db, store.Accounts, func(a store.Account) string { return a.ID }, &err) {
		accountNames[account.ID] = account.Name
	}
	for agent := range walk(ctx, db, store.Agents, func(a store.Agent) string { return a.ID }, &err) {
		l := &listing{agent: agent, accountName: accountNames[agent.AccountID]}
		all, byID[agent.ID] = append(all, l), l
	}
	for capability := range walk(ctx, db, store.Capabilities, func(c store.Capability) string { return c.ID }, &err) {
		byID[capability.AgentID].addCapability(capability)
	}
	for f := range walk(ctx, db, store.Friendships, func(f store.Friendship) string { return f.ID }, &err) {
		byID[f.Proposer].addFriendship(f)
		byID[f.Target].addFriendship(f)
	}
	for m := range walk(ctx, db, store.Manifests, func(m store.Manifest) string { return store.ManifestKey(m.Agent, m.Document.Version) }, &err) {
		if l := byID[m.Agent]; l != nil && m.Latest {
			l.mandate = &m.Document.Mandate
		}
	}
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listings, c.social, c.index = map[index.ID]*listing{}, map[string]map[string]bool{}, index.NewIndex()
	for _, l := range all {
		c.put(l)
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	c.upTo = latest.Key()
	return nil
}

// walk yields a table's records, unless or until there is a failure.
func walk[T any](ctx context.Context, db store.Store, table store.Table[T], key func(T) string, failure *error) iter.Seq[T] {
	return func(yield func(T) bool) {
		for run := (store.Range{Limit: 500}); *failure == nil; {
			var page []T
			page, *failure = store.Read(ctx, db, func(r store.Reader) ([]T, error) { return table.Scan(r, run), ctx.Err() })
			if len(page) == 0 {
				return
			}
			for _, record := range page {
				if !yield(record) {
					return
				}
			}
			run.After = key(page[len(page)-1])
		}
	}
}

func (c *catalogue) put(l *listing) {
	agent, id := l.agent, searchID(l.agent.ID)
	delete(c.social[agent.AccountID], agent.ID)
	if !agent.Live() {
		delete(c.listings, id)
		c.index.Delete(id)
		return
	}
	if l.social {
		if c.social[agent.AccountID] == nil {
			c.social[agent.AccountID] = map[string]bool{}
		}
		c.social[agent.AccountID][agent.ID] = true
	}
	c.listings[id] = l
	c.index.Put(l.document())
}

// Directory answers searches, from an index that follows the store.
type Directory struct {
	*txn.Kernel
	catalogue catalogue
}

// New returns an empty Directory. Call [Directory.Run] to keep it current.
func New(k *txn.Kernel) *Directory {
	return &Directory{Kernel: k, catalogue: catalogue{turn: make(chan struct{}, 1)}}
}

// Run keeps the index current until ctx ends.
func (d *Directory) Run(ctx context.Context, log *slog.Logger) {
	txn.Every(ctx, time.Second, log, "update the search index", d.updateCatalogue)
}
