package registry_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/parley-relay/parley/internal/domain/outbox"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/wire"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/store"
)

// post queues a post for each body, in one transaction.
func post(w *World, node *Node, to *Receiver, bodies ...string) {
	OK(w.T, node.Server.Registry.Do(w.T.Context(), txn.Nobody, store.Inbox("a"), func(e *txn.Editor) error {
		for _, body := range bodies {
			outbox.Queue(e, outbox.Post{
				Destination: strings.TrimSuffix(to.URL, "/secret-topic"), AccountID: w.Admin.Account.AccountID, Body: []byte(body),
				URL: to.URL, Header: http.Header{"Authorization": {"Bearer hush"}},
			})
		}
		return nil
	}))
}

func queued(w *World) []store.Post {
	return Must(store.Read(w.T.Context(), w.DB, func(r store.Reader) ([]store.Post, error) { return store.Posts.Scan(r, store.Range{}), nil }))(w.T)
}

func TestPostsArriveOnceAndInOrderFromSeveralNodes(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		to, nodes := NewReceiver(t), []*Node{w.Node, w.SecondNode()}
		for i := range 20 {
			post(w, nodes[i%2], to, fmt.Sprint(i))
		}
		for i := range 20 {
			got := Receive(t, to.Posts)
			Equal(t, []string{got.Body, got.Header.Get("Authorization")}, []string{fmt.Sprint(i), "Bearer hush"})
		}
		Eventually(t, "the outbox is empty", func() bool { return len(queued(w)) == 0 })
		Equal(t, len(to.Posts), 0)
	})
}

func TestFailedPostOutlastsARestartAndHoldsUpOnlyItsOwnDestination(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		down, up := NewReceiver(t), NewReceiver(t)
		down.Status.Store(http.StatusServiceUnavailable)
		post(w, w.Node, down, "first", "second")
		Equal(t, Receive(t, down.Posts).Body, "first")
		post(w, w.Node, up, "other")
		Equal(t, Receive(t, up.Posts).Body, "other")
		OK(t, w.DB.View(t.Context(), func(r store.Reader) error {
			Lacks(t, string(wire.MustMarshal([]any{store.Posts.Scan(r, store.Range{}), store.PostContents.Scan(r, store.Range{})})), "hush", "secret-topic")
			return nil
		}))

		w.Stop()
		for len(down.Posts) > 0 {
			Equal(t, (<-down.Posts).Body, "first")
		}
		down.Status.Store(http.StatusOK)
		w.Clock.Advance(time.Hour)
		w.Restart()
		Equal(t, []string{Receive(t, down.Posts).Body, Receive(t, down.Posts).Body}, []string{"first", "second"})
	})
}

func TestRefusedOrRedirectedPostIsNotSentAgain(t *testing.T) {
	t.Parallel()
	w, to := New(t, storetest.Bolt), NewReceiver(t)
	for _, status := range []int32{http.StatusGone, http.StatusTemporaryRedirect} {
		to.Status.Store(status)
		post(w, w.Node, to, "once")
		Receive(t, to.Posts)
		Eventually(t, "the post is dropped", func() bool { return len(queued(w)) == 0 })
		Equal(t, len(to.Posts), 0)
	}
}

func TestOutboxIsBoundedInSizeAndAge(t *testing.T) {
	t.Parallel()
	w, to := New(t, storetest.Bolt), NewReceiver(t)
	to.Status.Store(http.StatusBadGateway)
	post(w, w.Node, to, append([]string{"oldest", "kept"}, make([]string, 999)...)...)
	Equal(t, Receive(t, to.Posts).Body, "kept")
	Equal(t, len(queued(w)), 1000)

	other := NewReceiver(t)
	post(w, w.Node, other, "not crowded out")
	Receive(t, other.Posts)

	w.Stop()
	w.Clock.Advance(25 * time.Hour)
	w.Restart()
	Eventually(t, "the posts expire", func() bool { return len(queued(w)) == 0 })
}
