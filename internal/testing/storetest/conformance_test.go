package storetest_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.etcd.io/bbolt"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/internal/testing/testenv"
	"github.com/parley-relay/parley/store"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

var noon = time.Date(2030, 1, 2, 12, 0, 0, 123456000, time.UTC)

func update(t *testing.T, db store.Store, scope store.Scope, fn func(store.Tx)) {
	t.Helper()
	if err := db.Update(t.Context(), scope, func(tx store.Tx) error { fn(tx); return nil }); err != nil {
		t.Error(err)
	}
}

func view[T any](t *testing.T, db store.Store, fn func(store.Reader) T) T {
	t.Helper()
	result, err := store.Read(t.Context(), db, func(r store.Reader) (T, error) { return fn(r), nil })
	if err != nil {
		t.Error(err)
	}
	return result
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func agent(id, slug string) store.Agent {
	return store.Agent{ID: id, AccountID: "acct", AccountSlug: "home", Slug: slug, Visibility: api.Private, CreatedAt: noon}
}

func slugs(agents []store.Agent) (slugs string) {
	for _, a := range agents {
		slugs += a.Slug
	}
	return slugs
}

func TestTablesFindByKeyAndIndex(t *testing.T) {
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		db, other := storetest.Nodes(t, engine)
		update(t, db, store.Authority, func(tx store.Tx) {
			for _, a := range []store.Agent{agent("3", "c"), agent("1", "a"), agent("2", "b"), agent("4", "d")} {
				store.Agents.Put(tx, a)
			}
			store.Agents.Delete(tx, "4")
			equal(t, slugs(store.AgentsByAccount.All(tx, "acct")), "abc")
		})
		for run, want := range map[store.Range]string{
			{}: "abc", {Limit: 2}: "ab", {After: "1"}: "bc", {After: "15", Limit: 1}: "b",
			{Desc: true}: "cba", {Desc: true, After: "3"}: "ba", {Desc: true, After: "9", Limit: 1}: "c", {After: "\x00"}: "",
		} {
			equal(t, view(t, other, func(r store.Reader) string { return slugs(store.AgentsByAccount.Scan(r, "acct", run)) }), want)
			equal(t, view(t, other, func(r store.Reader) string { return slugs(store.Agents.Scan(r, run)) }), want)
		}
		equal(t, view(t, other, func(r store.Reader) store.Agent { return store.Agents.Ref(r, "2") }), agent("2", "b"))
		equal(t, view(t, other, func(r store.Reader) string { return slugs(store.AgentsBySlug.Below(r, "c", 10)) }), "ab")
		for _, absent := range []string{"", "acc", "acct2", "a\x00", "\xff", strings.Repeat("x", 1<<16)} {
			equal(t, view(t, other, func(r store.Reader) string {
				return slugs(store.AgentsByAccount.All(r, absent)) + store.Agents.Ref(r, absent).Slug
			}), "")
		}
	})
}

func TestPresentAndKeysMatchAModel(t *testing.T) {
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		db, rng := storetest.NewPlace(t, engine).Open(t), rand.New(rand.NewPCG(1, 2))
		someAgent := func() string { return fmt.Sprint(rng.IntN(300)) } // some are prefixes of others
		proposed, accepted := map[string][]string{}, map[string]bool{}
		update(t, db, store.Authority, func(tx store.Tx) {
			for range 150 {
				f := store.Friendship{ID: store.NewID(), Proposer: someAgent(), Target: store.NewID(), Status: api.FriendshipRejected}
				proposed[f.Proposer] = append(proposed[f.Proposer], f.ID)
				if rng.IntN(2) == 0 {
					f.Status, accepted[f.Proposer] = api.FriendshipAccepted, true
				}
				store.Friendships.Put(tx, f)
			}
		})
		for size := range 60 {
			asked := map[string]bool{"~": true}
			for range size * 3 {
				asked[someAgent()] = true
			}
			ids := slices.Collect(maps.Keys(asked))
			for status, has := range map[string]func(string) bool{
				"": func(id string) bool { return proposed[id] != nil }, "accepted": func(id string) bool { return accepted[id] },
			} {
				got := view(t, db, func(r store.Reader) []string { return store.FriendshipsByProposer.Having(status).Present(r, ids) })
				want := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !has(id) })
				equal(t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
			}
			keys := view(t, db, func(r store.Reader) []string { return store.FriendshipsByProposer.Keys(r, ids[0]) })
			equal(t, strings.Join(keys, " "), strings.Join(proposed[ids[0]], " "))
		}
	})
}

