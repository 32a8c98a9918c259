package console

import (
	"fmt"
	"slices"
	"time"

	"github.com/parley-relay/parley/api"
)

// state is a call's status, in the words and colour of a badge.
type state struct{ Label, Tone, Took string }

func asksCaller(inv api.Invocation) bool { return api.OrZero(inv.WaitingFor) == "input" }

func stateOf(inv api.Invocation) state {
	s := map[api.Status]state{
		api.Pending: {Label: "Queued"}, api.InProgress: {Label: "In progress", Tone: "info"}, api.Succeeded: {Label: "Succeeded", Tone: "good"},
		api.Failed: {Label: "Failed", Tone: "bad"}, api.Rejected: {Label: "Rejected", Tone: "bad"}, api.Timeout: {Label: "Timed out", Tone: "bad"},
	}[inv.Status]
	switch code := api.OrZero(inv.ErrorCode); {
	case api.OrZero(inv.WaitingFor) == api.WaitingForApproval:
		s = state{Label: "Awaiting approval", Tone: "warn"}
	case asksCaller(inv):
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
func timeline(inv api.Invocation, approvals []api.Approval) []step {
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
