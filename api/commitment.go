package api

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"

	jsonv2 "encoding/json/v2"
)

// Tier is how far a message commits its sender. In JSON it is "T1" to "T4".
type Tier string

// The tiers, which sort in this order.
const (
	Information Tier = "T1" // needs a manifest
	Tentative   Tier = "T2" // also the scope
	Firm        Tier = "T3" // also the limits, and an active contract
	Binding     Tier = "T4" // also a person's approval of this very action
)

// Codes of denied commitments, in the order that the rules are applied.
const (
	NoManifest        Code = "no_manifest"
	ScopeForbidden    Code = "scope_forbidden"
	NoRelationship    Code = "no_relationship"
	Clarify           Code = "clarify"
	ContractViolation Code = "contract_violation"
)

// The reasons for which a commitment waits for its sender's owner.
const (
	OutOfScope = "out_of_scope"
	OverLimit  = "over_limit"
	Escalation = "escalation"
	IsBinding  = "binding"
)

// Commitment is what a call or a result commits its sender to. The relay cannot judge
// prose, so nothing else in a message commits anyone.
type Commitment struct {
	Tier       Tier            `json:"tier"`
	Scope      string          `json:"scope,omitempty"` // such as "calendar:rw"
	Categories []string        `json:"categories,omitempty"`
	Terms      CommitmentTerms `json:"terms,omitzero"`

	// The relay sets these, and raises Tier where the terms call for it.
	ManifestVersion int    `json:"manifest_version,omitzero"`
	ContractID      string `json:"contract_id,omitempty"`
}

// MaxCommitment is the size of the largest commitment, in bytes.
const MaxCommitment = 64 << 10

// UnmarshalJSON refuses an unknown or repeated field, since a misspelt amount would pass unjudged.
func (c *Commitment) UnmarshalJSON(data []byte) error {
	if len(data) > MaxCommitment {
		return Errorf(InvalidRequest, "is larger than a commitment's limit of %d KiB", MaxCommitment>>10)
	}
	type fields Commitment
	return jsonv2.Unmarshal(data, (*fields)(c), jsonv2.RejectUnknownMembers(true))
}

// CommitmentTerms are the facts that limits are applied to.
type CommitmentTerms struct {
	Start   time.Time `json:"start,omitzero"`
	Minutes int       `json:"minutes,omitzero"`
	Amount  *USD      `json:"amount_usd,omitzero"`
	DueAt   time.Time `json:"due_at,omitzero"`
	Channel string    `json:"channel,omitempty"`
}

// Describe returns the commitment in plain words.
func (c Commitment) Describe() string {
	words := []string{map[Tier]string{Information: "Information", Tentative: "A tentative commitment", Firm: "A firm commitment", Binding: "A binding commitment"}[c.Tier]}
	add := func(given bool, format string, value any) {
		if given {
			words = append(words, fmt.Sprintf(format, value))
		}
	}
	resource, _, _ := strings.Cut(c.Scope, ":")
	add(resource != "", "about %s", strings.ReplaceAll(resource, "_", " "))
	add(c.Terms.Minutes > 0, "for %d minutes", c.Terms.Minutes)
	add(!c.Terms.Start.IsZero(), "from %s", c.Terms.Start.Format("Monday 2 January 2006, 15:04 (UTC-07:00)"))
	add(c.Terms.Amount != nil, "of $%s", c.Terms.Amount)
	add(!c.Terms.DueAt.IsZero(), "due %s", c.Terms.DueAt.Format("2 January 2006"))
	add(c.Terms.Channel != "", "by %s", c.Terms.Channel)
	add(len(c.Categories) > 0, "touching on %s", strings.Join(c.Categories, " and "))
	return strings.Join(words, " ")
}

// USD is an amount in whole cents. In JSON it is a number of dollars.
type USD int64

func (u USD) String() string { return strings.TrimSuffix(fmt.Sprintf("%d.%02d", u/100, u%100), ".00") }

// MarshalJSON implements [json.Marshaler].
func (u USD) MarshalJSON() ([]byte, error) { return []byte(u.String()), nil }

var dollars = regexp.MustCompile(`^\d{1,12}(\.\d{1,20})?$`)

// UnmarshalJSON implements [json.Unmarshaler].
func (u *USD) UnmarshalJSON(data []byte) error {
	if dollars.Match(data) {
		amount, _ := new(big.Rat).SetString(string(data))
		if cents := amount.Mul(amount, big.NewRat(100, 1)); cents.IsInt() {
			*u = USD(cents.Num().Int64())
			return nil
		}
	}
	return Errorf(InvalidRequest, "must be a number of dollars, not negative, in whole cents")
}
