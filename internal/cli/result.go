package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

// resultFlags say whether and how a command waits for a call's result.
type resultFlags struct {
	wait, follow bool
	timeout      time.Duration
}

func (f *resultFlags) add(cmd *cobra.Command, timeoutName string) {
	cmd.Flags().BoolVar(&f.wait, "wait", false, "wait for the result, or for a question")
	f.addFollow(cmd, timeoutName)
}

func (f *resultFlags) addFollow(cmd *cobra.Command, timeoutName string) {
	cmd.Flags().BoolVar(&f.follow, "follow", false, "wait, and show the agent's progress on stderr")
	waitFlags(cmd, &f.timeout, timeoutName)
}

func (f *resultFlags) waits() bool { return f.wait || f.follow }

// await returns the call once it has ended or needs input. With --follow it shows the events past the given number.
func (f *resultFlags) await(ctx context.Context, c *client.Client, id string, after int) (inv api.Invocation, err error) {
	timeout := f.timeout
	if f.follow {
		err, timeout = follow(ctx, c, id, after, timeout), 0
	}
	if err == nil {
		inv, err = waitUntil(ctx, timeout, func(wait time.Duration) (api.Invocation, error) {
			if wait == 0 && timeout > 0 { // a quick call needs no commentary
				wait = time.Second
			}
			return c.Invocation(ctx, id, wait)
		}, callNews)
	}
	switch {
	case errors.Is(err, errRanOut):
		err = fmt.Errorf("%w after %s, and the call goes on; run `parley invoke wait %s`", err, f.timeout, id)
	case err != nil && ctx.Err() != nil:
		err = kit.Exitf(kit.ExitTimeout, "the wait was interrupted, and the call goes on; run `parley invoke wait %s` or `parley invoke cancel %[1]s`", id)
	}
	return inv, err
}

// callNews says what a call waits for, or returns "" once it has ended or needs input.
func callNews(inv api.Invocation) string {
	switch {
	case inv.Stopped():
		return ""
	case inv.WaitingFor != nil:
		return "Call " + inv.ID + " waits for approval."
	case inv.Status == api.InProgress:
		return "Waiting for " + inv.GranterAgent + " to finish call " + inv.ID + "."
	case inv.ErrorMessage != nil:
		return "The relay will keep trying call " + inv.ID + ": " + *inv.ErrorMessage + "."
	case inv.Peer != nil && inv.Peer.Delivery == api.Pull && !inv.Peer.Online:
		return "Call " + inv.ID + " is stored, and waits for " + inv.GranterAgent + " to come online."
	}
	return "Waiting for " + inv.GranterAgent + " to take call " + inv.ID + "."
}

// finish waits for a call, prints it, and returns its callError.
func finish(ctx context.Context, a *kit.App, c *client.Client, f resultFlags, id string, after int) error {
	inv, err := f.await(ctx, c, id, after)
	if err != nil {
		return err
	}
	return cmp.Or(printResult(a, inv), callError(inv))
}

// printResult gives a program the whole call, and a person its output alone. Why there is none is [callError]'s to say.
func printResult(a *kit.App, inv api.Invocation) error {
	switch {
	case a.WantsJSON():
		return kit.PrintJSON(inv)
	case inv.Status != api.Succeeded, inv.OutputExpired():
		return nil
	}
	defer kit.Say("Call %s succeeded.", inv.ID)
	if text := a2a.PartOf(inv.Output).Text; text != "" {
		_, err := fmt.Println(kit.PrintableLines(strings.TrimRight(text, "\r\n")))
		return err
	}
	return kit.PrintJSON(inv.Output)
}

// printAccepted shows a call that nobody waits for.
func printAccepted(a *kit.App, answer api.InvokeAnswer) error {
	if a.WantsJSON() {
		return kit.PrintJSON(answer)
	}
	kit.Say("The call is stored. For its result, run: parley invoke wait %s", answer.InvocationID)
	return nil
}

// callError returns nil for a call that has an output.
func callError(inv api.Invocation) error {
	if inv.OutputExpired() {
		return kit.Exitf(kit.ExitNo, "%s: %s; make a new call, with a new idempotency key, if you need it", inv.ID, api.OutputExpiredMessage)
	}
	if inv.Status == api.Succeeded {
		return nil
	}
	if inv.NeedsInput() {
		question := cmp.Or(a2a.PartOf(inv.Output).Text, string(inv.Output))
		return kit.Exitf(kit.ExitNo, "%s asks: %s; answer with `parley invoke reply %s INPUT --turn %d`", inv.GranterAgent, kit.Abridge(question, 2000), inv.ID, inv.Turn())
	}
	return kit.Exitf(kit.ExitNo, "call %s ended as %s (%s): %s", inv.ID, inv.Status, api.OrZero(inv.ErrorCode), api.OrZero(inv.ErrorMessage))
}
