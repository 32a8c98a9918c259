package manifest

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
)

const (
	maxWords   = 100 // scopes, categories or channels in one list
	maxMinutes = 7 * 24 * 60
)

// Words are compared exactly, so they have one spelling: otherwise "Money" would slip past "money".
const word = `[a-z0-9][a-z0-9_.-]{0,63}`

var (
	wordForm  = regexp.MustCompile(`^` + word + `$`)
	scopeForm = regexp.MustCompile(`^` + word + `:` + word + `$`)
	claimForm = regexp.MustCompile(`^` + word + `(:` + word + `)?$`) // with no level, only "never" matches it
)

func invalid(format string, args ...any) error {
	return api.Errorf(api.InvalidRequest, format, args...)
}

// normalize lower-cases a list in place, and checks the form of each entry.
func normalize(field string, list []string, form *regexp.Regexp) error {
	if len(list) > maxWords {
		return invalid("%s can have up to %d entries", field, maxWords)
	}
	for i, entry := range list {
		list[i] = strings.ToLower(strings.TrimSpace(entry))
		if form.MatchString(list[i]) {
			continue
		}
		if form != wordForm {
			return invalid("%s has %.80q, and a scope is written resource:level, as in calendar:rw", field, entry)
		}
		return invalid("%s has %.80q, and each must be one word of letters, digits, _, . and -, as in first_contact, with commas between the words", field, entry)
	}
	return nil
}

func normalizeScopes(field string, scopes []string, form *regexp.Regexp) error {
	if err := normalize(field, scopes, form); err != nil {
		return err
	}
	return checkSpelling(field, scopes, meantScope)
}

func normalizeCategories(field string, categories []string) error {
	if err := normalize(field, categories, wordForm); err != nil {
		return err
	}
	return checkSpelling(field, categories, meantCategory)
}

// checkTime passes a time that was not given.
func checkTime(field string, t time.Time) error {
	if err := api.CheckTime(t); err != nil && !t.IsZero() {
		return invalid("%s %v", field, err)
	}
	return nil
}

func checkMinutes(field string, minutes int) error {
	if minutes < 0 || minutes > maxMinutes {
		return invalid("%s must be from 0 to %d", field, maxMinutes)
	}
	return nil
}

func checkHours(field string, h *api.Hours) error {
	if _, err := parseHours(api.OrZero(h)); h != nil && err != nil {
		return invalid("in %s, %v", field, err)
	}
	return nil
}

func checkTier(field string, tier api.Tier) error {
	if !slices.Contains([]api.Tier{api.Information, api.Tentative, api.Firm, api.Binding}, tier) {
		return invalid(`%s must be "T1", "T2", "T3" or "T4"`, field)
	}
	return nil
}

// CheckCommitment returns a copy of a commitment in the form to judge, without what only the relay may set.
func CheckCommitment(given *api.Commitment) (*api.Commitment, error) {
	if given == nil {
		return nil, nil
	}
	c := api.Commitment{Tier: given.Tier, Categories: slices.Clone(given.Categories), Terms: given.Terms}
	scope, channel := strings.Fields(given.Scope), strings.Fields(c.Terms.Channel)
	err := cmp.Or(
		checkTier("commitment.tier", c.Tier),
		normalizeScopes("commitment.scope", scope, claimForm),
		normalizeCategories("commitment.categories", c.Categories),
		normalize("commitment.terms.channel", channel, wordForm),
		checkTime("commitment.terms.start", c.Terms.Start),
		checkTime("commitment.terms.due_at", c.Terms.DueAt),
		checkMinutes("commitment.terms.minutes", c.Terms.Minutes))
	if len(scope) > 1 || len(channel) > 1 {
		err = invalid("a commitment has one scope and one channel")
	}
	c.Scope, c.Terms.Channel = strings.Join(scope, ""), strings.Join(channel, "")
	return &c, err
}

// CheckMandate checks a mandate, and puts it into the form to sign.
func CheckMandate(m *api.Mandate) error {
	for i, step := range m.Ramp {
		if i >= maxWords || step.Kept < 0 || step.Kept > 1e6 || step.Percent < 0 || step.Percent > 100 || (i > 0 && step.Kept <= m.Ramp[i-1].Kept) {
			return invalid("each step of ramp needs a higher kept than the last, and a percent from 0 to 100")
		}
	}
	return cmp.Or(
		normalizeScopes("scopes", m.Scopes, scopeForm),
		normalize("profiles", m.Profiles, wordForm),
		normalizeCategories("escalation", m.Escalation),
		checkMinutes("limits.max_meeting_minutes", api.OrZero(m.Limits.MaxMeetingMinutes)),
		checkHours("limits.quiet_hours", m.Limits.QuietHours))
}

// CheckContract checks a proposal, and puts it into the form to sign.
func CheckContract(req *api.ContractRequest) error {
	if strings.TrimSpace(req.Purpose) == "" || len(req.Scopes) == 0 {
		return invalid("a contract needs a purpose and at least one scope")
	}
	return cmp.Or(
		normalizeScopes("scopes", req.Scopes, scopeForm),
		normalize("profiles", req.Profiles, wordForm),
		normalize("constraints.channels", req.Constraints.Channels, wordForm),
		checkMinutes("constraints.max_meeting_minutes", api.OrZero(req.Constraints.MaxMeetingMinutes)),
		checkMinutes("constraints.cancel_notice_minutes", req.Constraints.CancelNoticeMinutes),
		checkHours("constraints.hours", req.Constraints.Hours))
}
