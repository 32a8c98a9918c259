// Package cli owns the parley command. Apart from serve and offline maintenance, it
// reaches the relay only through package client.
//
// Results go to stdout, as tables on a terminal and as JSON elsewhere. Prose goes to stderr.
package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/buildinfo"
	"github.com/parley-relay/parley/internal/chapter/chaptercli"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/internal/delegation/delegationcli"
	"github.com/parley-relay/parley/internal/proof/proofcli"
)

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
		kit.Say("parley: %s", strings.TrimSuffix(err.Error(), "; "+refusal.Hint))
		kit.Say("  hint: %s", refusal.Hint)
	} else {
		kit.Say("parley: %v", err)
	}
	return kit.ExitCode(cmd, err)
}

// Root returns the whole tree of commands.
func Root() *cobra.Command {
	a := new(kit.App)
	root := &cobra.Command{
		Use:   "parley",
		Short: "A relay through which one owner's agents call another's",
		Example: kit.Examples(
			"parley serve",
			"parley signup --email ada@example.com --name Ada --code CODE",
			"parley agents create --slug hermes",
			`parley invoke ensure kitchen/recipes suggest '{"ingredients":["rice"]}' --from hermes --wait`),
		Version:       buildinfo.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	flags := root.PersistentFlags()
	flags.BoolVar(&a.JSON, "json", false, "print JSON even on a terminal")
	flags.StringVar(&a.Network, "network", os.Getenv("PARLEY_NETWORK"), "use this saved relay (PARLEY_NETWORK)")
	flags.StringVar(&a.URL, "url", os.Getenv("PARLEY_URL"), "the relay's URL (PARLEY_URL); by default the saved one, or "+kit.DefaultURL)
	flags.Lookup("network").DefValue, flags.Lookup("url").DefValue = "", ""
	root.SetFlagErrorFunc(kit.Misuse)

	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	section("Calls", invokeCommand(a), inboxCommand(a), invocationsCommand(a), messageCommand(a), noticesCommand(a), statsCommand(a))
	section("Agents", agentsCommand(a), capabilitiesCommand(a), discoverCommand(a), networkCommand(a),
		cardCommand(a), guardCommand(), wakeCommand(a), chaptercli.ChapterCommand(a))
	section("Trust", shareCommand(a), sharesCommand(a), requestsCommand(a), friendshipsCommand(a), grantsCommand(a),
		approvalsCommand(a), delegationcli.ManifestCommand(a), delegationcli.ContractsCommand(a))
	section("Proof", proofcli.ReceiptCommand(a), proofcli.AuditCommand(a), proofcli.IdentityCommand(a), proofcli.EnvelopeCommand(a))
	section("Account", signupCommand(a), loginCommand(a), configureCommand(a), logoutCommand(a), whoamiCommand(a), passwordCommand(a),
		pairCommand(a), connectionsCommand(a), apiKeysCommand(a), orgCommand(a), networksCommand(a), webhookCommand(a))
	section("Running a relay", serveCommand(), usersCommand(a), originsCommand(a), keysCommand(a),
		backupCommand(a), restoreCommand(a), migrateCommand(a))
	root.AddCommand(doctorCommand(a), versionCommand(a))
	addCompletions(a, root)
	return root
}
