// Package manifest owns the rules of delegated authority: what a manifest and a contract
// mean, whether they allow a commitment, and how to say so to a person. It is pure, and
// knows no store.
package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/parley-relay/parley/api"
)

const (
	financial    = "commit_financial"
	firstContact = "first_contact"
)

var bindingCategories = []string{"money", "legal", "vendor"}

// Case is a commitment and all that bears on it.
type Case struct {
	Commitment api.Commitment
	// Mandates are the agent's live one and, under a contract, the one that the contract
	// pinned. Each must allow the commitment, so narrowing applies at once and widening does not.
	Mandates     []api.Mandate
	Contract     *api.ContractDocument // the active one, if there is one
	Kept         int                   // under that contract, since the last breach
	FirstContact bool
}

// Hold is one reason for which a commitment waits for a person.
type Hold struct{ Reason, Explanation string }

// CheckedTier returns the tier that a commitment really has.
func CheckedTier(c api.Commitment, least api.Tier) api.Tier {
	if c.Terms.Amount != nil || slices.ContainsFunc(c.Categories, func(category string) bool { return slices.Contains(bindingCategories, category) }) {
		return api.Binding
	}
	return max(c.Tier, least, api.Information)
}

// Judge applies the rules in order. With neither holds nor a denial, the commitment is allowed.
func Judge(c Case) ([]Hold, *api.Error) {
	if len(c.Mandates) == 0 {
		return nil, api.Errorf(api.NoManifest, "the agent has no live manifest").WithStep(api.SetManifest)
	}
	for _, rule := range []func(Case) *api.Error{forbidden, unrelated, unclear, outsideContract} {
		if denial := rule(c); denial != nil {
			return nil, denial
		}
	}
	var holds []Hold
	for _, mandate := range c.Mandates {
		for _, hold := range c.holds(mandate) {
			if !slices.Contains(holds, hold) {
				holds = append(holds, hold)
			}
		}
	}
	return holds, nil
}

// ResourceOf returns the part of a scope before its level.
func ResourceOf(scope string) string {
	resource, _, _ := strings.Cut(scope, ":")
	return resource
}

// Allows reports whether scopes hold the wanted one.
func Allows(scopes []string, wanted string) bool {
	resource := ResourceOf(wanted)
	return !slices.Contains(scopes, resource+":never") &&
		(slices.Contains(scopes, wanted) || (wanted == resource+":read" && slices.Contains(scopes, resource+":rw")))
}

func (c Case) isFinancial() bool {
	return c.Commitment.Terms.Amount != nil || ResourceOf(c.Commitment.Scope) == financial || slices.Contains(c.Commitment.Categories, "money")
}

func (c Case) isMeeting() bool {
	terms := c.Commitment.Terms
	return ResourceOf(c.Commitment.Scope) == "calendar" || !terms.Start.IsZero() || terms.Minutes > 0
}

func forbidden(c Case) *api.Error {
	resources := []string{ResourceOf(c.Commitment.Scope)}
	if c.isFinancial() {
		resources = append(resources, financial)
	}
	for _, mandate := range c.Mandates {
		for _, resource := range resources {
			if resource != "" && says(mandate.Scopes, resource+":never", meantScope) {
				return api.Errorf(api.ScopeForbidden, "the agent's manifest says %s:never", resource).WithHint("its owner has to do this in person")
			}
		}
	}
	return nil
}

func unrelated(c Case) *api.Error {
	if c.Commitment.Tier >= api.Firm && c.Contract == nil {
		return api.Errorf(api.NoRelationship, "a %s commitment needs an active contract between the two agents", c.Commitment.Tier).
			WithStep(api.ProposeContract)
	}
	return nil
}

