package outbox

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/parley-relay/parley/internal/domain/dial"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

const (
	postTimeout  = 10 * time.Second
	postLease    = 3 * postTimeout // after which another node may try it
	postLife     = 24 * time.Hour
	longestPause = 15 * time.Minute
	maxSending   = 256 // destinations at once, on one node
)

// sender sends the outbox. Only the oldest post of a destination is ever sent, and a
// node first leases it by moving its due time, so nodes need no other agreement.
type sender struct {
	o       *Outbox
	log     *slog.Logger
	senders errgroup.Group
	busy    sync.Map // the destinations that this node is sending to
}

func (o *Outbox) sendPosts(ctx context.Context, log *slog.Logger) {
	c := &sender{o: o, log: log}
	c.senders.SetLimit(maxSending)
	wake, stop := o.DB.Watch(outboxTopic)
	defer stop()
	txn.EveryOrOnWake(ctx, time.Second, wake, log, "send webhooks", c.startDue)
	_ = c.senders.Wait() // senders return no errors
}

func (c *sender) startDue(ctx context.Context) error {
	const window = 2 * maxSending
	var first, behind []store.Post
	err := c.o.DB.View(ctx, func(r store.Reader) error {
		heads := map[string]store.Post{}
		due := store.PostsByDueTime.Below(r, store.SortableTime(c.o.Clock.Now().Add(time.Microsecond)), window)
		for _, p := range due {
			head, known := heads[p.Destination]
			if !known {
				head, _ = store.PostsByDestination.One(r, p.Destination)
				heads[p.Destination] = head
				first = append(first, head)
			}
			if p.ID != head.ID && (head.Tries > 1 || len(due) == window) {
				behind = append(behind, p)
			}
		}
		return nil
	})
	for _, head := range first {
		if !c.ready(head) {
			continue
		}
		if _, busy := c.busy.LoadOrStore(head.Destination, nil); !busy && !c.senders.TryGo(func() error { c.drain(ctx, head); return nil }) {
			c.busy.Delete(head.Destination)
		}
	}
	return cmp.Or(err, c.postpone(ctx, behind))
}

// ready reports whether the oldest post of a destination is not leased, backing off or held for later.
func (c *sender) ready(head store.Post) bool {
	now := c.o.Clock.Now()
	return head.ID != "" && !now.Before(head.NotBefore) && (head.Tries == 0 || store.Passed(head.DueAt, now))
}

// postpone keeps posts that wait behind another from crowding out other destinations.
// Whoever sends that one goes on to them, so their new due time matters only after a crash.
func (c *sender) postpone(ctx context.Context, posts []store.Post) error {
	return txn.InScopes(ctx, c.o.Kernel, posts, func(p store.Post) store.Scope { return p.Scope }, func(e *txn.Editor, p store.Post) {
		if p, found := store.Posts.Get(e, p.Key()); found && p.Tries == 0 {
			p.DueAt = e.Now.Add(time.Minute)
			store.Posts.Put(e.Tx, p)
		}
	})
}

// drain sends a destination's posts until one must wait.
func (c *sender) drain(ctx context.Context, head store.Post) {
	destination := head.Destination
	for c.ready(head) && ctx.Err() == nil {
		if c.send(ctx, head) != nil { // the store has failed, which startDue reports
			break
		}
		head = c.head(ctx, destination)
	}
	c.busy.Delete(destination)
}

func (c *sender) head(ctx context.Context, destination string) store.Post {
	head, _ := store.Read(ctx, c.o.DB, func(r store.Reader) (store.Post, error) {
		head, _ := store.PostsByDestination.One(r, destination)
		return head, nil
	})
	return head
}

