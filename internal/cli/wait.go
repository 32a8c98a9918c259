package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
)

const usualTimeout = 5 * time.Minute

var errRanOut = exitError{exitTimeout, errors.New("the wait ran out")}

func waitFlags(cmd *cobra.Command, timeout *time.Duration, name string) {
	spanFlag(cmd, timeout, name, usualTimeout, "how long to wait, in seconds or as in 10m")
	if cmd.Flags().Lookup("poll-interval") == nil { // ChakraMCP's scripts pass it
		cmd.Flags().String("poll-interval", "", "ignored: the relay answers as soon as there is news")
		cmd.Flags().Lookup("poll-interval").Hidden = true
	}
}

// waitUntil long-polls with read until waitingFor returns "". It shows each new thing
// that it waits for, and outlasts a restart of the relay. On errRanOut it returns the last state.
func waitUntil[T any](ctx context.Context, timeout time.Duration, read func(wait time.Duration) (T, error), waitingFor func(T) string) (T, error) {
	patience, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	end, _ := patience.Deadline()
	var said string
	sayOnce := func(news string) {
		if news != said {
			said = news
			say("%s", news)
		}
	}
	state, err := read(0)
	for wait := time.Second; err == nil; wait = api.MaxWait / 8 {
		news := waitingFor(state)
		if news == "" {
			break
		}
		if patience.Err() != nil {
			return state, cmp.Or[error](ctx.Err(), errRanOut)
		}
		sayOnce(news)
		var next T
		next, err = client.Retry(patience, func(err error) { sayOnce("Trying again: " + err.Error()) }, func() (T, error) {
			return read(min(wait, time.Until(end)))
		})
		if err == nil {
			state = next
		}
	}
	return state, err
}

// awaitResult waits for a call to end, or to need input.
func awaitResult(ctx context.Context, c *client.Client, id string, timeout time.Duration) (api.Invocation, error) {
	began := time.Now()
	inv, err := waitUntil(ctx, timeout,
		func(wait time.Duration) (api.Invocation, error) {
			if wait == 0 && timeout > 0 { // a quick call needs no commentary
				wait = time.Second
			}
			return c.Invocation(ctx, id, wait)
		},
		func(inv api.Invocation) string {
			switch {
			case inv.Stopped():
				return ""
			case inv.WaitingFor != nil:
				return "Call " + id + " waits for approval."
			case inv.Status == api.InProgress:
				return "Waiting for " + inv.GranterAgent + " to finish call " + id + "."
			case inv.ErrorMessage != nil:
				return "The relay will keep trying call " + id + ": " + *inv.ErrorMessage + "."
			case inv.Peer != nil && inv.Peer.Delivery == api.Pull && !inv.Peer.Online:
				return "Call " + id + " is stored, and waits for " + inv.GranterAgent + " to come online."
			}
			return "Waiting for " + inv.GranterAgent + " to take call " + id + "."
		})
	if errors.Is(err, errRanOut) {
		err = exitf(exitTimeout, "%w after %s, and the call goes on; run `parley invoke wait %s`", err, time.Since(began).Round(time.Second), id)
	}
	return inv, err
}

// verdict returns nil for a call that succeeded.
func verdict(inv api.Invocation) error {
	if inv.Status == api.Succeeded {
		return nil
	}
	if inv.NeedsInput() {
		return exitf(exitNo, "%s asks: %s; answer with `parley invoke reply %s INPUT`", inv.GranterAgent, question(inv), inv.ID)
	}
	return exitf(exitNo, "the call ended as %s (%s): %s", inv.Status, api.OrZero(inv.ErrorCode), api.OrZero(inv.ErrorMessage))
}
