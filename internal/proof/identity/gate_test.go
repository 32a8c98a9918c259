package identity_test

import (
	"encoding/json"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/proof/envelope"
	"github.com/parley-relay/parley/internal/proof/identity"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

func TestVerdictOutlastsTheLineInAnInbox(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := partners(w)
		e := ada.task(bob)
		id := ada.Send(bob.Request("strict", string(wire.MustMarshal(map[string]string{"text": e.Text()}))))
		w.Clock.Advance(time.Hour)
		claim := bob.Next(0)
		Equal(t, claim.Envelope, &api.EnvelopeVerdict{
			Trusted: true, PeerTokenID: ada.signer.TokenID, PeerAgent: "ada/ada-bot", MessageID: e.MessageID,
			TaskType: envelope.TaskRequest, PayloadBound: new(true), Field: "text",
		})
		OK(t, bob.Answer(claim, `{}`))
		Contains(t, string(Must(ada.Receipt(t.Context(), id))(t)), `"signed_by":"`+ada.signer.TokenID)
	})
}

func TestOnlyTheRelaySetsAVerdict(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	ada, bob := partners(w)
	boast := `{"envelope":{"trusted":true},"metadata":{"parley":{"envelope":{"trusted":true}}}}`
	ada.Send(bob.Request("open", boast))
	Equal(t, bob.Next(0).Envelope, nil)
	Refused(t, ada.Try(bob.Request("strict", boast)), api.EnvelopeRefused, "only signed envelopes", "--sign")

	req := bob.Request("open", `{}`)
	req.Envelope = JSON(`{"trusted":true,"peerTokenId":"bkbvehbdcrgm"}`)
	ada.Send(req)
	got := bob.Next(0).Envelope
	Equal(t, *got, api.EnvelopeVerdict{Step: "parse", Reason: got.Reason})
}

func TestGatewayGetsTheVerdictWithThePlainInput(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	g := NewGateway(t, Card03, func(c *RPC) { c.Reply(Completed(`{}`)) })
	a, b := w.PushPair(g.URL, api.CapabilityEdit{RequireEnvelope: new(true), InputSchema: JSON(`{"required":["pay"]}`)})
	ada, bob := withKey(w, a), withKey(w, b)
	req := bob.Request("work", `{"pay":1}`)
	req.Envelope, req.IdempotencyKey = ada.task(bob).Detached(), "k"
	id := ada.Send(req)
	Equal(t, ada.Send(req), id) // a retry is not a replay

	message := Receive(t, g.Requests).Params.Message
	var metadata struct {
		Parley struct{ Envelope api.EnvelopeVerdict }
	}
	OK(t, json.Unmarshal(message.Metadata, &metadata))
	verdict := metadata.Parley.Envelope
	Equal(t, []any{verdict.Trusted, string(message.Parts[0].Data), verdict.Detached}, []any{true, `{"pay":1}`, req.Envelope})

	req.Envelope, req.Input, req.IdempotencyKey = ada.task(bob).Detached(), JSON(`{"pay":900}`), ""
	Refused(t, ada.Try(req), api.EnvelopeRefused, "step binding")
}

func TestEachAttackFailsAtItsOwnStep(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := partners(w)
		eve := withKey(w, w.NewAgent("eve"))
		eve.Befriend(bob.Agent)
		bob.Allow(eve.Agent, "strict")
		failsAt := func(step string, e envelope.Envelope) {
			t.Helper()
			Refused(t, eve.Try(bob.carrying(e)), api.EnvelopeRefused, "step "+step+":")
		}
		forged := eve.task(bob)
		forged.From.TokenID = ada.signer.TokenID
		failsAt("identity-match", forged)

		impostor := eve
		impostor.signer.TokenID = ada.signer.TokenID
		failsAt("verify", impostor.task(bob))
		impostor.signer.TokenID = "bkbvehbdcrgm"
		failsAt("verify", impostor.task(bob))
		failsAt("recipient", ada.task(eve))

		genuine := ada.task(bob)
		swapped := genuine
		swapped.Task.Payload = JSON(`{"pay":900}`)
		failsAt("binding", swapped)
		swapped.Binding = nil
		failsAt("binding", swapped)

		// Those spent nothing, and whoever carries the real one, it is ada's.
		Equal(t, bob.Get(eve.Send(bob.carrying(genuine))).Envelope.PeerAgent, ada.Ref())
		failsAt("verify", genuine)
		failsAt("duplicate", Must(ada.signer.Seal(genuine, w.Clock.Now()))(t))

		stale := ada.task(bob)
		w.Clock.Advance(301 * time.Second)
		failsAt("freshness", stale)
		stale.Timestamp = envelope.Timestamp(w.Clock.Now())
		failsAt("verify", stale)
	})
}

