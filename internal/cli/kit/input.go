package kit

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/internal/format/wire"
)

// TextArgument returns an argument itself or, for @file and @-, what is in the file or on stdin.
func TextArgument(name, argument string) ([]byte, error) {
	path, isFile := strings.CutPrefix(argument, "@")
	var data []byte
	var err error
	switch {
	case !isFile:
		return []byte(argument), nil
	case path == "-":
		data, err = io.ReadAll(os.Stdin)
	default:
		data, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, BadArgument("%s: %w", name, err)
	}
	return wire.FileText(data), nil
}

// JSONArgument returns nil for an empty argument.
func JSONArgument(name, argument string) (json.RawMessage, error) {
	if argument == "" {
		return nil, nil
	}
	text, err := TextArgument(name, argument)
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(text) {
		return nil, BadArgument("%s is not UTF-8 text; convert it, or encode it as base64", name)
	}
	value, err := wire.Compact(text)
	if err != nil {
		return nil, BadArgument(`%s: %w; give JSON such as '{"key":"value"}', or @file, or @- for stdin`, name, err)
	}
	return value, nil
}

// DecodeArgument leaves value alone for an empty argument.
func DecodeArgument(name, argument string, value any) error {
	raw, err := JSONArgument(name, argument)
	if err != nil || raw == nil {
		return err
	}
	if err := wire.UnmarshalExactly(raw, value); err != nil {
		return BadArgument("in %s, %v", name, err)
	}
	return nil
}

// IfSet returns a pointer to a flag's value if the flag was given, for an edit that leaves the rest alone.
func IfSet[T any](cmd *cobra.Command, flag string, value T) *T {
	if cmd.Flags().Changed(flag) {
		return &value
	}
	return nil
}

// span is a flag for a length of time: seconds, or with a unit, as in 90s, 12h or 30d.
type span time.Duration

// SpanFlag adds a flag that takes a length of time.
func SpanFlag(cmd *cobra.Command, value *time.Duration, name string, initial time.Duration, usage string) {
	*value = initial
	cmd.Flags().Var((*span)(value), name, usage)
}

func (s *span) Type() string { return "duration" }

func (s *span) String() string {
	if *s == 0 {
		return "0"
	}
	return fmt.Sprintf("%gs", time.Duration(*s).Seconds())
}

func (s *span) Set(text string) error {
	number, unit := text, time.Second
	if days, ok := strings.CutSuffix(text, "d"); ok {
		number, unit = days, 24*time.Hour
	}
	d, err := time.ParseDuration(text)
	if count, notNumber := strconv.ParseFloat(number, 64); notNumber == nil && count*float64(unit) < math.MaxInt64 {
		d, err = time.Duration(count*float64(unit)), nil
	}
	if err != nil || d < 0 {
		return errors.New("write a number of seconds, or a length such as 90s, 12h or 30d")
	}
	*s = span(d)
	return nil
}

// WholeSeconds rounds up.
func WholeSeconds(d time.Duration) int { return int(math.Ceil(d.Seconds())) }
