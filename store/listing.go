package store

import "fmt"

// Relisting says that what the directory shows of an agent has changed. Each node follows
// these to keep its search index current. Only an agent's latest is kept.
type Relisting struct {
	Number  int64  `json:"number"`
	AgentID string `json:"agent_id"`
}

// Key sorts relistings by number.
func (r Relisting) Key() string { return fmt.Sprintf("%020d", r.Number) }

// Relistings and their indexes. RelistingFeed has the one value "all": engines cache
// what an index returns, so a node that is up to date finds that out for nothing.
var (
	Relistings        = authorityTable("relistings", Relisting.Key)
	RelistingsByAgent = Relistings.unique("agent_id", func(r Relisting) string { return r.AgentID })
	RelistingFeed     = Relistings.index("feed", func(Relisting) string { return "all" })
)
