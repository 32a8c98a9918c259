package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/parley-relay/parley/api"
)

// Point is one thing that a mandate says, for a person who is no programmer.
type Point struct{ Topic, Says string }

const (
	mustAsk = "must ask first"
	noLimit = "no limit"
)

var levels = map[string]string{"rw": "may read and change", "read": "may read", "never": "never, even if asked"}

func words(name string) string {
	name = strings.ReplaceAll(cmp.Or(map[string]string{financial: "spending money"}[name], name), "_", " ")
	return strings.ToUpper(name[:1]) + name[1:]
}

// Describe returns all that a mandate says.
func Describe(m api.Mandate) []Point { return describe(m, m.Scopes) }

// describe has a point for each resource among scopes, so that two mandates line up.
func describe(m api.Mandate, scopes []string) (points []Point) {
	resources := map[string]bool{}
	for _, scope := range scopes {
		resources[ResourceOf(scope)] = true
	}
	for _, resource := range slices.Sorted(maps.Keys(resources)) {
		points = append(points, Point{words(resource), describeAccess(m.Scopes, resource)})
	}
	meetings, spending, quiet, ramp := noLimit, noLimit, "none", []string{}
	if limit := m.Limits.MaxMeetingMinutes; limit != nil {
		meetings = fmt.Sprint(*limit, " minutes")
	}
	if limit := m.Limits.MaxCommit; limit != nil {
		spending = "$" + limit.String()
	}
	if hours := m.Limits.QuietHours; hours != nil {
		quiet = describeHours(*hours)
	}
	for _, step := range m.Ramp {
		ramp = append(ramp, fmt.Sprintf("%d%% after %d kept commitments", step.Percent, step.Kept))
	}
	return append(points,
		Point{"Longest meeting", meetings},
		Point{"Largest amount", spending},
		Point{"Quiet hours", quiet},
		Point{"Always asks about", cmp.Or(strings.ReplaceAll(strings.Join(slices.Sorted(slices.Values(m.Escalation)), ", "), "_", " "), "nothing else")},
		Point{"Share of its limits", cmp.Or(strings.Join(ramp, ", "), "all, from the start")})
}

func describeAccess(scopes []string, resource string) string {
	if slices.Contains(scopes, resource+":never") {
		return levels["never"]
	}
	var granted []string
	for _, scope := range slices.Compact(slices.Sorted(slices.Values(scopes))) {
		if level, own := strings.CutPrefix(scope, resource+":"); own {
			granted = append(granted, cmp.Or(levels[level], "may "+strings.ReplaceAll(level, "_", " and ")))
		}
	}
	return cmp.Or(strings.Join(granted, "; "), mustAsk)
}

// Differences returns the points on which two mandates disagree.
func Differences(proposer, target api.Mandate) (differences []api.Difference) {
	scopes := slices.Concat(proposer.Scopes, target.Scopes)
	theirs := describe(target, scopes)
	for i, point := range describe(proposer, scopes) {
		if point.Says != theirs[i].Says {
			differences = append(differences, api.Difference{Topic: point.Topic, Proposer: point.Says, Target: theirs[i].Says})
		}
	}
	return differences
}

// DescribeContract returns what a contract lets both agents do.
func DescribeContract(c api.ContractDocument) (terms []string) {
	add := func(given bool, format string, value any) {
		if given {
			terms = append(terms, fmt.Sprintf(format, value))
		}
	}
	for _, scope := range c.Scopes {
		term := words(ResourceOf(scope)) + ": each " + describeAccess(c.Scopes, ResourceOf(scope))
		add(!slices.Contains(terms, term), "%s", term)
	}
	agreed := c.Constraints
	add(agreed.MaxMeetingMinutes != nil, "Meetings last at most %d minutes", api.OrZero(agreed.MaxMeetingMinutes))
	add(agreed.Hours != nil, "Meetings are only %s", describeHours(api.OrZero(agreed.Hours)))
	add(len(agreed.Channels) > 0, "Only by %s", strings.Join(agreed.Channels, " or "))
	add(agreed.CancelNoticeMinutes > 0, "Cancelling takes %d minutes' notice", agreed.CancelNoticeMinutes)
	add(!c.ExpiresAt.IsZero(), "It ends on %s", c.ExpiresAt.Format("2 January 2006"))
	return terms
}
