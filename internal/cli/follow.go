package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

// follow shows a call's events past the given number, until it ends, needs input or the time is up.
func follow(ctx context.Context, c *client.Client, id string, after int, timeout time.Duration) error {
	patience, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var screen ticker
	defer screen.endLine()
	err := c.Follow(patience, id, after, func(event api.Event) bool {
		screen.show(event)
		return event.WaitingFor != api.WaitingForInput
	})
	if errors.Is(patience.Err(), context.DeadlineExceeded) {
		return nil
	}
	return err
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
		kit.Say("%s", event.Message)
	case event.Status == api.Pending && event.WaitingFor == "":
		kit.Say("The call is stored, and waits for the agent to take it.")
	case event.WaitingFor == api.WaitingForApproval:
		t.endLine()
		kit.Say("The call waits for approval.")
	}
}

func (t *ticker) showPart(part api.Part) {
	switch {
	case part.File != nil:
		t.endLine()
		kit.Say("[file %s]", cmp.Or(part.File.Name, part.File.URL, part.File.MediaType))
	case len(part.Data) > 0:
		t.endLine()
		kit.Say("%s", kit.Abridge(string(part.Data), 2000))
	case part.Text != "":
		fmt.Fprint(os.Stderr, kit.PrintableLines(part.Text))
		t.midLine = !strings.HasSuffix(part.Text, "\n")
	}
}

func (t *ticker) endLine() {
	if t.midLine {
		fmt.Fprintln(os.Stderr)
	}
	t.midLine = false
}
