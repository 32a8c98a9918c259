package api_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/parley-relay/parley/api"
)

func TestConstraintsArePutInWordsOnlyIfThatSaysAll(t *testing.T) {
	for constraints, want := range map[string]string{
		`{"required":["n"],"properties":{"n":{"type":"number","minimum":0.5,"maximum":60}}}`: "n at least 0.5, n at most 60",
		`{"properties":{"n":{"Maximum":60}}}`:                                                "",
		`{"required":["room"],"properties":{"n":{"maximum":60}}}`:                            "",
		`{"properties":{"n":{"maximum":60},"room":{"type":"string"}}}`:                       "",
	} {
		if want == "" {
			want = "the input must match " + constraints
		}
		terms := api.Terms{Constraints: json.RawMessage(constraints)}
		if got := strings.Join(terms.Describe(), ", "); got != want {
			t.Errorf("%s is described as %q", constraints, got)
		}
	}
}
