package api

import "time"

// MaxTally is the most calls that are read for one bucket of [Stats].
const MaxTally = 2000

// StatsQuery selects the calls of the last hour, day, week or month.
type StatsQuery struct {
	Period    Period    `query:"period"` // a day if empty
	Direction Direction `query:"direction"`
	Agent     string    `query:"agent_id"` // one of the reader's own
}

// Stats describe calls over a period, as a whole and in buckets, oldest first.
type Stats struct {
	Period     Period  `json:"period"`
	BucketSecs int     `json:"bucket_secs"`
	Total      Tally   `json:"total"`
	Buckets    []Tally `json:"buckets"`
}

// Tally counts the calls that began in a span of time.
type Tally struct {
	Start     time.Time `json:"start"`
	Calls     int       `json:"calls"`
	Succeeded int       `json:"succeeded"`
	Failed    int       `json:"failed"` // ended as failed, rejected or timeout
	Open      int       `json:"open"`
	// Latency runs from acceptance to the result, over the calls that succeeded. It is null if none did.
	MedianMS *int64 `json:"p50_ms"`
	P95MS    *int64 `json:"p95_ms"`
	// Partial says that a bucket had more than MaxTally calls, of which only the newest are counted.
	Partial bool `json:"partial"`
}
