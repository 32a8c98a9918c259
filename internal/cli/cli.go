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
		Version:       buildinfo.Version(),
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