func unclear(c Case) *api.Error {
	if c.Commitment.Tier < api.Firm {
		return nil
	}
	agreed, terms := c.Contract.Constraints, c.Commitment.Terms
	timed, bounded, priced := agreed.Hours != nil, agreed.MaxMeetingMinutes != nil, false
	for _, m := range c.Mandates {
		timed, bounded, priced = timed || m.Limits.QuietHours != nil, bounded || m.Limits.MaxMeetingMinutes != nil, priced || m.Limits.MaxCommit != nil
	}
	var missing string
	switch {
	case c.isMeeting() && (timed || bounded) && terms.Minutes == 0:
		missing = "minutes"
	case c.isMeeting() && timed && terms.Start.IsZero():
		missing = "start"
	case c.isFinancial() && priced && terms.Amount == nil:
		missing = "amount_usd"
	default:
		return nil
	}
	return api.Errorf(api.Clarify, "a limit applies, and the commitment does not give terms.%s", missing).WithHint("send it again with that term")
}

func outsideContract(c Case) *api.Error {
	if c.Contract == nil {
		return nil
	}
	agreed, scope, terms := c.Contract.Constraints, c.Commitment.Scope, c.Commitment.Terms
	var problem string
	switch {
	case scope != "" && !Allows(c.Contract.Scopes, scope):
		problem = "does not cover " + scope
	case agreed.MaxMeetingMinutes != nil && terms.Minutes > *agreed.MaxMeetingMinutes:
		problem = fmt.Sprintf("allows meetings of up to %d minutes", *agreed.MaxMeetingMinutes)
	case agreed.Hours != nil && touches(*agreed.Hours, terms, false):
		problem = "allows meetings only " + describeHours(*agreed.Hours)
	case terms.Channel != "" && len(agreed.Channels) > 0 && !slices.Contains(agreed.Channels, terms.Channel):
		problem = "allows only the channels " + strings.Join(agreed.Channels, ", ")
	default:
		return nil
	}
	return api.Errorf(api.ContractViolation, "the contract %s", problem).WithHint("change the commitment, or agree a new contract")
}

func (c Case) holds(m api.Mandate) (holds []Hold) {
	tier, terms, percent := c.Commitment.Tier, c.Commitment.Terms, share(m.Ramp, c.Kept)
	hold := func(applies bool, reason, format string, args ...any) {
		if applies {
			holds = append(holds, Hold{reason, fmt.Sprintf(format, args...)})
		}
	}
	hold(tier >= api.Tentative && !Allows(m.Scopes, c.Commitment.Scope), api.OutOfScope,
		"You have not let your agent act alone on %s.", cmp.Or(c.Commitment.Scope, "things that it gives no scope for"))
	if limit := m.Limits.MaxMeetingMinutes; limit != nil && tier >= api.Firm {
		most := *limit * percent / 100
		hold(terms.Minutes > most, api.OverLimit, "It lasts %d minutes, and your agent may agree to %d.", terms.Minutes, most)
	}
	if limit := m.Limits.MaxCommit; limit != nil && terms.Amount != nil {
		most := *limit * api.USD(percent) / 100
		hold(*terms.Amount > most, api.OverLimit, "It costs $%s, and your agent's limit is $%s.", terms.Amount, most)
	}
	if quiet := m.Limits.QuietHours; quiet != nil && tier >= api.Firm {
		hold(touches(*quiet, terms, true), api.OverLimit, "It falls in your quiet hours, %s.", describeHours(*quiet))
	}
	for _, category := range c.Commitment.Categories {
		hold(says(m.Escalation, category, meantCategory), api.Escalation, "You asked to decide anything about %s yourself.", category)
	}
	hold(c.FirstContact && says(m.Escalation, firstContact, meantCategory), api.Escalation, "It is your agent's first dealing with this one.")
	hold(tier == api.Binding, api.IsBinding, "It would bind you, so only you can agree to it.")
	return holds
}

// share returns the percentage of the numeric limits that applies. Below a ramp's first step it is none.
func share(ramp []api.RampStep, kept int) (percent int) {
	if len(ramp) == 0 {
		return 100
	}
	for _, step := range ramp {
		if kept >= step.Kept {
			percent = step.Percent
		}
	}
	return percent
}
