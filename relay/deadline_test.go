package relay_test

import (
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func TestApprovedCallGetsItsWholeTime(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{})
		bob.AllowOn(ada, "brief", api.Terms{ExpiresAt: w.Clock.Now().Add(26 * time.Hour)})
		setManifest(w, ada, `{"escalation":["first_contact"]}`)
		bounded := bob.Request("work", `2`)
		bounded.ExpiresIn = new(30 * 3600)
		hoursLeft := map[string]int{ada.Send(bob.Request("work", `1`)): 24, ada.Send(bounded): 7, ada.Send(bob.Request("brief", `3`)): 3}

		w.Clock.Advance(23 * time.Hour)
		for id, want := range hoursLeft {
			Must(ada.Owner.Approve(t.Context(), ada.Get(id).ApprovalID))(t)
			Equal(t, int(ada.Get(id).ExpiresAt.Sub(w.Clock.Now()).Round(time.Hour).Hours()), want)
		}
	})
}

func TestClaimPassesOverExpiredCalls(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := pullPair(w, api.CapabilityEdit{})
		ada.Send(bob.Request("work", `0`))
		bob.Next(10) // a lapsed lease makes the sweeper wait after a restart
		brief := bob.Request("work", `1`)
		brief.ExpiresIn = new(10)
		for range 6 {
			ada.Send(brief)
		}
		live := []string{ada.Send(bob.Request("work", `2`)), ada.Send(bob.Request("work", `3`))}
		w.Stop()
		w.Clock.Advance(time.Minute)
		w.Restart()

		claimed := Must(bob.Claim(t.Context(), api.ClaimRequest{Limit: 1}))(t)
		Equal(t, len(claimed), 1)
		Equal(t, claimed[0].ID, live[0])
	})
}

func TestPublicCallsEndWithTheirCallerOrTheirPublicity(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ctx := t.Context()
		for name, end := range map[string]func(caller, target *Agent) error{
			"deleted": func(caller, _ *Agent) error { return caller.Owner.DeleteAgent(ctx, caller.ID) },
			"hidden": func(_, target *Agent) error {
				return Err(target.Owner.UpdateAgent(ctx, target.ID, api.AgentEdit{Visibility: new(api.Private)}))
			},
			"closed": func(_, target *Agent) error {
				return Err(target.Owner.UpdateCapability(ctx, target.ID, "open", api.CapabilityEdit{PublicInvoke: new(false)}))
			},
		} {
			caller, target := w.NewAgent(name), w.NewAgent(name+"-target")
			target.Offer("open", api.CapabilityEdit{PublicInvoke: new(true), PublicMonthlyQuota: new(5)})
			running, queued := caller.Send(target.Request("open", `1`)), caller.Send(target.Request("open", `2`))
			target.Next(0)
			OK(t, end(caller, target))
			Ended(t, target.Get(running), api.Failed, api.Revoked)
			Ended(t, target.Get(queued), api.Rejected, api.Revoked)
		}
	})
}
