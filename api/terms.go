package api

import (
	"encoding/json"
	"time"
)

// Period is the span over which a grant's calls are counted. Periods follow the
// calendar in UTC, and a week begins on Monday.
type Period string

// The periods.
const (
	PerHour  Period = "hour"
	PerDay   Period = "day"
	PerWeek  Period = "week"
	PerMonth Period = "month"
	InTotal  Period = "total"
)

// Terms are the conditions of a grant. A zero field sets no condition.
type Terms struct {
	Purpose   string    `json:"purpose,omitempty"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	Limits
}

// Limits are the terms that each call is held to.
type Limits struct {
	Constraints     json.RawMessage `json:"constraints,omitzero"` // a JSON Schema that the input must also pass
	MaxCalls        int             `json:"max_calls,omitzero"`
	Per             Period          `json:"per,omitempty"`
	MaxConcurrent   int             `json:"max_concurrent,omitzero"`
	RequireApproval bool            `json:"require_approval,omitzero"`
}
