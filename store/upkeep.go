package store

import (
	"fmt"
	"time"
)

// Upkeep is the scope of the relay's own bookkeeping, which no call waits for.
const Upkeep Scope = "upkeep"

// Sighting is roughly when an agent or a credential was last active.
type Sighting struct {
	ID string    `json:"id"`
	At time.Time `json:"at"`
}

// Sightings is keyed by the agent's or the credential's id.
var Sightings = scopedTable("sightings", func(s Sighting) string { return s.ID }, func(Sighting) Scope { return Upkeep })

// Usage is the bytes that one meter of the quota counted on its latest active day.
type Usage struct {
	Meter string    `json:"account_id"`
	Day   time.Time `json:"day"`
	Bytes int64     `json:"bytes"`
}

// Usages is keyed by meter.
var Usages = scopedTable("usages", func(u Usage) string { return u.Meter }, func(Usage) Scope { return Upkeep })

// Mark is a named note of how far some long job has come.
type Mark struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Marks is keyed by name.
var Marks = scopedTable("marks", func(m Mark) string { return m.Name }, func(Mark) Scope { return Upkeep })

// SigningKey is one of the relay's Ed25519 keys. A key serves one purpose only.
type SigningKey struct {
	ID         string    `json:"id"`
	Purpose    string    `json:"purpose"`
	Public     []byte    `json:"public"`
	SealedSeed []byte    `json:"sealed_seed"`
	SignsFrom  time.Time `json:"signs_from"`
	ExpiresAt  time.Time `json:"expires_at,omitzero"`
}

// SigningKeys and their index.
var (
	SigningKeys          = authorityTable("signing_keys", func(k SigningKey) string { return k.ID })
	SigningKeysByPurpose = SigningKeys.index("purpose", func(k SigningKey) string { return k.Purpose })
)

// DailyTally counts what one spender has made on their latest active day.
type DailyTally struct {
	Spender string         `json:"spender"` // a user, a user's agents together, or one agent
	Day     time.Time      `json:"day"`
	Used    map[string]int `json:"used"` // by the name of the limit
}

// DailyTallies is keyed by spender.
var DailyTallies = authorityTable("daily_tallies", func(a DailyTally) string { return a.Spender })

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
