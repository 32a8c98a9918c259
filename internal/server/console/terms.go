package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
)

// termsFrom reads the fields of the "terms" template.
func termsFrom(p *Page) (terms api.Terms, err error) {
	terms.Purpose, terms.RequireApproval = p.Field("purpose"), p.Form.Has("require_approval")
	calls, badCalls := parseCount("the number of calls", p.Field("max_calls"))
	concurrent, badConcurrent := parseCount("the number of calls at once", p.Field("max_concurrent"))
	terms.MaxCalls, terms.MaxConcurrent = api.Ceiling(calls), api.Ceiling(concurrent)
	if calls > 0 {
		terms.Per = api.Period(p.Field("per"))
	}
	if until := p.Field("until"); until != "" {
		terms.ExpiresAt, err = time.Parse(time.DateOnly, until)
		if err != nil || api.CheckTime(terms.ExpiresAt) != nil {
			return terms, api.Errorf(api.InvalidRequest, "the end date must be a day such as 2030-03-01")
		}
	}
	terms.Constraints, err = constraintsFrom(p.Form)
	return terms, cmp.Or(badCalls, badConcurrent, err)
}

// constraintsFrom joins the "most.NAME" bounds and the schema that was written out, if any.
func constraintsFrom(form url.Values) (json.RawMessage, error) {
	written, err := parseJSON("the schema", form.Get("constraints"))
	var bounds []member
	var names []string
	for _, key := range slices.Sorted(maps.Keys(form)) {
		name, isBound := strings.CutPrefix(key, "most.")
		most := strings.TrimSpace(form.Get(key))
		if !isBound || most == "" {
			continue
		}
		if !isNumber(most) {
			return nil, api.Errorf(api.InvalidRequest, "the limit on %s must be a number such as 60 or 0.5", name)
		}
		bounds, names = append(bounds, member{name, fmt.Appendf(nil, `{"type":"number","maximum":%s}`, most)}), append(names, name)
	}
	if bounds == nil {
		return written, err
	}
	// Required, or a caller could pass a bound by leaving the field to the agent's default.
	bounded := fmt.Appendf(nil, `{"type":"object","required":%s,"properties":%s}`, wire.MustMarshal(names), object(bounds...))
	if written != nil {
		bounded = fmt.Appendf(nil, `{"allOf":[%s,%s]}`, bounded, written)
	}
	return bounded, err
}

// briefTerms fits the gist of a grant's limits on a line of the map.
func briefTerms(g api.Grant) string {
	var parts []string
	if g.MaxCalls > 0 && g.Per == api.InTotal {
		parts = append(parts, fmt.Sprint(g.MaxCalls, " in all"))
	} else if g.MaxCalls > 0 {
		parts = append(parts, fmt.Sprint(g.MaxCalls, "/", g.Per))
	}
	if g.RequireApproval || len(g.HeldBecause) > 0 {
		parts = append(parts, "asks first")
	}
	if g.ExpiresAt != nil {
		parts = append(parts, "until "+g.ExpiresAt.Format("2 Jan"))
	}
	return strings.Join(parts, " · ")
}
