package kit

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/parley-relay/parley/api"
)

// lifetime is a flag for the time until something is deleted or ends. Unlike a [span] it
// needs a unit: whoever writes 30 means days, and would get seconds.
type lifetime struct {
	*span
	zeroIsNever bool // a bare 0 turns it off
}

// LifetimeFlag adds a flag that ends something. It is zero if it is not given.
func LifetimeFlag(cmd *cobra.Command, value *time.Duration, name, usage string) {
	cmd.Flags().Var(lifetime{span: (*span)(value)}, name, usage)
}

// RetentionFlag adds a flag that deletes something. It is zero for never.
func RetentionFlag(cmd *cobra.Command, value *time.Duration, name, usage string) {
	cmd.Flags().Var(lifetime{span: (*span)(value), zeroIsNever: true}, name, usage)
}

func (l lifetime) Set(text string) error {
	if text == "0" && l.zeroIsNever {
		*l.span = 0
		return nil
	}
	if isBareNumber(text) {
		return fmt.Errorf("%[1]s needs a unit: write %[1]sd for days, %[1]sh for hours or %[1]ss for seconds", text)
	}
	if l.span.Set(text) != nil || *l.span == 0 {
		return errors.New("write a length above zero with its unit, such as 90s, 12h or 30d")
	}
	return nil
}

func isBareNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}

// ParseSize reads a number of bytes, where 0 turns a limit off.
func ParseSize(flag, text string) (int64, error) {
	if text == "0" {
		return 0, nil
	}
	size, err := humanize.ParseBytes(text)
	// The library drops commas, which makes 1,5GB ten times too much. A small bare number was meant in some larger unit.
	if err != nil || size == 0 || strings.Contains(text, ",") || (isBareNumber(text) && size < humanize.MiByte) {
		return 0, fmt.Errorf("%s takes a size with its unit, such as 10GiB or 1.5GB, or 0, not %q", flag, text)
	}
	return int64(min(size, math.MaxInt64)), nil
}

// filled is a flag that cannot be empty.
type filled struct{ pflag.Value }

func (f filled) Set(text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("it is empty; give it a value, or leave the flag out")
	}
	return f.Value.Set(text)
}

// RefuseEmpty is for flags that set a limit, which a shell variable that is not set would otherwise lift.
func RefuseEmpty(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		flag := cmd.Flags().Lookup(name)
		flag.Value = filled{flag.Value}
	}
}

// ParseExpiry returns the zero time for "".
func ParseExpiry(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	var life span
	notLength := lifetime{span: &life}.Set(text)
	if notLength == nil {
		return time.Now().Add(time.Duration(life)), nil
	}
	if isBareNumber(text) {
		return time.Time{}, fmt.Errorf("--expires %w", notLength)
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		at, err := time.ParseInLocation(layout, text, time.Local)
		if err != nil {
			continue
		}
		if err := api.CheckTime(at); err != nil {
			return time.Time{}, fmt.Errorf("--expires %w", err)
		}
		return at.UTC(), nil
	}
	return time.Time{}, errors.New("--expires takes a length such as 30d, a day such as 2030-03-01, or a time such as 2030-03-01T09:00:00Z")
}
