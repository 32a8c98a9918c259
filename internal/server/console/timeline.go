package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
)

const (
	maxSteps    = 100 // of a call's events, the latest
	maxStepText = 1000
)

// state is a call's status, in the words and colour of a badge.
type state struct{ Label, Tone, Took string }

func stateOf(inv api.Invocation) state {
	s := map[api.Status]state{
		api.Pending: {Label: "Queued"}, api.InProgress: {Label: "In progress", Tone: "info"}, api.Succeeded: {Label: "Succeeded", Tone: "good"},
		api.Failed: {Label: "Failed", Tone: "bad"}, api.Rejected: {Label: "Rejected", Tone: "bad"}, api.Timeout: {Label: "Timed out", Tone: "bad"},
	}[inv.Status]
	switch code := api.OrZero(inv.ErrorCode); {
	case api.OrZero(inv.WaitingFor) == api.WaitingForApproval:
		s = state{Label: "Awaiting approval", Tone: "warn"}
	case inv.NeedsInput():
		s = state{Label: "Awaiting a reply", Tone: "warn"}
	case code == api.Cancelled || code == api.Denied || code == api.Revoked:
		s = state{Label: sentence(string(code))}
	}
	if inv.Status.Final() {
		s.Took = millis(int64(inv.ElapsedMS))
	}
	return s
}

// step is one entry of a call's timeline.
type step struct {
	Title, Tone, Text string
	At                time.Time
	Offset            string // from the start of the call
}

// timeline puts what has happened to a call in order. The last step is its end, if it has one.
func timeline(inv api.Invocation, approvals []api.Approval, events []api.Event) []step {
	steps := []step{{Title: "Sent by " + inv.GranteeAgent, At: inv.CreatedAt}}
	for _, a := range approvals {
		held := step{Title: "Held for approval", Tone: "warn", At: a.CreatedAt}
		if a.Kind == api.DraftResult {
			held.Title = "Answer drafted, and held for approval"
		}
		steps = append(steps, held)
		if a.Status == api.ApprovalApproved {
			steps = append(steps, step{Title: "Approved", Tone: "good", At: api.OrZero(a.DecidedAt)})
		}
	}
	if inv.ClaimedAt != nil {
		delivered := step{Title: "Delivered to " + inv.GranterAgent, Tone: "info", At: *inv.ClaimedAt}
		if inv.Deliveries > 1 {
			delivered.Text = fmt.Sprintf("It has been delivered %d times.", inv.Deliveries)
		}
		steps = append(steps, delivered)
	}
	steps = append(steps, eventSteps(events)...)
	slices.SortStableFunc(steps, func(a, b step) int { return a.At.Compare(b.At) })
	if s := stateOf(inv); inv.Status.Final() {
		ended := inv.CreatedAt.Add(time.Duration(inv.ElapsedMS) * time.Millisecond)
		steps = append(steps, step{Title: s.Label, Tone: s.Tone, Text: sentence(api.OrZero(inv.ErrorMessage)), At: ended})
	}
	for i := 1; i < len(steps); i++ {
		steps[i].Offset = millis(steps[i].At.Sub(inv.CreatedAt).Milliseconds())
	}
	return steps
}

// eventSteps joins the chunks of an artifact that come in a row, so that streamed text reads as one.
func eventSteps(events []api.Event) (steps []step) {
	var growing *api.Artifact // the last step's
	for _, event := range events {
		s := step{At: event.At, Text: plain(event.Value)}
		switch event.Kind {
		case api.EventProgress:
			s.Title, s.Text = "Progress", event.Message
		case api.EventQuestion:
			s.Title, s.Tone = "The agent asked", "warn"
		case api.EventReply:
			s.Title, s.Tone = "The caller replied", "info"
		case api.EventArtifact:
			artifact := api.OrZero(event.Artifact)
			s.Title, s.Text = "Made "+shorten(cmp.Or(artifact.Name, "an artifact"), 60), partsText(artifact.Parts)
			if artifact.Append && growing != nil && growing.ID == artifact.ID {
				s, steps = step{Title: steps[len(steps)-1].Title, At: event.At, Text: steps[len(steps)-1].Text + s.Text}, steps[:len(steps)-1]
			}
		default:
			continue
		}
		s.Text = shorten(s.Text, maxStepText)
		steps, growing = append(steps, s), event.Artifact
	}
	return steps
}

// partsText names a file but does not link to it, since another owner's agent chose its URL.
func partsText(parts []api.Part) string {
	var text strings.Builder
	for _, part := range parts {
		if part.File != nil {
			fmt.Fprintf(&text, "[%s] ", cmp.Or(part.File.Name, part.File.URL, "a file"))
		}
		text.WriteString(part.Text)
		text.Write(part.Data)
	}
	return text.String()
}
