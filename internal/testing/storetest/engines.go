// Package storetest owns the proof that an engine keeps the contract of package store:
// it opens either engine for a test, and checks that each update stays in its scope.
package storetest

import (
	"path/filepath"
	"testing"

	"github.com/parley-relay/parley/internal/testing/testenv"
	"github.com/parley-relay/parley/store"
	"github.com/parley-relay/parley/store/bolt"
	"github.com/parley-relay/parley/store/postgres"
)

// Engine names a storage engine.
type Engine string

// The engines. A package that uses Postgres runs its tests through [testenv.Main].
const (
	Bolt     Engine = "bolt"
	Postgres Engine = "postgres"
)

// Each runs a test once on every engine.
func Each(t *testing.T, test func(t *testing.T, engine Engine)) {
	t.Helper()
	for _, engine := range []Engine{Bolt, Postgres} {
		t.Run(string(engine), func(t *testing.T) { test(t, engine) })
	}
}

// Place is where one store keeps its data.
type Place struct {
	Engine   Engine
	Location string // a path or a URL
}

// NewPlace returns an empty place that lasts as long as the test.
func NewPlace(t testing.TB, engine Engine) Place {
	t.Helper()
	if engine == Postgres {
		return Place{engine, testenv.Database(t)}
	}
	return Place{engine, filepath.Join(t.TempDir(), "parley.db")}
}

// TryOpen opens the store at the place, unchecked.
func (p Place) TryOpen(t testing.TB) (store.Store, error) {
	if p.Engine == Postgres {
		return postgres.Open(t.Context(), p.Location)
	}
	return bolt.Open(p.Location)
}

// Open opens the store at the place, behind the scope checker, until the test ends.
func (p Place) Open(t testing.TB) store.Store {
	t.Helper()
	db, err := p.TryOpen(t)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := db.Close(); err != nil {
			t.Error(err)
		}
	})
	return Checked(db, t.Errorf)
}

// Nodes opens a new store as two nodes see it. With bbolt, which has one node, both are the same.
func Nodes(t testing.TB, engine Engine) (first, second store.Store) {
	t.Helper()
	place := NewPlace(t, engine)
	first = place.Open(t)
	if engine == Bolt {
		return first, first
	}
	return first, place.Open(t)
}
