package relay_test

import (
	"strings"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

func text(size int) string { return `"` + strings.Repeat("x", size-2) + `"` }

func withQuota(c *server.Config) { c.Relay.Quota = 10_000 }

func leaveMidnight(w *World) {
	w.Clock.Advance(time.Until(time.Now().Truncate(24 * time.Hour).Add(25 * time.Hour)))
}

func TestQuotaCountsAllOfAnA2AMessage(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		leaveMidnight(w)
		ada, bob := pullPair(w, api.CapabilityEdit{})
		send := func(id, message string) string {
			return w.HTTP(ada.Key, "POST /agents/"+bob.Ref()+"/a2a/jsonrpc", `{"jsonrpc":"2.0","id":1,"method":"message/send","params":{"configuration":{"blocking":false},
				"message":{"role":"user","messageId":"`+id+`",`+message+`}}}`).Body
		}
		bulk := `{"bulk":` + text(6000) + `}`
		Contains(t, send("1", `"parts":[{"kind":"text","text":"hi"}],"metadata":`+bulk), "submitted")
		Contains(t, send("2", `"parts":[{"kind":"text","text":"hi","metadata":`+bulk+`}]`), "quota")
	}, withQuota)
}

func TestNewOrganizationBringsNoNewQuota(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		leaveMidnight(w)
		ada, bob := pullPair(w, api.CapabilityEdit{})
		bob.Offer("open", api.CapabilityEdit{PublicInvoke: new(true), PublicMonthlyQuota: new(10)})
		ada.Send(bob.Request("work", text(6000)))

		org := Must(ada.Owner.CreateOrg(t.Context(), api.OrgRequest{Slug: "fresh"}))(t)
		agent := Must(ada.Owner.CreateAgent(t.Context(), api.AgentRequest{Account: org.ID, Slug: "other"}))(t)
		req := bob.Request("open", text(6000))
		req.From = agent.ID
		Refused(t, Err(ada.Owner.Invoke(t.Context(), req, 0)), api.QuotaExhausted)
	}, withQuota)
}

func TestFloodOfProgressCostsNeitherPartyItsCalls(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		leaveMidnight(w)
		ada, bob := pullPair(w, api.CapabilityEdit{})
		ada.Allow(bob, "back")
		id := ada.Send(bob.Request("work", `1`))
		claim := bob.Next(0)
		report := api.Progress{Artifact: JSON(`{"parts":[{"text":"x"}],"metadata":{"bulk":` + text(6000) + `}}`)}
		Must(bob.Report(t.Context(), id, report))(t)
		Refused(t, Err(bob.Report(t.Context(), id, report)), api.QuotaExhausted, "progress")

		OK(t, bob.Answer(claim, text(6000)))
		Ended(t, ada.Get(id), api.Succeeded, "")
		ada.Send(bob.Request("work", text(9000)))
		bob.Send(ada.Request("back", text(9000)))
	}, withQuota)
}

func TestResultsAreCountedForEachPair(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		leaveMidnight(w)
		ada, bob := pullPair(w, api.CapabilityEdit{})
		eve := w.NewAgent("eve")
		eve.Befriend(bob)
		eve.Befriend(ada)
		bob.Allow(eve, "work")
		eve.Allow(ada, "work")
		ids := []string{ada.Send(bob.Request("work", `1`)), ada.Send(bob.Request("work", `2`)), ada.Send(bob.Request("work", `3`))}
		OK(t, bob.Answer(bob.Next(0), text(19_900)))
		OK(t, bob.Answer(bob.Next(0), text(5000)))
		OK(t, bob.Answer(bob.Next(0), text(500)))
		Ended(t, ada.Get(ids[0]), api.Succeeded, "")
		Ended(t, ada.Get(ids[1]), api.Failed, api.QuotaExhausted, "the call ran")
		Ended(t, ada.Get(ids[2]), api.Succeeded, "")

		Refused(t, ada.Try(bob.Request("work", `4`)), api.QuotaExhausted, "results")
		ada.Send(eve.Request("work", text(9000)))
		eve.Send(bob.Request("work", `5`))
	}, withQuota)
}

func TestNewGuestsBringNoEndlessQuota(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt, withQuota)
	leaveMidnight(w)
	ada, bob := pullPair(w, api.CapabilityEdit{})
	link := Must(bob.Owner.CreateShare(t.Context(), api.ShareRequest{Agent: bob.ID, Capabilities: []string{"work"}, MaxUses: 20}))(t)
	callAsNewGuest := func() error {
		welcome := Must(client.New(w.URL, "").AcceptShare(t.Context(), link.Token, api.ShareReply{}))(t)
		return Err(client.New(w.URL, welcome.Key).Invoke(t.Context(), bob.Request("work", text(10_000)), 0))
	}
	for range 10 {
		OK(t, callAsNewGuest())
	}
	Refused(t, callAsNewGuest(), api.QuotaExhausted, "guests")
	ada.Send(bob.Request("work", text(10_000)))
}