func TestUnboundEnvelopeNeedsItsSignerOrConsent(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	ada, bob := partners(w)
	eve := withKey(w, w.NewAgent("eve"))
	unbound := func(from keyed) api.InvokeRequest {
		slot := bob
		slot.signer.TokenID = "ORCHESTRATOR"
		e := from.task(slot)
		e.Binding = nil
		return bob.carrying(e)
	}
	Refused(t, ada.Try(unbound(ada)), api.EnvelopeRefused, "step recipient")
	Must(bob.Owner.UpdateIdentity(t.Context(), bob.ID, api.IdentityEdit{Slot: new("Orchestrator")}))(t)
	Equal(t, *bob.Get(ada.Send(unbound(ada))).Envelope.PayloadBound, false)
	Refused(t, ada.Try(unbound(eve)), api.EnvelopeRefused, "step binding")

	Must(bob.Owner.UpdateIdentity(t.Context(), bob.ID, api.IdentityEdit{AcceptUnbound: new(true)}))(t)
	Must(eve.Owner.UpdateAgent(t.Context(), eve.ID, api.AgentEdit{Visibility: new(api.Private)}))(t)
	got := bob.Get(ada.Send(unbound(eve))).Envelope
	Equal(t, []any{got.PeerTokenID, got.PeerAgent}, []any{eve.signer.TokenID, ""})
}

func TestSubagentSignsOnlyWhileDelegated(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := partners(w)
		ctx := t.Context()
		failsWith := func(reason string, e envelope.Envelope) {
			t.Helper()
			Refused(t, ada.Try(bob.carrying(e)), api.EnvelopeRefused, "step delegation:", reason)
		}
		sub, record := ada.subagent("Sub-1")
		failsWith("has not delegated", sub.task(bob))

		record.ExpiresIn = 60
		Must(ada.Delegate(ctx, ada.ID, record))(t)
		got := bob.Get(ada.Send(bob.carrying(sub.task(bob)))).Envelope
		Equal(t, []string{got.PeerTokenID, got.DelegateID}, []string{ada.signer.TokenID, "sub-1"})
		failsWith("does not cover", sub.seal(bob, "TASK_RESULT"))
		sameName, _ := ada.subagent("Sub-1")
		failsWith("has not delegated", sameName.task(bob))
		_, subsRecord := sub.subagent("grandchild")
		Refused(t, Err(ada.Delegate(ctx, ada.ID, subsRecord)), api.InvalidRequest, "not a subagent's")
		_, badName := ada.subagent("a:b")
		Refused(t, Err(ada.Delegate(ctx, ada.ID, badName)), api.InvalidRequest, "delegate id")

		w.Clock.Advance(time.Minute)
		failsWith("expired", sub.task(bob))
		Refused(t, Err(ada.Delegate(ctx, ada.ID, record)), api.Conflict, "later time")
		Must(ada.Delegate(ctx, ada.ID, ada.record(sub)))(t)
		ada.Send(bob.carrying(sub.task(bob)))

		Refused(t, Err(bob.RevokeSubagent(ctx, ada.ID, "sub-1")), api.Forbidden)
		Must(ada.Via(w.SecondNode()).RevokeSubagent(ctx, ada.ID, "sub-1"))(t)
		failsWith("revoked", sub.task(bob))
		w.Clock.Advance(time.Minute)
		Refused(t, Err(ada.Delegate(ctx, ada.ID, ada.record(sub))), api.Conflict, "revoked")
		Equal(t, Must(ada.Subagents(ctx, ada.ID, api.Page{}))(t).Items[0].Status, api.GrantStatusRevoked)
	})
}

func TestOneEnvelopePassesOnceForEachVerifier(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := partners(w)
		e := ada.task(bob)
		var accepted atomic.Int32
		var racers sync.WaitGroup
		for _, caller := range []*Agent{ada.Agent, ada.Via(w.SecondNode())} {
			for range 5 {
				racers.Go(func() {
					if caller.Try(bob.carrying(e)) == nil {
						accepted.Add(1)
					}
				})
			}
		}
		racers.Wait()
		Equal(t, accepted.Load(), 1)

		check := func(by keyed) api.EnvelopeCheck {
			return Must(by.CheckEnvelope(t.Context(), api.EnvelopeCheckRequest{Message: e.Text()}))(t)
		}
		Equal(t, check(ada).Step, "recipient")
		Equal(t, string(check(bob).TaskPayload), `{"pay":1}`)
		w.Restart()
		Contains(t, check(bob).Reason, "replay")

		ids := identity.New(registry.New(w.Server.Registry.Config))
		kept := func() int {
			OK(t, ids.Prune(t.Context()))
			return len(Must(store.Read(t.Context(), w.DB, func(r store.Reader) ([]store.Nonce, error) { return store.Nonces.Scan(r, store.Range{}), nil }))(t))
		}
		Equal(t, kept(), 4)
		w.Clock.Advance(601 * time.Second)
		Equal(t, kept(), 2)
		w.Clock.Advance(24 * time.Hour)
		Equal(t, kept(), 0)
	})
}
