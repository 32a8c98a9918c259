package identity

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/proof/envelope"
	"github.com/parley-relay/parley/relay"
	"github.com/parley-relay/parley/store"
)

// Screen is the [relay.Screen] that runs the gate on a call as it arrives. The verdict
// goes with the call, good or bad; a capability with require_envelope takes only a good one.
func (ids *Identities) Screen(req api.InvokeRequest) relay.Judge {
	var m *envelope.Message
	var field string
	detached := !wire.IsNull(req.Envelope)
	if detached {
		m = envelope.FromDetached(req.Envelope, req.Input)
	} else if m, field = envelope.Carried(req.Input); m == nil {
		return refusePlain
	}
	key, err := ids.keyOf(context.Background(), m.Line.TokenID)
	if err != nil {
		return unavailable
	}
	m.CheckSignatures(key)
	return func(e *txn.Editor, call grants.Call, detail *store.Detail) *api.Error {
		sender, _ := Of(e, call.Caller.ID)
		verdict := judge(e, onArrival, call.Target, m, sender.TokenID == m.Line.TokenID)
		if !verdict.Trusted && call.Capability.RequireEnvelope {
			return api.Errorf(api.EnvelopeRefused, "the envelope failed at the step %s: %s", verdict.Step, verdict.Reason)
		}
		verdict.Field = field
		if verdict.Trusted && detached {
			verdict.Detached = req.Envelope
		}
		detail.Envelope = &verdict
		return nil
	}
}

func refusePlain(_ *txn.Editor, call grants.Call, _ *store.Detail) *api.Error {
	if call.Capability.RequireEnvelope {
		return api.Errorf(api.EnvelopeRefused, "%s takes only signed envelopes, and the call has none", call.Capability.Name).
			WithStep(api.SignCall)
	}
	return nil
}

func unavailable(*txn.Editor, grants.Call, *store.Detail) *api.Error {
	return api.Errorf(api.Unavailable, "the relay could not read the key of the envelope's sender").RetryIn(0)
}

// keyOf returns a token id's key, or nil. It never changes, so signatures can be checked before a transaction.
func (ids *Identities) keyOf(ctx context.Context, tokenID string) (ed25519.PublicKey, error) {
	return store.Read(ctx, ids.reg.DB, func(r store.Reader) (ed25519.PublicKey, error) {
		return publicKey(store.Identities.Ref(r, tokenID)), nil
	})
}

// judge runs the gate in the receiver's inbox scope. Only a message that passes is spent,
// so a tampered copy that arrives first does not shut out the real one.
func judge(e *txn.Editor, by verifier, receiver store.Agent, m *envelope.Message, allowUnbound bool) api.EnvelopeVerdict {
	self, _ := Of(e, receiver.ID)
	sender := store.Identities.Ref(e, m.Line.TokenID)
	line, message := by.line(receiver.ID, m.Line), by.message(receiver.ID, m)
	gate := envelope.Gate{
		Now: e.Now, TokenID: self.TokenID, Slot: self.Slot, AllowUnbound: allowUnbound || self.AcceptUnbound,
		Delegation: checkDelegated(e.Viewer, m.Line, m.Task.Type),
	}
	switch {
	case sender.TokenID == "":
		gate.Sender = fmt.Errorf("this relay has no identity %s, and cannot check Passports on NEAR", m.Line.TokenID)
	case !Active(e, sender):
		gate.Sender = fmt.Errorf("the identity %s is no longer active", sender.TokenID)
	case line.spent(e.Viewer):
		gate.Replay = errors.New("the line's nonce has been used: this is a replay")
	case message.spent(e.Viewer):
		gate.Duplicate = errors.New("a message with this id has already been accepted from this sender")
	}
	verdict := m.Judge(gate)
	if verdict.Trusted {
		line.spend(e)
		message.spend(e)
		if peer := store.Agents.Ref(e, sender.AgentID); asAgent(e.Viewer, receiver, self).Sees(peer) {
			verdict.PeerAgent = peer.Ref()
		}
	}
	return verdict
}

// asAgent returns the transaction as a key of the agent would see it, had whoever registered its identity minted that key.
func asAgent(v *txn.Viewer, agent store.Agent, id store.Identity) *txn.Viewer {
	as := *v
	as.Actor = txn.Actor{UserID: id.RegisteredBy, AccountID: agent.AccountID, AgentID: agent.ID}
	return &as
}

// Check runs the gate for one of the actor's agents, on a message that reached it some other way.
func (ids *Identities) Check(ctx context.Context, actor txn.Actor, req api.EnvelopeCheckRequest) (api.EnvelopeCheck, error) {
	receiver, err := ids.reg.Read(ctx, actor, func(v *txn.Viewer) (store.Agent, error) { return v.OwnAgent(req.Agent) })
	if err != nil {
		return api.EnvelopeCheck{}, err
	}
	m := envelope.FromText([]byte(req.Message))
	key, err := ids.keyOf(ctx, m.Line.TokenID)
	if err != nil {
		return api.EnvelopeCheck{}, err
	}
	m.CheckSignatures(key)
	return ids.reg.Write(ctx, actor, store.Inbox(receiver.ID), func(e *txn.Editor) (api.EnvelopeCheck, error) {
		return m.Result(judge(e, onRequest, receiver, m, req.AllowUnbound)), nil
	})
}
