package console

import (
	"html/template"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// functions are what templates can call. None returns trusted HTML, so all text is escaped.
func (c *Console) functions() template.FuncMap {
	return template.FuncMap{
		"url":      c.path,
		"static":   c.staticURL,
		"relayURL": func() string { return c.Registry.PublicURL },
		"ago":      func(t time.Time) string { return ago(t, c.Registry.Clock.Now()) },
		"sentence": sentence,
		"list":     func(items ...any) []any { return items },
	}
}

func ago(t, now time.Time) string {
	if now.Sub(t).Abs() < time.Minute {
		return "just now"
	}
	return humanize.RelTime(t, now, "ago", "from now")
}

// sentence capitalizes the first letter, since the domain words its messages for the middle of a line.
func sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}
