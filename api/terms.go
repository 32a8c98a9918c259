package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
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
	MaxCalls        Ceiling         `json:"max_calls,omitzero"`
	Per             Period          `json:"per,omitempty"`
	MaxConcurrent   Ceiling         `json:"max_concurrent,omitzero"`
	RequireApproval bool            `json:"require_approval,omitzero"`
}

// Ceiling is an upper limit, or zero for none. Someone who writes 0 means the opposite of
// no limit, so in JSON that reads as a negative number, which the relay refuses.
type Ceiling int

// UnmarshalJSON implements [json.Unmarshaler].
func (c *Ceiling) UnmarshalJSON(data []byte) error {
	if string(data) == "0" {
		data = []byte("-1")
	}
	return json.Unmarshal(data, (*int)(c))
}

// Describe returns the terms in plain words, one condition to a phrase.
func (t Terms) Describe() (phrases []string) {
	if t.Constraints != nil {
		phrases = append(phrases, describeConstraints(t.Constraints)...)
	}
	switch {
	case t.MaxCalls > 0 && (t.Per == "" || t.Per == InTotal):
		phrases = append(phrases, "at most "+count(t.MaxCalls, "call")+" in all")
	case t.MaxCalls > 0:
		phrases = append(phrases, fmt.Sprintf("at most %s each %s", count(t.MaxCalls, "call"), t.Per))
	}
	if t.MaxConcurrent > 0 {
		phrases = append(phrases, "at most "+count(t.MaxConcurrent, "call")+" open at once")
	}
	if !t.ExpiresAt.IsZero() {
		phrases = append(phrases, "until "+t.ExpiresAt.UTC().Format("2 January 2006, 15:04 UTC"))
	}
	if t.RequireApproval {
		phrases = append(phrases, "the owner approves each call first")
	}
	return phrases
}

func count(n Ceiling, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// Bound is the range of a number in a call's input.
type Bound struct {
	Type             string
	Minimum, Maximum json.Number
}

// PlainBounds returns the bounded fields of constraints that are simple enough to put in words.
func PlainBounds(constraints json.RawMessage) map[string]Bound {
	var plain struct {
		Type       string
		Required   []string
		Properties map[string]Bound
	}
	decoder := json.NewDecoder(bytes.NewReader(constraints))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&plain) != nil {
		return nil
	}
	maps.DeleteFunc(plain.Properties, func(_ string, b Bound) bool { return b.Minimum == "" && b.Maximum == "" })
	return plain.Properties
}

// describeConstraints words plain bounds on fields. A schema with anything more is shown
// as it is, so that no condition goes unmentioned.
func describeConstraints(schema json.RawMessage) (phrases []string) {
	bounds := PlainBounds(schema)
	for _, name := range slices.Sorted(maps.Keys(bounds)) {
		if least := bounds[name].Minimum; least != "" {
			phrases = append(phrases, name+" at least "+least.String())
		}
		if most := bounds[name].Maximum; most != "" {
			phrases = append(phrases, name+" at most "+most.String())
		}
	}
	if phrases == nil {
		return []string{"the input must match " + string(schema)}
	}
	return phrases
}
