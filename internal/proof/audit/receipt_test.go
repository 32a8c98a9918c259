package audit_test

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/proof/audit"
	"github.com/parley-relay/parley/internal/server"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/store"
)

const input, output = `{"id":9007199254740993,"n":1.10}`, `{"answer":"oui"}`

func finishedCall(w *World) (ada, bob *Agent, id string) {
	ada, bob = w.Friends("ada", "bob")
	bob.Allow(ada, "work")
	id = ada.Send(bob.Request("work", input))
	OK(w.T, bob.Answer(bob.Next(0), output))
	return ada, bob, id
}

func receiptOf(w *World, party *Agent, id string) api.Receipt {
	w.T.Helper()
	return Must(keysOf(w).Receipt(Must(party.Receipt(w.T.Context(), id))(w.T)))(w.T)
}

func TestEitherPartyGetsAReceipt(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob, id := finishedCall(w)
		for _, party := range []*Agent{ada, bob.Via(w.SecondNode())} {
			r := receiptOf(w, party, id)
			Equal(t, []any{r.Caller.Agent, r.Target.AgentID, r.Capability, r.Status, r.GrantID}, []any{"ada/ada-bot", bob.ID, "work", api.Succeeded, ada.Get(id).GrantID})
			OK(t, audit.CheckInput(r, []byte("{\r\n  \"id\": 9007199254740993,\r\n  \"n\": 1.10\r\n}\r\n")))
			OK(t, audit.CheckOutput(r, []byte(output)))
			fails(t, audit.CheckInput(r, []byte(`{"id":9007199254740992,"n":1.10}`)), "not the input")
			fails(t, audit.CheckOutput(r, []byte(input)), "not the output")
		}
		Refused(t, Err(w.NewAgent("eve").Receipt(t.Context(), id)), api.NotFound)
		Refused(t, Err(w.Admin.Receipt(t.Context(), id)), api.NotFound)
		Refused(t, Err(ada.Receipt(t.Context(), ada.Send(bob.Request("work", `{}`)))), api.Conflict, "pending")
	})
}

func TestEveryEndingHasAReceipt(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := w.Friends("ada", "bob")
		ctx := t.Context()
		bob.Offer("strict", api.CapabilityEdit{InputSchema: JSON(`{"type":"object"}`), OutputSchema: JSON(`{"type":"array"}`)})
		bob.Offer("held", api.CapabilityEdit{Consent: &api.Consent{Required: true}})
		bob.Allow(ada, "strict")
		bob.Allow(ada, "held")

		refusal, _ := ada.Try(bob.Request("strict", `[1]`)).(*api.Error) //nolint:errorlint // the client returns it bare
		r := receiptOf(w, ada, refusal.InvocationID)
		Equal(t, []any{r.Status, *r.ErrorCode, len(r.Entries)}, []any{api.Rejected, api.InvalidInput, 1})
		OK(t, audit.CheckInput(r, []byte(`[1]`)))
		fails(t, audit.CheckOutput(r, []byte(`[1]`)), "no output")

		cancelled := ada.Send(bob.Request("strict", `{}`))
		Must(ada.CancelInvocation(ctx, cancelled))(t)
		Equal(t, *receiptOf(w, bob, cancelled).ErrorCode, api.Cancelled)

		// The caller may not read an output that failed its schema, so must not be able to guess it.
		misfit := ada.Send(bob.Request("strict", `{}`))
		OK(t, bob.Answer(bob.Next(0), `true`))
		fails(t, audit.CheckOutput(receiptOf(w, ada, misfit), []byte(`true`)), "no salt")
		OK(t, audit.CheckOutput(receiptOf(w, bob, misfit), []byte(`true`)))

		held := ada.Send(bob.Request("held", `{}`))
		Equal(t, w.HTTP(bob.Owner.Key, "POST /v1/approvals/"+bob.Get(held).ApprovalID+"/approve", "{}").Status, 200)
		OK(t, bob.Answer(bob.Next(0), `1`))
		Equal(t, *receiptOf(w, ada, held).ApprovedBy, Must(bob.Owner.Me(ctx))(t).User.ID)

		late := ada.Send(bob.Request("strict", `{}`))
		w.Clock.Advance(25 * time.Hour)
		ada.Await(late)
		Equal(t, receiptOf(w, ada, late).Status, api.Timeout)
	})
}

