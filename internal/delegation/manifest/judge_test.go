package manifest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/delegation/manifest"
	"github.com/parley-relay/parley/internal/format/wire"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

const ann = `
scopes: [calendar:rw, email:read_draft, travel:rw, travel:never]
limits:
  max_meeting_minutes: 60
  max_commit_usd: 19.99
  quiet_hours: {tz: Europe/Oslo, start: 21:00, end: 07:00}
escalation: [Family, first_contact]
`

func mandate(t *testing.T, text string) api.Mandate {
	return Must(manifest.Parse([]byte(text)))(t).Mandate
}

// verdict returns a denial's code, the reasons for a hold, or "" if the commitment is allowed.
func verdict(t *testing.T, c manifest.Case, commitment string) string {
	var given api.Commitment
	OK(t, wire.Unmarshal([]byte(commitment), &given))
	c.Commitment = *Must(manifest.CheckCommitment(&given))(t)
	c.Commitment.Tier = manifest.CheckedTier(c.Commitment, "")
	holds, denial := manifest.Judge(c)
	if denial != nil {
		return string(denial.Code)
	}
	var reasons []string
	for _, hold := range holds {
		reasons = append(reasons, hold.Reason)
	}
	return strings.Join(reasons, " ")
}

func meeting(tier, start, minutes string) string {
	return `{"tier":"` + tier + `","scope":"calendar:rw","terms":{"start":"` + start + `","minutes":` + minutes + `}}`
}

func TestTheFirstRuleThatMatchesDecides(t *testing.T) {
	const noon = "2031-01-14T12:00:00+01:00"
	own := []api.Mandate{mandate(t, ann)}
	contract := &api.ContractDocument{Scopes: []string{"calendar:rw", "commit_financial:pay"}, Constraints: api.ContractConstraints{MaxMeetingMinutes: new(120), Channels: []string{"video"}}}
	officeHours := &api.ContractDocument{Scopes: contract.Scopes, Constraints: api.ContractConstraints{Hours: &api.Hours{Zone: "America/New_York", Start: "09:00", End: "17:00"}}}
	alone, agreed := manifest.Case{Mandates: own}, manifest.Case{Mandates: own, Contract: contract}
	with := func(second string) manifest.Case {
		return manifest.Case{Mandates: append(own[:1:1], mandate(t, second)), Contract: contract}
	}
	ramped := func(kept int) manifest.Case {
		c := with(ann + "ramp: [{kept: 0, percent: 25}, {kept: 5, percent: 100}]")
		c.Kept = kept
		return c
	}
	for _, c := range []struct {
		manifest.Case
		commitment, want string
	}{
		{manifest.Case{}, `{"tier":"T1"}`, "no_manifest"},
		{alone, `{"tier":"T1"}`, ""},
		{alone, `{"tier":"T3","scope":"Travel:read"}`, "scope_forbidden"},
		{with(`scopes: [commit_financial:never]`), `{"tier":"T1","terms":{"amount_usd":0}}`, "scope_forbidden"},
		{alone, `{"tier":"T2","scope":"travel"}`, "scope_forbidden"},
		{alone, `{"tier":"T2","scope":"calendar"}`, "out_of_scope"},
		{alone, meeting("T3", noon, "30"), "no_relationship"},
		{alone, `{"tier":"T1","categories":["LEGAL"]}`, "no_relationship"},
		{alone, meeting("T2", noon, "600"), ""},
		{alone, `{"tier":"T2","scope":"calendar:read"}`, ""},
		{alone, `{"tier":"T2","scope":"email:read"}`, "out_of_scope"},
		{alone, `{"tier":"T2"}`, "out_of_scope"},
		{alone, `{"tier":"T1","categories":["family"]}`, "escalation"},
		{manifest.Case{Mandates: own, FirstContact: true}, `{"tier":"T1"}`, "escalation"},
		{agreed, `{"tier":"T3","scope":"calendar:rw","terms":{"minutes":30}}`, "clarify"},
		{agreed, `{"tier":"T3","scope":"calendar:rw","terms":{"start":"` + noon + `"}}`, "clarify"},
		{agreed, `{"tier":"T4","scope":"commit_financial:pay"}`, "clarify"},
		{agreed, `{"tier":"T3","scope":"email:read_draft"}`, "contract_violation"},
		{agreed, `{"tier":"T2","scope":"calendar:rw","terms":{"channel":"phone"}}`, "contract_violation"},
		{agreed, meeting("T3", noon, "121"), "contract_violation"},
		{manifest.Case{Mandates: own, Contract: officeHours}, meeting("T3", noon, "30"), "contract_violation"},
		{manifest.Case{Mandates: own, Contract: officeHours}, meeting("T3", "2031-01-14T09:00:00-05:00", "60"), ""},
		{agreed, meeting("T3", noon, "60"), ""},
		{agreed, meeting("T3", noon, "61"), "over_limit"},
		{agreed, meeting("T4", noon, "60"), "binding"},
		{agreed, `{"tier":"T1","scope":"commit_financial:pay","terms":{"amount_usd":19.99}}`, "out_of_scope binding"},
		{agreed, `{"tier":"T1","scope":"commit_financial:pay","categories":["family"],"terms":{"amount_usd":20}}`, "out_of_scope over_limit escalation binding"},
		{with(`scopes: [calendar:read]`), meeting("T3", noon, "30"), "out_of_scope"},
		{ramped(4), meeting("T3", noon, "15"), ""},
		{ramped(4), meeting("T3", noon, "16"), "over_limit"},
		{ramped(5), meeting("T3", noon, "60"), ""},
		{ramped(500), meeting("T3", noon, "61"), "over_limit"},
	} {
		if got := verdict(t, c.Case, c.commitment); got != c.want {
			t.Errorf("%s: got %q, want %q", c.commitment, got, c.want)
		}
	}
}

