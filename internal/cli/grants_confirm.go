package cli

import (
	"context"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

func confirmCommand(a *kit.App) *cobra.Command {
	var yes bool
	cmd := a.Action(kit.Doc("confirm", "After a restore, see what is live and release the calls that are held", "parley grants confirm", "parley grants confirm --yes").
		More("A restore brings back whatever was revoked after the backup. Read the list, revoke what should not be there, and then confirm the rest."),
		func(ctx context.Context, c *client.Client, _ []string) error {
			review, err := c.RestoreReview(ctx)
			if err != nil {
				return err
			}
			if len(review.Accounts) == 0 {
				kit.Say("There is nothing to confirm in the accounts that you are an owner or admin of.")
				return printConfirmed(a, api.RestoreConfirmed{})
			}
			if err := showReview(review); err != nil {
				return err
			}
			if !yes {
				if err := kit.Ask(ctx, "Should all of this be live?"); err != nil {
					return err
				}
			}
			confirmed, err := c.ConfirmRestore(ctx, review.Hash)
			if err != nil {
				return err
			}
			kit.Say("Confirmed. Held calls that were released: %d.", confirmed.CallsReleased)
			return printConfirmed(a, confirmed)
		})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "confirm without being asked")
	return cmd
}

// showReview writes to stderr, beside the question, so that a pipe cannot hide what is confirmed.
func showReview(review api.RestoreReview) error {
	for _, account := range review.Accounts {
		kit.Say("The account %s is as it was at %s. Things that are live in it: %d.", account.Account, account.BackupAt.Format(time.RFC3339), len(account.Live))
		w := tabwriter.NewWriter(os.Stderr, 0, 0, 2, ' ', 0)
		for _, item := range account.Live {
			fmt.Fprintf(w, "  %s\t%s\t%s\n", kit.Printable(item.Kind), kit.Printable(item.ID), kit.Printable(item.Description))
		}
		if err := w.Flush(); err != nil {
			return err
		}
	}
	kit.Say("Before you confirm, end again whatever you ended after that time. If you changed your password, change it again.")
	return nil
}

func printConfirmed(a *kit.App, confirmed api.RestoreConfirmed) error {
	if a.WantsJSON() {
		return kit.PrintJSON(confirmed)
	}
	return nil
}