func TestReceiptOutlivesKeysAndPayloads(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, _, id := finishedCall(w)
		old := Must(ada.Receipt(t.Context(), id))(t)
		Must(w.Admin.RotateSigningKey(t.Context(), api.RotateRequest{Now: true}))(t)
		w.Clock.Advance(400 * 24 * time.Hour)
		Eventually(t, "the payloads expire", func() bool { return ada.Get(id).PayloadsExpired })

		before, after := Must(keysOf(w).Receipt(old))(t), receiptOf(w, ada, id)
		Equal(t, before.KeyID == after.KeyID, false)
		for _, r := range []api.Receipt{before, after} {
			OK(t, audit.CheckInput(r, []byte(input)))
			OK(t, audit.CheckOutput(r, []byte(output)))
		}
	}, func(c *server.Config) { c.Relay.RetainPayloads = time.Hour })
}

func TestAnyChangedByteFailsAReceipt(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	ada, _, id := finishedCall(w)
	receipt, keys := Must(ada.Receipt(t.Context(), id))(t), keysOf(w)
	for i := range receipt {
		changed := bytes.Clone(receipt)
		changed[i] ^= 1
		if _, err := keys.Receipt(changed); err == nil {
			t.Fatalf("it verified with byte %d changed: %s", i, changed[max(i-30, 0):i+1])
		}
	}
	fails(t, Err(keys.Receipt(append([]byte(`{"note":"paid",`), receipt[1:]...))), "changed")
	fails(t, Err(keys.Receipt(append([]byte(`{"status":"failed",`), receipt[1:]...))), "repeated")
	fails(t, Err(keysOf(New(t, storetest.Bolt)).Receipt(receipt)), "not in the JWKS")

	var indented bytes.Buffer
	OK(t, json.Indent(&indented, receipt, "", "\t"))
	Must(keys.Receipt(indented.Bytes()))(t)
}

func TestKeysServeOnlyTheirOwnPurpose(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	ada, _, id := finishedCall(w)
	keyFor := func(purpose string) a2a.SigningKey {
		return Must(store.Read(t.Context(), w.DB, func(reader store.Reader) (a2a.SigningKey, error) {
			return w.Server.Registry.Keyring.Signer(reader, purpose, time.Now())
		}))(t)
	}
	resign := func(r api.Receipt, purpose string) error {
		key := keyFor(purpose)
		r.KeyID = key.ID
		r.Signature = signed.Sign(key.Private, Must(signed.Message(api.ReceiptType, wire.MustMarshal(r), "signature"))(t))
		return Err(keysOf(w).Receipt(wire.MustMarshal(r)))
	}
	r := receiptOf(w, ada, id)
	OK(t, resign(r, auth.SignsReceipts))
	fails(t, resign(r, auth.SignsCalls), "not one that signs")
	fails(t, resign(r, auth.SignsCheckpoints), "not one that signs")
	fails(t, Err(keysOf(w).Receipt(r.Checkpoint)), "its type")

	for _, purpose := range auth.Purposes {
		token := Must(keyFor(purpose).Mint(a2a.Claims{Issuer: w.URL, Target: ada.ID}, nil))(t)
		Equal(t, Err(a2a.NewVerifier(w.URL, ada.ID).Verify(t.Context(), token, nil)) == nil, purpose == auth.SignsCalls)
	}

	r.Status = api.Failed // not even the relay can sign against its own log
	fails(t, resign(r, auth.SignsReceipts), "what its audit entries say")

	var jwks struct{ Keys []struct{ Kid string } }
	OK(t, json.Unmarshal(Must(ada.JWKS(t.Context()))(t), &jwks))
	Equal(t, auth.PurposeOf(jwks.Keys[0].Kid), auth.SignsCalls)
}
