package grants

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// Offer is one agent's capabilities, as they stand for an actor who would call them.
type Offer struct {
	Target store.Agent
	// Callers are the actor's agents that could do the calling.
	Callers []store.Agent
	// Capabilities are all of the target's, so they may be shown only as far as CallerOf allows.
	Capabilities []store.Capability
}

// OfferOf finds what an agent offers to one of the actor's agents or, with no from, to any of them.
func OfferOf(v *txn.Viewer, from, agentRef string) (offer Offer, err error) {
	if from == "" {
		offer.Callers = v.LiveAgents()
		offer.Target, err = v.Agent(agentRef)
	} else {
		offer.Callers = make([]store.Agent, 1)
		offer.Callers[0], err = v.OwnAgent(from)
		if err == nil {
			offer.Target, err = v.Peer(offer.Callers[0], agentRef)
		}
	}
	offer.Capabilities = store.CapabilitiesByAgent.All(v, offer.Target.ID)
	return offer, err
}

// CallerOf returns the first of the callers that has the [Standing] to call a capability.
func (o Offer) CallerOf(v *txn.Viewer, c store.Capability) (store.Agent, bool) {
	for _, caller := range o.Callers {
		call, err := Resolve(v, api.InvokeRequest{From: caller.ID, Agent: o.Target.ID, Capability: c.ID})
		if err == nil && Standing(v, call) == nil {
			return caller, true
		}
	}
	return store.Agent{}, false
}
