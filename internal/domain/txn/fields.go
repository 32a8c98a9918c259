package txn

import (
	"net/mail"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/parley-relay/parley/api"
)

// Limits of text, in characters.
const (
	MaxName        = 120
	MaxDescription = 4000
)

// CheckText refuses text that is longer than limit.
func CheckText(field, text string, limit int) error {
	if n := utf8.RuneCountInString(text); n > limit {
		return api.Errorf(api.InvalidRequest, "%s has %d characters, and the limit is %d", field, n, limit)
	}
	return nil
}

// CheckChoice refuses a value that is set and is not one of the choices.
func CheckChoice[T ~string](field string, value T, choices ...T) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return api.Errorf(api.InvalidRequest, "%s cannot be %.40q", field, value).WithHint("use one of: %s", strings.Join(names, ", "))
}

// CheckName checks a name that people will read.
func CheckName(field, name string) error {
	if strings.TrimSpace(name) == "" || strings.ContainsFunc(name, unicode.IsControl) {
		return api.Errorf(api.InvalidRequest, "%s must be one line of text, and not empty", field)
	}
	return CheckText(field, name, MaxName)
}

// CheckVisibility refuses a visibility that does not exist.
func CheckVisibility(field string, visibility api.Visibility) error {
	return CheckChoice(field, visibility, api.Private, api.InOrg, api.Network)
}

// ParseEmail returns an address in the form to store.
func ParseEmail(text string) (string, error) {
	email := strings.ToLower(strings.TrimSpace(text))
	if address, err := mail.ParseAddress(email); err != nil || address.Address != email || len(email) > 254 {
		return "", api.Errorf(api.InvalidRequest, "%.80q is not an email address", text).WithHint("write it as name@example.com")
	}
	return email, nil
}

// SetIfGiven applies an optional field of an edit.
func SetIfGiven[T any](field, given *T) {
	if given != nil {
		*field = *given
	}
}
