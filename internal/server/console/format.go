package console

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"html/template"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/schema"
)

// functions are what templates can call. None returns trusted HTML, so all text is escaped.
func (c *Console) functions() template.FuncMap {
	return template.FuncMap{
		"url":      c.path,
		"static":   c.staticURL,
		"relayURL": func() string { return c.Registry.PublicURL },
		"ago":      func(t time.Time) string { return ago(t, c.Registry.Clock.Now()) },
		"millis":   millis,
		"count":    func(n int) string { return humanize.Comma(int64(n)) },
		"sentence": sentence,
		"shorten":  shorten,
		"visible":  visible,
		"join":     strings.Join,
		"initial":  func(name string) string { return strings.ToUpper(fmt.Sprintf("%.1s", name)) },
		"hue":      func(id string) uint32 { return crc32.ChecksumIEEE([]byte(id)) % 6 },
		"text":     api.OrZero[string],
		"list":     func(items ...any) []any { return items },
		"payload":  showPayload,
		"schema":   showSchema,
		"fields":   fieldsOf,
		"choice":   func(value string) string { return plain(json.RawMessage(value)) },
		"stamp":    stamp,
		"state":    stateOf,
	}
}

func ago(t, now time.Time) string {
	if now.Sub(t).Abs() < time.Minute {
		return "just now"
	}
	return humanize.RelTime(t, now, "ago", "from now")
}

func millis(ms int64) string {
	switch n := float64(ms); {
	case ms < 1000:
		return fmt.Sprint(ms, " ms")
	case ms < 60_000:
		return humanize.FtoaWithDigits(n/1000, 1) + " s"
	case ms < 3_600_000:
		return humanize.FtoaWithDigits(n/60_000, 1) + " min"
	default:
		return humanize.FtoaWithDigits(n/3_600_000, 1) + " h"
	}
}

// sentence capitalizes a message, which the domain words for the middle of a line. It
// leaves alone a first word that may be a name.
func sentence(text string) string {
	word, _, _ := strings.Cut(text, " ")
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 || strings.ContainsAny(word, "/_@-") {
		return text
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

func shorten(text string, chars int) string {
	if utf8.RuneCountInString(text) <= chars {
		return text
	}
	return fmt.Sprintf("%.*s…", chars-1, text)
}

// showSchema returns "" for the schema that takes anything.
func showSchema(raw json.RawMessage) string {
	if string(raw) == schema.None {
		return ""
	}
	return indent(raw)
}

// only returns the items that pass a test.
func only[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
