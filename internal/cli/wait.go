package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

const usualTimeout = 5 * time.Minute

var errRanOut = kit.WithExitCode(kit.ExitTimeout, errors.New("the wait ran out"))

func waitFlags(cmd *cobra.Command, timeout *time.Duration, name string) {
	kit.SpanFlag(cmd, timeout, name, usualTimeout, "how long to wait, in seconds or as in 10m")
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
			kit.Say("%s", news)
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
