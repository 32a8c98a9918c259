package store

import "time"

// DailyTally counts what one spender has made on their latest active day.
type DailyTally struct {
	Spender string         `json:"spender"` // a user, a user's agents together, or one agent
	Day     time.Time      `json:"day"`
	Used    map[string]int `json:"used"` // by the name of the limit
}

// DailyTallies is keyed by spender.
var DailyTallies = authorityTable("daily_tallies", func(a DailyTally) string { return a.Spender })
