package relay

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/google/uuid"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/auth"
	"github.com/parley-relay/parley/internal/schema"
	"github.com/parley-relay/parley/internal/wire"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// outbound is all that it takes to speak to a gateway about one call.
type outbound struct {
	inv            store.Invocation
	target, caller store.Agent
	capability     store.Capability
	key            a2a.SigningKey // for the first request, which so needs no further read
	keyErr         error
}

func (r *Relay) outbound(v *registry.Viewer, inv store.Invocation) outbound {
	o := outbound{
		inv: inv, target: store.Agents.Ref(v, inv.Target), caller: store.Agents.Ref(v, inv.Caller),
		capability: store.Capabilities.Ref(v, inv.CapabilityID),
	}
	o.key, o.keyErr = r.reg.Keyring.Signer(v, auth.SignsCalls, v.Now)
	return o
}

// gateway returns a client that signs each of its requests for this call.
// Nothing from the caller's own request goes with them, but for its trace.
func (r *Relay) gateway(o outbound) *a2a.Gateway {
	to := registry.InterfaceOf(o.target.Gateway)
	claims := a2a.Claims{
		Issuer: r.reg.PublicURL, Target: o.target.ID, Caller: o.caller.ID,
		TargetAccountID: o.target.AccountID, CallerAccountID: o.caller.AccountID,
		CapabilityID: o.capability.ID, Capability: o.capability.Name, GrantID: o.inv.GrantID, InvocationID: o.inv.ID,
	}
	key, keyErr, first := o.key, o.keyErr, true
	authorize := func(header http.Header, body []byte) error {
		if !first { // a task can outlast a rotation
			key, keyErr = registry.Read(r.pushes.saving, r.reg, registry.Nobody, func(v *registry.Viewer) (a2a.SigningKey, error) {
				return r.reg.Keyring.Signer(v, auth.SignsCalls, v.Now)
			})
		}
		first = false
		name, secret, err := r.reg.UpstreamAuth(o.target)
		if err = cmp.Or(keyErr, err); err != nil {
			return err
		}
		token, err := key.Mint(claims, body)
		if o.inv.Detail.Traceparent != "" {
			header.Set("Traceparent", o.inv.Detail.Traceparent)
		}
		if name != "" {
			header.Set(name, secret)
		}
		if name == "Authorization" {
			header.Set(a2a.TokenHeader, token)
		} else {
			header.Set("Authorization", "Bearer "+token)
		}
		return err
	}
	return &a2a.Gateway{Interface: to, Transport: r.reg.Transport(o.target.AccountID), Habits: r.pushes.habitsOf(o.target.ID, to), Authorize: authorize}
}

// message returns the call as an A2A message. Its context is the relay's own, so two
// callers who choose the same context id never share a conversation.
func (o outbound) message(input json.RawMessage) a2a.Message {
	request := a2a.Request{Capability: o.capability.Name, Description: o.capability.Description, Input: input}
	if string(o.capability.OutputSchema) != schema.None {
		request.OutputSchema = o.capability.OutputSchema
	}
	type parley struct {
		Capability   string               `json:"capability"`
		InvocationID string               `json:"invocation_id"`
		Caller       string               `json:"caller"`
		Hops         int                  `json:"hops"`
		Envelope     *api.EnvelopeVerdict `json:"envelope,omitzero"`
		Commitment   *api.Commitment      `json:"commitment,omitzero"`
	}
	return a2a.Message{
		ID:        o.inv.ID,
		ContextID: uuid.NewSHA1(uuid.NameSpaceOID, []byte(o.target.ID+o.caller.ID+cmp.Or(o.inv.Detail.ContextID, o.inv.ID))).String(),
		Parts:     request.Parts(registry.InterfaceOf(o.target.Gateway)),
		Metadata:  wire.MustMarshal(map[string]parley{"parley": {o.capability.Name, o.inv.ID, o.caller.Ref(), o.inv.Detail.Hops, o.inv.Detail.Envelope, o.inv.Detail.Commitment}}),
	}
}