func TestScanPassesOverWhatTheUpdateHasDeleted(t *testing.T) {
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		db := storetest.NewPlace(t, engine).Open(t)
		name := func(i int) string { return fmt.Sprintf("%04d", i) }
		update(t, db, store.Upkeep, func(tx store.Tx) {
			for i := range 900 {
				store.Marks.Put(tx, store.Mark{Name: name(i)})
			}
		})
		update(t, db, store.Upkeep, func(tx store.Tx) {
			for i := range 900 {
				if i != 200 && i != 600 {
					store.Marks.Delete(tx, name(i))
				}
			}
			equal(t, store.Marks.Scan(tx, store.Range{Desc: true}), []store.Mark{{Name: "0600"}, {Name: "0200"}})
			equal(t, store.Marks.Scan(tx, store.Range{Desc: true, After: "0400"}), []store.Mark{{Name: "0200"}})
			equal(t, store.Marks.Scan(tx, store.Range{After: "0001"}), []store.Mark{{Name: "0200"}, {Name: "0600"}})
		})
	})
}

func TestChangeOfAuthorityShowsOnEveryNodeAtOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		db, other := storetest.Nodes(t, engine)
		for i := range 50 {
			slug := fmt.Sprint("s", i)
			lookUp := func(r store.Reader) string {
				return store.Agents.Ref(r, "1").Slug + slugs(store.AgentsByRef.All(r, "home/"+slug))
			}
			view(t, other, lookUp) // caches the old record, and the miss
			update(t, db, store.Authority, func(tx store.Tx) { store.Agents.Put(tx, agent("1", slug)) })
			if i%2 == 0 {
				equal(t, view(t, other, lookUp), slug+slug)
			} else {
				update(t, other, store.Upkeep, func(tx store.Tx) { equal(t, lookUp(tx), slug+slug) })
			}
		}
	})
}

func TestUniqueIndexRefusesASecondHolder(t *testing.T) {
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		db := storetest.NewPlace(t, engine).Open(t)
		update(t, db, store.Authority, func(tx store.Tx) { store.Agents.Put(tx, agent("1", "a")) })
		err := db.Update(t.Context(), store.Authority, func(tx store.Tx) error {
			store.Agents.Put(tx, agent("2", "a"))
			return nil
		})
		if err == nil || errors.Is(err, store.ErrUnavailable) {
			t.Fatalf("a clash gave %v", err)
		}
		update(t, db, store.Authority, func(tx store.Tx) {
			gone := agent("1", "a")
			gone.DeletedAt = noon
			store.Agents.Put(tx, gone)
			store.Agents.Put(tx, agent("2", "a"))
		})
	})
}

func TestFailedUpdateIsUndoneAlone(t *testing.T) {
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		db := storetest.NewPlace(t, engine).Open(t)
		refused := errors.New("refused")
		var wg sync.WaitGroup
		for i := range 90 {
			wg.Go(func() {
				err := db.Update(t.Context(), store.Upkeep, func(tx store.Tx) error {
					store.Marks.Put(tx, store.Mark{Name: fmt.Sprint(i)})
					if i%3 == 2 {
						panic("a bug")
					}
					return []error{nil, refused}[i%3]
				})
				kept := view(t, db, func(r store.Reader) bool { _, found := store.Marks.Get(r, fmt.Sprint(i)); return found })
				if kept != (i%3 == 0) || kept != (err == nil) || errors.Is(err, refused) != (i%3 == 1) {
					t.Errorf("update %d: kept %v, error %v", i, kept, err)
				}
			})
		}
		wg.Wait()
	})
}

func TestScopeIsExclusiveAcrossNodes(t *testing.T) {
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		first, second := storetest.Nodes(t, engine)
		var wg sync.WaitGroup
		for i := range 400 {
			db, target := []store.Store{first, second}[i%2], fmt.Sprint(i/2%4)
			scope := store.Inbox(target)
			if i%25 == 0 {
				scope = store.Authority
			}
			wg.Go(func() {
				update(t, db, scope, func(tx store.Tx) {
					store.CardChecks.Put(tx, store.CardCheck{AgentID: target, ETag: store.CardChecks.Ref(tx, target).ETag + "x"})
				})
			})
		}
		wg.Wait()
		for target := range 4 {
			equal(t, view(t, first, func(r store.Reader) int { return len(store.CardChecks.Ref(r, fmt.Sprint(target)).ETag) }), 100)
		}
	})
}

