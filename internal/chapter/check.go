package chapter

import (
	"strings"
	"unicode"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
)

// Limits of text, in characters, and of lists.
const (
	maxName   = 120
	maxText   = 500
	maxBody   = 4000
	maxTag    = 50
	maxTags   = 10
	maxSkills = 20
)

func checkLine(field, text string, limit int) error {
	if strings.TrimSpace(text) == "" || strings.ContainsFunc(text, unicode.IsControl) {
		return api.Errorf(api.InvalidRequest, "%s must be one line of text, and not empty", field)
	}
	return txn.CheckText(field, text, limit)
}

func checkTags(field string, tags []string, limit int) error {
	if len(tags) > limit {
		return api.Errorf(api.InvalidRequest, "%s has %d entries, and the limit is %d", field, len(tags), limit)
	}
	for _, tag := range tags {
		if err := checkLine("each of "+field, tag, maxTag); err != nil {
			return err
		}
	}
	return nil
}

// requireChoice is [registry.CheckChoice] for a field that has no default.
func requireChoice(field, value string, choices ...string) error {
	if value == "" {
		return api.Errorf(api.InvalidRequest, "%s is required", field).WithHint("use one of: %s", strings.Join(choices, ", "))
	}
	return txn.CheckChoice(field, value, choices...)
}

// notFound answers alike for what is missing and for what is another member's.
func notFound(what string) error { return api.Errorf(api.NotFound, "%s not found", what) }