// send leases a post, tries it once, and records how that went.
func (c *sender) send(ctx context.Context, p store.Post) error {
	leased, err := c.o.Write(ctx, txn.Nobody, p.Scope, func(e *txn.Editor) (store.Post, error) {
		current, found := store.Posts.Get(e, p.Key())
		if !found || current.Tries != p.Tries {
			return store.Post{}, nil // another node has taken it
		}
		unwanted := func(p store.Post) bool {
			return e.Now.Sub(p.QueuedAt) > postLife || !mayPost(e.Viewer, p.AccountID, p.Maker)
		}
		if unwanted(current) {
			for _, old := range store.PostsByQueue.Scan(e, p.Queue(), store.Range{Limit: 250}) { // a commit for each would be slow
				if unwanted(old) {
					DropPost(e, old)
				}
			}
			return store.Post{}, nil
		}
		current.Tries, current.DueAt = p.Tries+1, e.Now.Add(postLease)
		store.Posts.Put(e.Tx, current)
		return current, nil
	})
	if leased.ID == "" {
		return err
	}
	content, err := store.Read(ctx, c.o.DB, func(r store.Reader) (store.PostContent, error) { return store.PostContents.Ref(r, p.ID), nil })
	if content.PostID == "" {
		return err
	}
	pause, failure := c.try(ctx, leased, content)
	if failure != nil && pause == 0 {
		c.log.Warn("a webhook was refused, and will not be sent again", "destination", p.Destination, "error", failure)
	}
	return c.recordTry(context.WithoutCancel(ctx), leased, pause, failure)
}

func (c *sender) recordTry(ctx context.Context, p store.Post, pause time.Duration, failure error) error {
	var queued bool
	err := c.o.Do(ctx, txn.Nobody, p.Scope, func(e *txn.Editor) error {
		var current store.Post
		current, queued = store.Posts.Get(e, p.Key())
		switch {
		case pause == 0:
			DropPost(e, p)
		case queued && current.Tries == p.Tries:
			current.DueAt = e.Now.Add(pause)
			store.Posts.Put(e.Tx, current)
		}
		return nil
	})
	if err != nil || !p.Tracked || !queued {
		return err
	}
	return c.o.Do(ctx, txn.Nobody, store.Outbox, func(e *txn.Editor) error {
		outcome := store.PostOutcome{Destination: p.Destination, At: e.Now}
		if failure != nil {
			outcome.Error = fmt.Sprintf("%.300v", failure)
		}
		store.PostOutcomes.Put(e.Tx, outcome)
		e.Tx.Notify(outcomeTopic(p.Destination))
		return nil
	})
}

// try makes the request. It returns how long to pause before another try, or 0 for none.
func (c *sender) try(ctx context.Context, p store.Post, content store.PostContent) (pause time.Duration, failure error) {
	address, err := OpenAddress(c.o.Kernel, content.Sealed, p.ID)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address.URL, bytes.NewReader(content.Body))
	if err != nil {
		return 0, errors.New("the URL is not valid")
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "parley")
	maps.Copy(req.Header, address.Header)
	if address.SigningKey != nil {
		signWebhook(req.Header, address.SigningKey, p.ID, c.o.Clock.Now(), content.Body)
	}
	transport := c.o.Egress.Carriers[address.Carrier]
	if address.Carrier == "" {
		transport = c.o.Egress.Transport(p.AccountID)
	}
	pause = min(time.Second<<min(p.Tries-1, 10), longestPause)
	if transport == nil {
		return pause, fmt.Errorf("this node is not set up to send for %s", address.Carrier)
	}
	// A bare transport follows no redirects, and leaves the URL, which may be a secret, out of its errors.
	resp, err := transport.RoundTrip(req)
	if errors.Is(err, dial.ErrRefused) {
		return 0, err
	} else if err != nil {
		return pause, err
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, 4<<10) // lets the connection be used again
	failure = fmt.Errorf("the receiver answered HTTP %d", resp.StatusCode)
	switch status := resp.StatusCode; {
	case status/100 == 2:
		return 0, nil
	case status/100 == 5, status == http.StatusRequestTimeout, status == http.StatusTooManyRequests:
		asked, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
		return max(pause, time.Duration(min(max(asked, 0), 3600))*time.Second), failure
	}
	return 0, failure
}

// signWebhook adds the headers of the Standard Webhooks scheme.
func signWebhook(header http.Header, key []byte, id string, now time.Time, body []byte) {
	timestamp := strconv.FormatInt(now.Unix(), 10)
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%s.%s", id, timestamp, body)
	header.Set("Webhook-Id", id)
	header.Set("Webhook-Timestamp", timestamp)
	header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
}
