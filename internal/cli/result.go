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
		err = exitf(exitTimeout, "the wait was interrupted, and the call goes on; run `parley invoke wait %s` or `parley invoke cancel %[1]s`", id)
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

// finish waits for a call, prints it, and returns its verdict.
func (a *app) finish(ctx context.Context, c *client.Client, f resultFlags, id string, after int) error {
	inv, err := f.await(ctx, c, id, after)
	if err != nil {
		return err
	}
	return cmp.Or(a.printResult(inv), verdict(inv))
}

// printResult gives a program the whole call, and a person its output alone. Why there is none is [verdict]'s to say.
func (a *app) printResult(inv api.Invocation) error {
	switch {
	case a.wantsJSON():
		return printJSON(inv)
	case inv.Status != api.Succeeded, inv.OutputExpired():
		return nil
	}
	defer say("Call %s succeeded.", inv.ID)
	if text := a2a.PartOf(inv.Output).Text; text != "" {
		_, err := fmt.Println(printableLines(strings.TrimRight(text, "\r\n")))
		return err
	}
	return printJSON(inv.Output)
}

// printAccepted shows a call that nobody waits for.
func (a *app) printAccepted(answer api.InvokeAnswer) error {
	if a.wantsJSON() {
		return printJSON(answer)
	}
	say("The call is stored. For its result, run: parley invoke wait %s", answer.InvocationID)
	return nil
}

// verdict returns nil for a call that has an output.
func verdict(inv api.Invocation) error {
	if inv.OutputExpired() {
		return exitf(exitNo, "%s: %s; make a new call, with a new idempotency key, if you need it", inv.ID, api.OutputExpiredMessage)
	}
	if inv.Status == api.Succeeded {
		return nil
	}
	if inv.NeedsInput() {
		question := cmp.Or(a2a.PartOf(inv.Output).Text, string(inv.Output))
		return exitf(exitNo, "%s asks: %s; answer with `parley invoke reply %s INPUT --turn %d`", inv.GranterAgent, abridge(question, 2000), inv.ID, inv.Turn())
	}
	return exitf(exitNo, "call %s ended as %s (%s): %s", inv.ID, inv.Status, api.OrZero(inv.ErrorCode), api.OrZero(inv.ErrorMessage))
}
