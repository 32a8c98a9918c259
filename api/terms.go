package api

import (
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"strings"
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
	var given *int
	if err := jsonv2.Unmarshal(data, &given); err != nil || given == nil {
		return err
	}
	*c = Ceiling(*given)
	if *c == 0 {
		*c = -1
	}
	return nil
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

// bound is the range of a number in a call's input.
type bound struct {
	Type    string          `json:"type"`
	Minimum json.RawMessage `json:"minimum"`
	Maximum json.RawMessage `json:"maximum"`
}

// plainSchema is a schema that is simple enough to put in words.
type plainSchema struct {
	Type       string           `json:"type"`
	Required   []string         `json:"required"`
	Properties map[string]bound `json:"properties"`
}

// readPlain returns the zero value for any other schema. Like the validator, it heeds the case of keywords.
func readPlain(constraints json.RawMessage) (plain plainSchema) {
	if jsonv2.Unmarshal(constraints, &plain, jsonv2.RejectUnknownMembers(true)) != nil {
		return plainSchema{}
	}
	return plain
}

func (s plainSchema) bounded() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Properties)), func(name string) bool {
		return s.Properties[name].Minimum == nil && s.Properties[name].Maximum == nil
	})
}

// describeConstraints words plain bounds on fields. A schema that says anything of another
// field is shown as it is, so that no condition goes unmentioned.
func describeConstraints(schema json.RawMessage) (phrases []string) {
	plain := readPlain(schema)
	bounded := plain.bounded()
	isOther := func(name string) bool { return !slices.Contains(bounded, name) }
	if len(bounded) == 0 || len(bounded) < len(plain.Properties) || slices.ContainsFunc(plain.Required, isOther) {
		return []string{"the input must match " + string(schema)}
	}
	for _, name := range bounded {
		if least := plain.Properties[name].Minimum; least != nil {
			phrases = append(phrases, name+" at least "+string(least))
		}
		if most := plain.Properties[name].Maximum; most != nil {
			phrases = append(phrases, name+" at most "+string(most))
		}
	}
	return phrases
}

// Describe returns a grant's terms in plain words, and says so if its calls are held.
func (g Grant) Describe() []string { return describeWithHolds(g.Terms(), g.HeldBecause) }

// Describe is [Grant.Describe] for the grants that a link gives.
func (s Share) Describe() []string { return describeWithHolds(s.Terms, s.HeldBecause) }

// Describe is [Grant.Describe] for the grants that a link would give.
func (p SharePreview) Describe() []string { return describeWithHolds(p.Terms, p.HeldBecause) }

func describeWithHolds(terms Terms, heldBecause []string) []string {
	phrases := terms.Describe()
	if terms.RequireApproval && len(heldBecause) > 0 {
		heldBecause = heldBecause[1:] // the first reason is that term
	}
	if len(heldBecause) > 0 {
		phrases = append(phrases, "calls are held: "+strings.TrimSuffix(strings.Join(heldBecause, " "), "."))
	}
	return phrases
}

// CheckTime refuses a time that a user gave, if it is outside the years 1970 to 9999 in UTC.
// A later one cannot be written in RFC 3339, and an earlier one could pass for "never".
// The message is to follow the name of the field.
func CheckTime(t time.Time) error {
	if year := t.UTC().Year(); year < 1970 || year > 9999 {
		return Errorf(InvalidRequest, "must be from 1970 to 9999-12-31T23:59:59Z, in UTC; leave it out for no time")
	}
	return nil
}
