package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
)

// waiting says whether and how a command waits for a call.
type waiting struct {
	wait, follow bool
	timeout      time.Duration
}

func (w *waiting) add(cmd *cobra.Command, timeoutName string) {
	cmd.Flags().BoolVar(&w.wait, "wait", false, "wait for the result, or for a question")
	w.addFollow(cmd, timeoutName)
}

func (w *waiting) addFollow(cmd *cobra.Command, timeoutName string) {
	cmd.Flags().BoolVar(&w.follow, "follow", false, "wait, and show the agent's progress on stderr")
	waitFlags(cmd, &w.timeout, timeoutName)
}

// await returns the call once it has ended or needs input, showing its events past the given number.
func (w *waiting) await(ctx context.Context, c *client.Client, id string, after int) (api.Invocation, error) {
	if !w.follow {
		return awaitResult(ctx, c, id, w.timeout)
	}
	patience, cancel := context.WithTimeout(ctx, w.timeout)
	defer cancel()
	var screen ticker
	err := c.Follow(patience, id, after, func(event api.Event) bool {
		screen.show(event)
		return event.WaitingFor != api.WaitingForInput
	})
	if screen.endLine(); err != nil && !errors.Is(patience.Err(), context.DeadlineExceeded) {
		return api.Invocation{}, err
	}
	return awaitResult(ctx, c, id, 0)
}

// finish prints the call once it has ended or needs input.
func (w *waiting) finish(ctx context.Context, c *client.Client, id string, after int) error {
	inv, err := w.await(ctx, c, id, after)
	if err != nil {
		return err
	}
	return cmp.Or(printJSON(inv), verdict(inv))
}

// ticker shows events on stderr. Chunks of text run on, as the agent wrote them.
type ticker struct{ midLine bool }

func (t *ticker) show(event api.Event) {
	switch {
	case event.Artifact != nil:
		if !event.Artifact.Append {
			t.endLine()
		}
		for _, part := range event.Artifact.Parts {
			t.showPart(part)
		}
	case event.Message != "":
		t.endLine()
		say("%s", event.Message)
	case event.Status == api.Pending && event.WaitingFor == "":
		say("The call is stored, and waits for the agent to take it.")
	case event.WaitingFor == api.WaitingForApproval:
		t.endLine()
		say("The call waits for approval.")
	}
}

func (t *ticker) showPart(part api.Part) {
	switch {
	case part.File != nil:
		t.endLine()
		say("[file %s]", cmp.Or(part.File.Name, part.File.URL, part.File.MediaType))
	case len(part.Data) > 0:
		t.endLine()
		say("%.2000s", part.Data)
	case part.Text != "":
		lines := strings.Split(part.Text, "\n")
		for i, line := range lines {
			lines[i] = printable(line)
		}
		fmt.Fprint(os.Stderr, strings.Join(lines, "\n"))
		t.midLine = lines[len(lines)-1] != ""
	}
}

func (t *ticker) endLine() {
	if t.midLine {
		fmt.Fprintln(os.Stderr)
	}
	t.midLine = false
}

// question returns a call's question as a person would read it.
func question(inv api.Invocation) string {
	return fmt.Sprintf("%.500s", cmp.Or(a2a.PartOf(inv.Output).Text, string(inv.Output)))
}
