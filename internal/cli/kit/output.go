package kit

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"text/tabwriter"
	"time"

	"encoding/json/jsontext"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
)

// Other people's agents write much of what is printed, so nothing that moves the cursor
// or reorders text may reach a terminal.
var (
	unprintable       = regexp.MustCompile(`[\p{Cc}\x{2028}-\x{202e}\x{2066}-\x{2069}]`)
	unprintableInJSON = regexp.MustCompile(`[\x{7f}-\x{9f}\x{2028}-\x{202e}\x{2066}-\x{2069}]`)
)

// IsTerminal reports whether a person is at the other end of a file.
func IsTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// Printable makes another party's text safe to show on one line of a terminal.
func Printable(text string) string {
	return unprintable.ReplaceAllString(strings.ToValidUTF8(text, "?"), " ")
}

// PrintableLines is printable for text that may keep its lines and tabs.
func PrintableLines(text string) string {
	return unprintable.ReplaceAllStringFunc(strings.ToValidUTF8(text, "?"), func(char string) string {
		if char == "\n" || char == "\t" {
			return char
		}
		return " "
	})
}

// Abridge marks where it cuts, so that nobody approves half of something as if it were all.
func Abridge(text string, characters int) string {
	if start := fmt.Sprintf("%.*s", characters, text); len(start) < len(text) {
		return start + "…"
	}
	return text
}

// Say writes one line of prose.
func Say(format string, args ...any) {
	fmt.Fprintln(os.Stderr, Printable(fmt.Sprintf(format, args...)))
}

// PrintJSON writes a result to stdout.
func PrintJSON(value any) error {
	data, err := wire.Marshal(value)
	if err != nil {
		return err
	}
	if err := (*jsontext.Value)(&data).Indent(jsontext.WithIndent("  ")); err != nil {
		return err
	}
	if IsTerminal(os.Stdout) {
		data = EscapeForTerminal(data)
	}
	_, err = os.Stdout.Write(append(data, '\n'))
	return err
}

// Table shows a type to a person. The zero table shows JSON.
type Table[T any] struct {
	headers string // separated by commas
	row     func(T) []string
}

// WantsJSON reports whether a program, and not a person, reads the output.
func (a *App) WantsJSON() bool { return a.JSON || !IsTerminal(os.Stdout) }

// Print shows rows to a person, or value to a program.
func (t Table[T]) Print(a *App, value any, rows []T) error {
	if a.WantsJSON() || t.row == nil {
		return PrintJSON(value)
	}
	if len(rows) == 0 {
		Say("There are none.")
		return nil
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, strings.ToUpper(strings.ReplaceAll(t.headers, ",", "\t")))
	for _, row := range rows {
		cells := t.row(row)
		for i, cell := range cells {
			cells[i] = Printable(Abridge(cell, 120))
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	return w.Flush()
}

// PrintOne shows one thing to a person with a field on each line.
func (t Table[T]) PrintOne(a *App, value T) error {
	if a.WantsJSON() || t.row == nil {
		return PrintJSON(value)
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	headers := strings.Split(t.headers, ",")
	for i, cell := range t.row(value) {
		if cell != "" {
			fmt.Fprintf(w, "%s\t%s\n", headers[i], Printable(cell))
		}
	}
	return w.Flush()
}

// When returns "3 minutes ago", "2 days from now" or, for nil, "".
func When(t *time.Time) string {
	if api.OrZero(t).IsZero() {
		return ""
	}
	return humanize.Time(*t)
}

// EscapeForTerminal respells in JSON what could move a terminal's cursor. Its value stays the same.
func EscapeForTerminal(data []byte) []byte {
	return unprintableInJSON.ReplaceAllFunc(data, func(char []byte) []byte { return fmt.Appendf(nil, `\u%04x`, []rune(string(char))[0]) })
}

// NewTable returns a table with the given headers, and a row for each item.
func NewTable[T any](headers string, row func(T) []string) Table[T] { return Table[T]{headers, row} }
