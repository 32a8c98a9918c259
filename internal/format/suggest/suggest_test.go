package suggest_test

import (
	"strings"
	"testing"

	"github.com/parley-relay/parley/internal/format/suggest"
)

func TestNearestAndMisspelt(t *testing.T) {
	known := []string{"max_calls", "maximum", "expires_at", "status", "per", "first_contact"}
	for _, c := range []struct{ word, nearest, misspelt string }{
		{"status", "status", "status"},
		{"MaxCalls", "max_calls", "max_calls"},
		{"first-contact", "first_contact", "first_contact"},
		{"stats", "status", "status"},
		{"sttaus", "status", "status"},
		{"max", "maximum", ""},
		{"expires", "expires_at", ""},
		{"expire_on", "expires_at", ""},
		{"pet", "per", ""},
		{"colour", "", ""},
		{"", "", ""},
		{strings.Repeat("status", 100), "", ""},
	} {
		if got := suggest.Nearest(c.word, known); got != c.nearest {
			t.Errorf("Nearest(%.20q) = %q, want %q", c.word, got, c.nearest)
		}
		if got := suggest.Misspelt(c.word, known); got != c.misspelt {
			t.Errorf("Misspelt(%.20q) = %q, want %q", c.word, got, c.misspelt)
		}
	}
}
