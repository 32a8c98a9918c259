// Package kit owns what all commands share: their flags and arguments, the saved login, and printing.
package kit

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
)

// Group returns a command that only holds others. A mistyped one is an error.
func Group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, RunE: func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return Misuse(cmd, fmt.Errorf("unknown command %q", args[0]))
		}
		return cmd.Help()
	}}
	cmd.AddCommand(commands...)
	return cmd
}

// Help documents a command. The words in capitals in use are its arguments, and
// those in brackets are optional. The last can be repeated if it has "...".
type Help struct {
	use, short, long string
	examples         []string
}

// Doc returns a command's help.
func Doc(use, short string, examples ...string) Help {
	return Help{use: use, short: short, examples: examples}
}

// More adds a longer description.
func (h Help) More(long string) Help {
	h.long = h.short + ".\n\n" + long
	return h
}

// Examples formats example commands for help.
func Examples(lines ...string) string { return "  " + strings.Join(lines, "\n  ") }

// Local returns a command that needs no relay. run gets "" for each argument that was left out.
func Local(h Help, run func(ctx context.Context, args []string) error) *cobra.Command {
	names := strings.Fields(h.use)[1:]
	repeats := strings.Contains(h.use, "...")
	return &cobra.Command{
		Use: h.use, Short: h.short, Long: h.long, Example: Examples(h.examples...),
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > len(names) && !repeats {
				return Misuse(cmd, fmt.Errorf("unexpected argument %q", args[len(names)]))
			}
			if len(args) < len(names) && !strings.HasPrefix(names[len(args)], "[") {
				return Misuse(cmd, fmt.Errorf("%s is missing", names[len(args)]))
			}
			return Misuse(cmd, errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()))
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return run(cmd.Context(), append(args, make([]string, max(0, len(names)-len(args)))...))
		},
	}
}

// Action returns a command that runs against the relay.
func (a *App) Action(h Help, run func(context.Context, *client.Client, []string) error) *cobra.Command {
	return Local(h, func(ctx context.Context, args []string) error {
		c, err := a.Client()
		if err != nil {
			return err
		}
		return run(ctx, c, args)
	})
}

// One returns a command that prints one thing from the relay.
func One[T any](a *App, h Help, t Table[T], run func(context.Context, *client.Client, []string) (T, error)) *cobra.Command {
	return a.Action(h, func(ctx context.Context, c *client.Client, args []string) error {
		result, err := run(ctx, c, args)
		if err != nil {
			return err
		}
		return t.PrintOne(a, result)
	})
}

// Many returns a command that prints a list from the relay, with flags for paging it.
func Many[T any](a *App, h Help, t Table[T], page *api.Page, run func(context.Context, *client.Client, []string) (api.List[T], error)) *cobra.Command {
	cmd := a.Action(h, func(ctx context.Context, c *client.Client, args []string) error {
		list, err := run(ctx, c, args)
		if err != nil {
			return err
		}
		defer SayMore(list.Next)
		return t.Print(a, list.Items, list.Items)
	})
	PageFlags(cmd, page)
	return cmd
}

// PageFlags adds --limit and --cursor.
func PageFlags(cmd *cobra.Command, page *api.Page) {
	cmd.Flags().IntVar(&page.Limit, "limit", 0, "show at most this many")
	cmd.Flags().StringVar(&page.Cursor, "cursor", "", "continue an earlier list")
}

// SayMore says how to get the next page, if there is one.
func SayMore(cursor string) {
	if cursor != "" {
		Say("There are more: add --cursor %s", cursor)
	}
}

// Require marks flags as required.
func Require(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
}

// FilterFlags narrows a list. outbound is the verb for what its outbound items did.
func FilterFlags(cmd *cobra.Command, filter *api.Filter, outbound, statuses string) *cobra.Command {
	cmd.Flags().StringVar((*string)(&filter.Direction), "direction", "", "outbound (you "+outbound+"), inbound or all")
	cmd.Flags().StringVar(&filter.Status, "status", "", statuses)
	cmd.Flags().StringVar(&filter.Agent, "agent", "", "only those of this agent of yours")
	return cmd
}

// ByID makes a command's function of a method of the client that takes only its first argument.
func ByID[T any](method func(*client.Client, context.Context, string) (T, error)) func(context.Context, *client.Client, []string) (T, error) {
	return func(ctx context.Context, c *client.Client, args []string) (T, error) { return method(c, ctx, args[0]) }
}
