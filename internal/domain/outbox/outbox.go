// Package outbox owns what the relay tells others after a commit: notices for agents, and posts to
// webhooks. Both are queued in the transaction that causes them.
package outbox

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/parley-relay/parley/internal/domain/egress"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/store"
)

// maxQueued bounds the posts that one scope holds for one destination. Past it the oldest is dropped.
const maxQueued = 1000

const outboxTopic store.Topic = "outbox"

func outcomeTopic(destination string) store.Topic { return store.Topic("outbox/" + destination) }

// Address is where a post goes, with the secrets that it takes. It is stored only sealed.
type Address struct {
	URL        string      `json:"url"`
	Header     http.Header `json:"header,omitempty"`      // Content-Type is application/json unless it says otherwise
	SigningKey []byte      `json:"signing_key,omitempty"` // if set, each try is signed as a Standard Webhook
	Carrier    string      `json:"carrier,omitempty"`     // if set, one of [Egress.Carriers]
}

// Post is an outbound POST. It is delivered at least once, unless its receiver refuses
// it or stays away for a day.
type Post struct {
	// Destination is an id for the receiver. The posts to one are sent singly, in order.
	Destination string
	// AccountID is the account whose addresses it may dial.
	AccountID string
	// Maker is who asked for it. It is sent only while they are [Entitled].
	Maker store.Maker
	Address
	Body []byte

	notBefore  time.Time // it takes its place in the order only then
	repeatable bool      // one that is still waiting for its first try makes another needless
	tracked    bool
}

// Queue queues a post, which is sent once the transaction has committed. It may be called in any scope.
func Queue(e *txn.Editor, p Post) {
	if !mayPost(e.Viewer, p.AccountID, p.Maker) {
		return
	}
	queued := store.Post{
		ID: store.NewID(), Scope: scopeOr(e, store.Outbox), Destination: p.Destination, AccountID: p.AccountID,
		Maker: p.Maker, Tracked: p.tracked, QueuedAt: e.Now, DueAt: e.Now,
	}
	if p.notBefore.After(e.Now) {
		queued.NotBefore, queued.QueuedAt, queued.DueAt = p.notBefore, p.notBefore, p.notBefore
	}
	queue := queued.Queue()
	for _, last := range store.PostsByQueue.Scan(e, queue, store.Range{Desc: true, Limit: 1}) {
		if p.repeatable && last.Tries == 0 {
			return
		}
		queued.Number = last.Number + 1
		if !last.QueuedAt.Before(queued.QueuedAt) { // the order must not depend on the nodes' clocks
			queued.QueuedAt = last.QueuedAt.Add(time.Microsecond)
		}
		if first, _ := store.PostsByQueue.One(e, queue); queued.Number-first.Number >= maxQueued {
			DropPost(e, first)
		}
	}
	store.Posts.Put(e.Tx, queued)
	store.PostContents.Put(e.Tx, store.PostContent{PostID: queued.ID, Scope: queued.Scope, Sealed: sealAddress(e.Kernel, p.Address, queued.ID), Body: p.Body})
	e.Tx.Notify(outboxTopic)
}

func mayPost(v *txn.Viewer, accountID string, maker store.Maker) bool {
	return !txn.IsSuspended(v, accountID) && txn.Entitled(v, maker, v.Now)
}

// CancelPosts drops what this scope has queued for a destination or, in Authority, what any has.
func CancelPosts(e *txn.Editor, destination string) {
	index, value := store.PostsByQueue, store.Post{Scope: e.Scope, Destination: destination}.Queue()
	if e.Scope == store.Authority {
		index, value = store.PostsByDestination, destination
		store.PostOutcomes.Delete(e.Tx, destination)
	}
	for _, p := range index.All(e, value) {
		DropPost(e, p)
	}
}

// DropPost removes a post from its queue.
func DropPost(e *txn.Editor, p store.Post) {
	store.Posts.Delete(e.Tx, p.Key())
	store.PostContents.Delete(e.Tx, p.ID)
}

// scopeOr returns the scope for a record that this transaction leaves for a later one:
// its own, unless that is Authority, which routine work must not need.
func scopeOr(e *txn.Editor, other store.Scope) store.Scope {
	if e.Scope == store.Authority {
		return other
	}
	return e.Scope
}

func sealAddress(k *txn.Kernel, address Address, recordID string) []byte {
	return k.Master.Seal(wire.MustMarshal(address), recordID)
}

// OpenAddress decrypts the address that was sealed for a record.
func OpenAddress(k *txn.Kernel, sealed []byte, recordID string) (address Address, err error) {
	data, err := k.Master.Open(sealed, recordID)
	if err != nil {
		return address, err
	}
	return address, wire.Unmarshal(data, &address)
}

// Outbox sends a relay's posts, and hands over its notices.
type Outbox struct {
	*txn.Kernel
	Egress *egress.Egress
}

// Run sends posts and drops old notices until ctx ends.
func (o *Outbox) Run(ctx context.Context, log *slog.Logger) {
	var jobs sync.WaitGroup
	jobs.Go(func() { txn.Every(ctx, time.Minute, log, "drop old notices", o.dropOldNotices) })
	jobs.Go(func() { o.sendPosts(ctx, log) })
	jobs.Wait()
}
