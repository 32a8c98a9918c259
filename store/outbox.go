package store

import (
	"time"

	"github.com/parley-relay/parley/api"
)

// Outbox is the scope of the posts that a change of authority queues, so that sending
// them stops no calls.
const Outbox Scope = "outbox"

// Post is an outbound HTTP POST that has not been delivered yet. It lives in the scope
// of the transaction that queued it, which is the only one that could write it.
type Post struct {
	ID          string    `json:"id"`
	Scope       Scope     `json:"scope"`
	Destination string    `json:"destination"`
	Number      int       `json:"number"` // counts up within its queue
	AccountID   string    `json:"account_id"`
	Tracked     bool      `json:"tracked,omitzero"` // each try leaves a PostOutcome
	Tries       int       `json:"tries,omitzero"`
	NotBefore   time.Time `json:"not_before,omitzero"`
	QueuedAt    time.Time `json:"queued_at"` // for one that must wait, when that ends
	DueAt       time.Time `json:"due_at"`
	Maker       Maker     `json:"maker,omitzero"` // who asked for it
}

// Key sorts posts in the order in which they were queued.
func (p Post) Key() string { return Pair(SortableTime(p.QueuedAt), p.ID) }

// Queue names the posts that the transaction which adds this one can count and put in order.
func (p Post) Queue() string {
	return Pair(string(p.Scope), p.Destination) + when(!p.NotBefore.IsZero(), "/"+SortableTime(p.NotBefore))
}

// Posts and their indexes.
var (
	Posts              = scopedTable("posts", Post.Key, func(p Post) Scope { return p.Scope })
	PostsByDestination = Posts.index("destination", func(p Post) string { return p.Destination })
	PostsByQueue       = Posts.index("queue", Post.Queue)
	PostsByDueTime     = Posts.byTime("due_at", func(p Post) time.Time { return p.DueAt })
)

// PostContent is what a post sends. It is kept apart so that the queue's rows stay small.
type PostContent struct {
	PostID string `json:"post_id"`
	Scope  Scope  `json:"scope"`
	Sealed []byte `json:"sealed"` // the URL, the headers and the signing key
	Body   []byte `json:"body"`
}

// PostContents is keyed by the post's id.
var PostContents = scopedTable("post_contents", func(c PostContent) string { return c.PostID }, func(c PostContent) Scope { return c.Scope })

// PostOutcome is how the latest try at a destination went.
type PostOutcome struct {
	Destination string    `json:"destination"`
	At          time.Time `json:"at"`
	Error       string    `json:"error,omitempty"`
}

// PostOutcomes is keyed by destination.
var PostOutcomes = scopedTable("post_outcomes", func(o PostOutcome) string { return o.Destination }, func(PostOutcome) Scope { return Outbox })

// Notice is news that an agent has not collected yet. Like a [Post], it lives in the
// scope of the transaction that made it.
type Notice struct {
	ID         string         `json:"id"`
	Scope      Scope          `json:"scope"`
	AgentID    string         `json:"agent_id"`
	Kind       api.NoticeKind `json:"kind"`
	ResourceID string         `json:"resource_id"`
	CreatedAt  time.Time      `json:"created_at"`
}

// Notices and their indexes.
var (
	Notices        = scopedTable("notices", func(n Notice) string { return n.ID }, func(n Notice) Scope { return n.Scope })
	NoticesByAgent = Notices.index("agent_id", func(n Notice) string { return n.AgentID })
	NoticesByTime  = Notices.byTime("created_at", func(n Notice) time.Time { return n.CreatedAt })
)

// Webhook is where a user hears of what waits for them, or where an agent is woken.
type Webhook struct {
	ID        string    `json:"id"`         // new each time that it is set
	HolderID  string    `json:"holder_id"`  // the user or the agent
	AccountID string    `json:"account_id"` // whose addresses it may dial
	Sealed    []byte    `json:"sealed"`     // the URL, the headers and the signing key
	CreatedAt time.Time `json:"created_at"`
	Maker     Maker     `json:"maker,omitzero"`
}

// Webhooks is keyed by holder.
var Webhooks = authorityTable("webhooks", func(w Webhook) string { return w.HolderID })