// In 2031 Oslo's clocks skip 02:00 to 03:00 on 30 March, and repeat that hour on 26 October.
func TestQuietHoursFollowTheWallClock(t *testing.T) {
	for _, c := range []struct {
		from, to, start, minutes string
		quiet                    bool
	}{
		{"21:00", "07:00", "2031-01-14T19:00:00Z", "60", false},
		{"21:00", "07:00", "2031-01-14T19:00:01Z", "60", true},
		{"21:00", "07:00", "2031-01-14T23:30:00Z", "1", true},
		{"21:00", "07:00", "2031-01-15T05:59:00Z", "30", true},
		{"21:00", "07:00", "2031-01-15T06:00:00Z", "30", false},
		{"21:00", "07:00", "2031-07-14T19:00:00Z", "30", true},
		{"21:00", "07:00", "2031-03-30T04:59:00Z", "1", true},
		{"21:00", "07:00", "2031-03-30T05:00:00Z", "30", false},
		{"21:00", "07:00", "2031-10-26T05:30:00Z", "1", true},
		{"21:00", "07:00", "2031-10-26T06:00:00Z", "30", false},
		{"02:15", "02:45", "2031-03-30T00:00:00Z", "180", false},
		{"02:15", "02:45", "2031-10-26T00:20:00Z", "5", true},
		{"02:15", "02:45", "2031-10-26T00:45:00Z", "30", false},
		{"02:15", "02:45", "2031-10-26T01:20:00Z", "5", true},
		{"12:00", "13:00", "2031-01-14T08:00:00Z", "480", true},
	} {
		m := mandate(t, `{"scopes":["calendar:rw"],"limits":{"quiet_hours":{"tz":"Europe/Oslo","start":"`+c.from+`","end":"`+c.to+`"}}}`)
		got := verdict(t, manifest.Case{Mandates: []api.Mandate{m}, Contract: &api.ContractDocument{Scopes: m.Scopes}}, meeting("T3", c.start, c.minutes))
		if (got == api.OverLimit) != c.quiet {
			t.Errorf("%+v: got %q", c, got)
		}
	}
	night := time.Date(2031, 3, 29, 22, 0, 30, 0, time.UTC)
	Equal(t, manifest.QuietUntil(mandate(t, ann), night), time.Date(2031, 3, 30, 5, 0, 0, 0, time.UTC))
	Equal(t, manifest.QuietUntil(api.Mandate{}, night), night)
}

func TestParseNamesWhatIsWrong(t *testing.T) {
	Equal(t, mandate(t, "\ufeff---"+strings.ReplaceAll(ann, "\n", "\r\n")), mandate(t, ann))
	for text, cause := range map[string]string{
		"limits: {max_meeting_mins: 5}":                               "/limits/max_meeting_mins is not a known field",
		"escalations: [legal]":                                        "/escalations is not a known field",
		"limits: {max_commit_usd: 0.001}":                             "whole cents",
		"limits: {max_commit_usd: -1}":                                "not negative",
		"limits:\n  max_meeting_minutes:":                             "max_meeting_minutes has no value",
		"limits: {quiet_hours: {tz: Oslo, start: 1:00, end: 2:00}}":   "Europe/Oslo",
		"limits: {quiet_hours: {tz: UTC, start: 9pm, end: \"7:00\"}}": "times of day",
		"scopes: [calendar]":                                          "resource:level",
		"scopes: [a:b]\nscopes: [c:d]":                                "already defined",
		"scopes: [a:b]\n---\nscopes: [c:d]":                           "more than one",
		"ramp: [{kept: 0, percent: 200}]":                             "percent",
		"# nothing":                                                   "empty",
	} {
		Refused(t, Err(manifest.Parse([]byte(text))), api.InvalidRequest, cause)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(ann)
	f.Add(`{"scopes":["a:never"],"ramp":[{"kept":1,"percent":5}],"expires_at":"2031-01-01T00:00:00Z"}`)
	f.Fuzz(func(t *testing.T, text string) {
		if m, err := manifest.Parse([]byte(text)); err == nil {
			Equal(t, manifest.Differences(m.Mandate, mandate(t, string(wire.MustMarshal(m)))), nil)
		}
	})
}
