// Package cli owns the parley command. Apart from serve and offline maintenance, it
// reaches the relay only through package client.
//
// Results go to stdout, as tables on a terminal and as JSON elsewhere. Prose goes to stderr.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
)

// app holds what every command shares.
type app struct {
	json    bool
	network string
	url     string
}

// Main runs the command line, and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	cmd, err := Root().ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Hint != "" {
		say("parley: %s", strings.TrimSuffix(err.Error(), "; "+refusal.Hint))
		say("  hint: %s", refusal.Hint)
	} else {
		say("parley: %v", err)
	}
	return exitCode(cmd, err)
}

// Root returns the whole tree of commands.
func Root() *cobra.Command {
	a := new(app)
	root := &cobra.Command{
		Use:   "parley",
		Short: "A relay through which one owner's agents call another's",
		Example: examples(
			"parley serve",
			"parley signup --email ada@example.com --name Ada --code CODE",
			"parley agents create --slug hermes",
			`parley invoke ensure kitchen/recipes suggest '{"ingredients":["rice"]}' --from hermes --wait`),
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print JSON even on a terminal")
	flags.StringVar(&a.network, "network", os.Getenv("PARLEY_NETWORK"), "use this saved relay (PARLEY_NETWORK)")
	flags.StringVar(&a.url, "url", os.Getenv("PARLEY_URL"), "the relay's URL (PARLEY_URL); by default the saved one, or "+defaultURL)
	flags.Lookup("network").DefValue, flags.Lookup("url").DefValue = "", ""
	root.SetFlagErrorFunc(misuse)

	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	section("Calls", a.invokeCommand(), a.inboxCommand(), a.invocationsCommand(), a.messageCommand(), a.noticesCommand(), a.statsCommand())
	section("Agents", a.agentsCommand(), a.capabilitiesCommand(), a.discoverCommand(), a.networkCommand(),
		a.cardCommand(), a.guardCommand(), a.wakeCommand(), a.chapterCommand())
	section("Trust", a.shareCommand(), a.sharesCommand(), a.requestsCommand(), a.friendshipsCommand(), a.grantsCommand(),
		a.approvalsCommand(), a.manifestCommand(), a.contractsCommand())
	section("Proof", a.receiptCommand(), a.auditCommand(), a.identityCommand(), a.envelopeCommand())
	section("Account", a.signupCommand(), a.loginCommand(), a.configureCommand(), a.logoutCommand(), a.whoamiCommand(), a.passwordCommand(),
		a.pairCommand(), a.connectionsCommand(), a.apiKeysCommand(), a.orgCommand(), a.networksCommand(), a.webhookCommand())
	section("Running a relay", a.serveCommand(), a.usersCommand(), a.originsCommand(), a.keysCommand(),
		a.backupCommand(), a.restoreCommand(), a.migrateCommand())
	root.AddCommand(a.doctorCommand(), a.versionCommand())
	a.addCompletions(root)
	return root
}

// group returns a command that only holds others. A mistyped one is an error.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, RunE: func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return misuse(cmd, fmt.Errorf("unknown command %q", args[0]))
		}
		return cmd.Help()
	}}
	cmd.AddCommand(commands...)
	return cmd
}

// help documents a command. The words in capitals in use are its arguments, and
// those in brackets are optional.
type help struct {
	use, short, long string
	examples         []string
}

func doc(use, short string, examples ...string) help {
	return help{use: use, short: short, examples: examples}
}

func (h help) more(long string) help {
	h.long = h.short + ".\n\n" + long
	return h
}

func examples(lines ...string) string { return "  " + strings.Join(lines, "\n  ") }

// local returns a command that needs no relay.
func local(h help, run func(ctx context.Context, args []string) error) *cobra.Command {
	names := strings.Fields(h.use)[1:]
	return &cobra.Command{
		Use: h.use, Short: h.short, Long: h.long, Example: examples(h.examples...),
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > len(names) {
				return misuse(cmd, fmt.Errorf("unexpected argument %q", args[len(names)]))
			}
			if len(args) < len(names) && !strings.HasPrefix(names[len(args)], "[") {
				return misuse(cmd, fmt.Errorf("%s is missing", names[len(args)]))
			}
			return misuse(cmd, errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()))
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return run(cmd.Context(), append(args, make([]string, len(names)-len(args))...))
		},
	}
}

// action returns a command that runs against the relay.
func (a *app) action(h help, run func(context.Context, *client.Client, []string) error) *cobra.Command {
	return local(h, func(ctx context.Context, args []string) error {
		c, err := a.client()
		if err != nil {
			return err
		}
		return run(ctx, c, args)
	})
}

// one returns a command that prints one thing from the relay.
func one[T any](a *app, h help, t table[T], run func(context.Context, *client.Client, []string) (T, error)) *cobra.Command {
	return a.action(h, func(ctx context.Context, c *client.Client, args []string) error {
		result, err := run(ctx, c, args)
		if err != nil {
			return err
		}
		return t.printOne(a, result)
	})
}

// many returns a command that prints a list from the relay, with flags for paging it.
func many[T any](a *app, h help, t table[T], page *api.Page, run func(context.Context, *client.Client, []string) (api.List[T], error)) *cobra.Command {
	cmd := a.action(h, func(ctx context.Context, c *client.Client, args []string) error {
		list, err := run(ctx, c, args)
		if err != nil {
			return err
		}
		defer sayMore(list.Next)
		return t.print(a, list.Items, list.Items)
	})
	pageFlags(cmd, page)
	return cmd
}

func pageFlags(cmd *cobra.Command, page *api.Page) {
	cmd.Flags().IntVar(&page.Limit, "limit", 0, "show at most this many")
	cmd.Flags().StringVar(&page.Cursor, "cursor", "", "continue an earlier list")
}

func sayMore(cursor string) {
	if cursor != "" {
		say("There are more: add --cursor %s", cursor)
	}
}

func require(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
