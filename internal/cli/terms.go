package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/cli/kit"
)

// termsFlags are the flags of every command that sets a grant's terms.
type termsFlags struct {
	given                api.Terms
	cmd                  *cobra.Command
	expires, constraints string
}

func (f *termsFlags) add(cmd *cobra.Command) {
	f.cmd = cmd
	flags := cmd.Flags()
	flags.StringVar(&f.given.Purpose, "purpose", "", "why you grant it")
	flags.StringVar(&f.expires, "expires", "", "when the grant ends: after 30d, as the day 2030-03-01 begins, or at an RFC 3339 time")
	flags.StringVar(&f.constraints, "constraints", "", "a JSON Schema that each input must also pass, or @file")
	flags.IntVar((*int)(&f.given.MaxCalls), "max-calls", 0, "allow this many calls, in all or --per period")
	flags.StringVar((*string)(&f.given.Per), "per", "", "hour, day, week, month or total")
	flags.IntVar((*int)(&f.given.MaxConcurrent), "max-concurrent", 0, "allow this many calls to be open at once")
	flags.BoolVar(&f.given.RequireApproval, "require-approval", false, "hold each call until you approve it")
	kit.RefuseEmpty(cmd, "expires", "constraints", "per")
}

func (f *termsFlags) terms() (api.Terms, error) {
	terms := f.given
	for flag, value := range map[string]api.Ceiling{"max-calls": terms.MaxCalls, "max-concurrent": terms.MaxConcurrent} {
		if f.cmd.Flags().Changed(flag) && value < 1 {
			return terms, errors.New("--" + flag + " must be at least 1; leave it out for no limit")
		}
	}
	var badExpiry, badConstraints error
	terms.ExpiresAt, badExpiry = kit.ParseExpiry(f.expires)
	terms.Constraints, badConstraints = kit.JSONArgument("--constraints", f.constraints)
	return terms, cmp.Or(badExpiry, badConstraints)
}
