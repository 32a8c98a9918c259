package registry

import (
	"net/http"
	"time"

	"github.com/parley-relay/parley/internal/wire"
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
	Carrier    string      `json:"carrier,omitempty"`     // if set, one of [Registry.Carriers]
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

// Post queues a post, which is sent once the transaction has committed. It may be called in any scope.
func (e *Editor) Post(p Post) {
	if !e.mayPost(p.AccountID, p.Maker) {
		return
	}
	queued := store.Post{
		ID: store.NewID(), Scope: e.scopeOr(store.Outbox), Destination: p.Destination, AccountID: p.AccountID,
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
		if queued.Number = last.Number + 1; !last.QueuedAt.Before(queued.QueuedAt) { // the order must not depend on the nodes' clocks
			queued.QueuedAt = last.QueuedAt.Add(time.Microsecond)
		}
		if first, _ := store.PostsByQueue.One(e, queue); queued.Number-first.Number >= maxQueued {
			e.dropPost(first)
		}
	}
	store.Posts.Put(e.Tx, queued)
	store.PostContents.Put(e.Tx, store.PostContent{PostID: queued.ID, Scope: queued.Scope, Sealed: e.registry.sealAddress(p.Address, queued.ID), Body: p.Body})
	e.Tx.Notify(outboxTopic)
}

func (v *Viewer) mayPost(accountID string, maker store.Maker) bool {
	return !isSuspended(v, accountID) && Entitled(v, maker, v.Now)
}

// CancelPosts drops what this scope has queued for a destination or, in Authority, what any has.
func (e *Editor) CancelPosts(destination string) {
	index, value := store.PostsByQueue, store.Post{Scope: e.scope, Destination: destination}.Queue()
	if e.scope == store.Authority {
		index, value = store.PostsByDestination, destination
		store.PostOutcomes.Delete(e.Tx, destination)
	}
	for _, p := range index.All(e, value) {
		e.dropPost(p)
	}
}

func (e *Editor) dropPost(p store.Post) {
	store.Posts.Delete(e.Tx, p.Key())
	store.PostContents.Delete(e.Tx, p.ID)
}

// scopeOr returns the scope for a record that this transaction leaves for a later one:
// its own, unless that is Authority, which routine work must not need.
func (e *Editor) scopeOr(other store.Scope) store.Scope {
	if e.scope == store.Authority {
		return other
	}
	return e.scope
}

func (reg *Registry) sealAddress(address Address, recordID string) []byte {
	return reg.Master.Seal(wire.MustMarshal(address), recordID)
}

func (reg *Registry) openAddress(sealed []byte, recordID string) (address Address, err error) {
	data, err := reg.Master.Open(sealed, recordID)
	if err != nil {
		return address, err
	}
	return address, wire.Unmarshal(data, &address)
}
