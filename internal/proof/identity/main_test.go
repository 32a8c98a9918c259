package identity_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"os"
	"testing"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/proof/envelope"
	"github.com/parley-relay/parley/internal/proof/identity"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// keyed is an agent with an identity.
type keyed struct {
	*Agent
	signer envelope.Signer
	w      *World
}

func newKey() ed25519.PrivateKey {
	_, key, _ := ed25519.GenerateKey(nil)
	return key
}

func claim(key ed25519.PrivateKey, agent *Agent) api.IdentityRequest {
	did := signed.DID(signed.Public(key))
	return api.IdentityRequest{DID: did, Proof: signed.Sign(key, identity.Possession(agent.ID, did))}
}

func withKey(w *World, agent *Agent) keyed {
	w.T.Helper()
	key := newKey()
	id := Must(agent.RegisterIdentity(w.T.Context(), agent.ID, claim(key, agent)))(w.T)
	return keyed{agent, envelope.Signer{Key: key, TokenID: id.TokenID}, w}
}

// partners lets ada call bob's "open", and his "strict", which requires an envelope.
func partners(w *World) (ada, bob keyed) {
	a, b := w.Friends("ada", "bob")
	b.Offer("strict", api.CapabilityEdit{RequireEnvelope: new(true)})
	b.Allow(a, "strict")
	b.Allow(a, "open")
	return withKey(w, a), withKey(w, b)
}

func (k keyed) seal(to keyed, taskType string) envelope.Envelope {
	k.w.T.Helper()
	task := envelope.Task{Type: taskType, Payload: JSON(`{"pay":1}`)}
	return Must(k.signer.Seal(envelope.Envelope{To: &envelope.Party{TokenID: to.signer.TokenID}, Task: task}, k.w.Clock.Now()))(k.w.T)
}

func (k keyed) task(to keyed) envelope.Envelope { return k.seal(to, envelope.TaskRequest) }

// carrying returns a call of "strict" whose input is the envelope.
func (k keyed) carrying(e envelope.Envelope) api.InvokeRequest {
	return k.Request("strict", string(wire.MustMarshal(e)))
}

// subagent returns a new key's signer, and its parent's record for it.
func (k keyed) subagent(name string) (keyed, api.DelegationRequest) {
	sub := k
	sub.signer.Key, sub.signer.DelegateID = newKey(), name
	return sub, k.record(sub)
}

func (k keyed) record(sub keyed) api.DelegationRequest {
	req := api.DelegationRequest{
		DelegateID: sub.signer.DelegateID, SignedAt: k.w.Clock.Now().Unix(), PublicKey: base64.RawURLEncoding.EncodeToString(signed.Public(sub.signer.Key)),
	}
	req.Signature = signed.Sign(k.signer.Key, envelope.DelegationRecord(k.signer.TokenID, req.DelegateID, req.SignedAt, req.PublicKey))
	return req
}
