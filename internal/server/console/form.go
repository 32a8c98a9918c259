package console

import (
	"encoding/base64"
	"strconv"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
)

// A form about something that can change names the version that it showed, in the field "seen".

// stamp writes a time as a version.
func stamp(t time.Time) string { return strconv.FormatInt(t.UnixMicro(), 10) }

// seenAt reads a [stamp]. It returns the zero time for a form that names no version.
func (p *Page) seenAt() time.Time {
	if !p.Form.Has("seen") {
		return time.Time{}
	}
	micros, _ := strconv.ParseInt(p.Field("seen"), 10, 64) // a broken one matches nothing
	return time.UnixMicro(micros)
}

// requireSeen refuses a form that showed another version than the current one.
func (p *Page) requireSeen(what, current string) error {
	if p.Form.Has("seen") && p.Field("seen") != current {
		return api.Errorf(api.Conflict, "%s has changed since the page was opened, so nothing was done", what).
			WithHint("this is how it is now")
	}
	return nil
}

// Stale reports whether the page is back because its form showed an older version.
func (v view) Stale(updatedAt time.Time) bool {
	seen := v.page.seenAt()
	return v.Problem != nil && v.Problem.Code == api.Conflict && !seen.IsZero() && !seen.Equal(updatedAt)
}

// Seen returns the version for an edit form. That moves on only once the reader has been told of the change.
func (v view) Seen(updatedAt time.Time) any {
	if v.Stale(updatedAt) {
		return stamp(updatedAt)
	}
	return v.Value("seen", stamp(updatedAt))
}

// secretField returns the token that was typed in a field, or else the one that [view.Kept] carried over.
func (p *Page) secretField(name string) (string, error) {
	if p.Form.Get(name) != "" {
		if p.Field(name) == "" {
			return "", api.Errorf(api.InvalidRequest, "the token is blank").WithHint("type it again, or leave the field empty")
		}
		return p.Field(name), nil
	}
	kept := p.Field("kept_" + name)
	if kept == "" {
		return "", nil
	}
	sealed, _ := base64.RawURLEncoding.DecodeString(kept) // a broken one does not open
	token, err := p.console.Registry.Master.Open(sealed, "form of "+p.Actor.CredentialID)
	if err != nil {
		return "", api.Errorf(api.InvalidRequest, "the token was typed in an earlier session").WithHint("type it again")
	}
	return string(token), nil
}

// Kept returns the token of a refused form, encrypted for this session, or "" if it had none.
// A page never holds a token in the clear, and must not drop one unnoticed.
func (v view) Kept(name string) string {
	token, _ := v.page.secretField(name) // the page already says why
	if token == "" {
		return ""
	}
	sealed := v.page.console.Registry.Master.Seal([]byte(token), "form of "+v.page.Actor.CredentialID)
	return base64.RawURLEncoding.EncodeToString(sealed)
}

// withWarnings adds what else an edit did to the message that confirms it.
func withWarnings(message string, warnings []string) string {
	return strings.Join(append([]string{message}, warnings...), " ")
}
