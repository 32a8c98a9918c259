package store

import (
	"time"

	"github.com/parley-relay/parley/api"
)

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
