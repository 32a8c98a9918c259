package api

import "strings"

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
