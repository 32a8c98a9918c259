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