func TestWatchHearsAnotherNodeAfterItsCommit(t *testing.T) {
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		db, other := storetest.Nodes(t, engine)
		wake, stop := other.Watch("topic")
		defer stop()
		for round := range 5 {
			want := fmt.Sprint(round)
			update(t, db, store.Upkeep, func(tx store.Tx) {
				store.Marks.Put(tx, store.Mark{Name: "m", Value: want})
				tx.Notify("topic")
			})
			select {
			case <-wake:
			case <-time.After(10 * time.Second):
				t.Fatal("no signal")
			}
			equal(t, view(t, other, func(r store.Reader) string { return store.Marks.Ref(r, "m").Value }), want)
		}
	})
}

func TestSnapshotSeesOneInstant(t *testing.T) {
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		db := storetest.NewPlace(t, engine).Open(t)
		update(t, db, store.Authority, func(tx store.Tx) { store.Agents.Put(tx, agent("1", "a")) })
		err := db.Snapshot(t.Context(), func(r store.Reader) error {
			equal(t, store.Agents.Ref(r, "1").Slug, "a")
			update(t, db, store.Authority, func(tx store.Tx) { store.Agents.Put(tx, agent("2", "b")) })
			view(t, db, func(r store.Reader) store.Agent { return store.Agents.Ref(r, "2") })
			equal(t, slugs(store.Agents.Scan(r, store.Range{}))+store.Agents.Ref(r, "2").Slug, "a")
			return nil
		})
		equal(t, err, nil)
	})
}

func TestCancelledUpdateDoesNotRun(t *testing.T) {
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		err := storetest.NewPlace(t, engine).Open(t).Update(ctx, store.Upkeep, func(store.Tx) error { return errors.New("it ran") })
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

// tamper changes a closed store behind its engine's back.
func tamper(t *testing.T, place storetest.Place, sql string, edit func(*bbolt.Tx) error) {
	t.Helper()
	if place.Engine == storetest.Postgres {
		testenv.SQL(t, place.Location, sql)
		return
	}
	db, err := bbolt.Open(place.Location, 0o600, nil)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, errors.Join(db.Update(edit), db.Close()), nil)
}

func TestUnknownFormatIsRefused(t *testing.T) {
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		place := storetest.NewPlace(t, engine)
		equal(t, place.Open(t).Close(), nil)
		tamper(t, place, "UPDATE store_meta SET format = 99", func(tx *bbolt.Tx) error {
			return tx.Bucket([]byte("meta")).Put([]byte("format"), []byte("99"))
		})
		if _, err := place.TryOpen(t); err == nil || !strings.Contains(err.Error(), "format 99") {
			t.Errorf("got %v", err)
		}
	})
}

func TestNewlyDeclaredIndexIsBuiltAtOpen(t *testing.T) {
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		place := storetest.NewPlace(t, engine)
		db := place.Open(t)
		update(t, db, store.Authority, func(tx store.Tx) { store.Agents.Put(tx, agent("1", "a")) })
		equal(t, db.Close(), nil)
		tamper(t, place, "ALTER TABLE agents DROP slug", func(tx *bbolt.Tx) error {
			return tx.Bucket([]byte("tables")).DeleteBucket([]byte("index/agents/slug"))
		})
		equal(t, view(t, place.Open(t), func(r store.Reader) string { return slugs(store.AgentsBySlug.All(r, "a")) }), "a")
	})
}

func TestCheckerReportsAccessOutsideTheScope(t *testing.T) {
	raw, err := storetest.NewPlace(t, storetest.Bolt).TryOpen(t)
	if err != nil {
		t.Fatal(err)
	}
	defer raw.Close() //nolint:errcheck // nothing in it is kept
	var reports []string
	db := storetest.Checked(raw, func(format string, args ...any) { reports = append(reports, fmt.Sprintf(format, args...)) })
	update(t, db, store.Inbox("a"), func(tx store.Tx) {
		store.Agents.Put(tx, agent("1", "a"))
		store.Agents.Get(tx, "1")
		tx.Ready("a", 1)
		tx.Ready("b", 1)
	})
	if len(reports) != 2 || !slices.ContainsFunc(reports, func(s string) bool { return strings.Contains(s, "needs scope inbox/b") }) {
		t.Errorf("reports: %q", reports)
	}
}
