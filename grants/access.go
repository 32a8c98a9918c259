package grants

import (
	"context"
	"slices"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// Changes is the topic of an agent's friendships, and of the grants that it holds.
func Changes(agentID string) store.Topic { return store.Topic("grants/" + agentID) }

// Access says how far one of the actor's agents is from being able to call a capability.
// With a wait, it holds its answer while the stage is still q.While.
func (g *Grants) Access(ctx context.Context, actor txn.Actor, q api.AccessQuery) (access api.Access, err error) {
	read := func(bool) (done bool, err error) {
		access, err = g.reg.Read(ctx, actor, func(v *txn.Viewer) (api.Access, error) { return accessOf(v, q) })
		return access.Stage != q.While, err
	}
	if done, err := read(false); done || err != nil {
		return access, err
	}
	err = g.reg.Await(ctx, Changes(access.Caller.ID), api.Seconds(q.WaitSecs, api.MaxWait), read)
	return access, err
}

func accessOf(v *txn.Viewer, q api.AccessQuery) (api.Access, error) {
	caller, err := v.OwnAgent(q.From)
	if err != nil {
		return api.Access{}, err
	}
	target, err := v.Peer(caller, q.Agent)
	if err != nil {
		return api.Access{}, err
	}
	access := api.Access{Stage: api.Strangers, Caller: v.Summary(caller.ID), Target: v.Summary(target.ID)}
	if live := store.FriendshipsBetween(v, caller.ID, target.ID); len(live) > 0 {
		f := live[max(0, slices.IndexFunc(live, store.Friendship.Accepted))]
		access.Stage, access.Friendship = api.AwaitingFriendship, new(showFriendship(v, f))
		if f.Accepted() {
			access.Stage = api.AwaitingGrant
		}
	}
	capability, _ := txn.FindCapability(v, target, q.Capability)
	access.Listed = v.SeesCapability(target, capability)
	if grant, granted := v.ActiveGrant(capability.ID, caller.ID); granted {
		access.Stage, access.Grant = api.Granted, new(showGrant(v, grant))
	} else if access.Listed && IsPublic(target, capability) {
		access.Public = checkBudget(v, Call{Caller: caller, Target: target, Capability: capability, Public: true}) == nil
	}
	return access, nil
}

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
