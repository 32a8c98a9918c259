package grants

import (
	"cmp"
	"slices"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// Call is who asks to call what. Grant is zero if the caller never had one.
type Call struct {
	Caller     store.Agent
	Target     store.Agent
	Capability store.Capability
	Grant      store.Grant
	Public     bool // it is made under the capability's public quota, and Grant is zero
}

// Resolve finds the parties that a request names. It fails if the actor cannot act as the
// caller, or could not know that the target exists. It does not judge the call.
func Resolve(v *txn.Viewer, req api.InvokeRequest) (call Call, err error) {
	named := slices.DeleteFunc([]string{req.GrantID, req.CapabilityID, req.Agent}, func(s string) bool { return s == "" })
	if len(named) != 1 || (req.Agent == "") != (req.Capability == "") {
		return call, api.Errorf(api.InvalidRequest, "say what to call in one way: agent and capability, or grant_id, or capability_id")
	}
	if req.GrantID != "" {
		return resolveGrant(v, req)
	}
	call.Caller, err = v.OwnAgent(req.From)
	if err != nil {
		return call, err
	}
	targetRef, capabilityRef := req.Agent, req.Capability
	if req.CapabilityID != "" {
		targetRef, capabilityRef = store.Capabilities.Ref(v, req.CapabilityID).AgentID, req.CapabilityID
	}
	call.Target, err = v.Peer(call.Caller, targetRef)
	var found, granted bool
	if err == nil {
		call.Capability, found = txn.FindCapability(v, call.Target, capabilityRef)
		call.Grant, granted = store.LatestGrants.One(v, store.Pair(call.Capability.ID, call.Caller.ID))
	}
	hasGrant := granted && call.Grant.Status(v.Now) == api.GrantStatusActive
	switch {
	case found && IsPublic(call.Target, call.Capability) && (!hasGrant || req.CapabilityID != "") && v.SeesCapability(call.Target, call.Capability):
		call.Grant, call.Public = store.Grant{}, true
		return call, nil
	case found && (granted || v.SeesCapability(call.Target, call.Capability)):
		return call, nil
	case req.CapabilityID != "":
		return call, api.Errorf(api.NotFound, "there is no capability %.80q that you can see", req.CapabilityID)
	}
	return call, cmp.Or(err, txn.NoSuchCapability(call.Target, capabilityRef))
}

func resolveGrant(v *txn.Viewer, req api.InvokeRequest) (call Call, err error) {
	call.Grant, err = Find(v, req.GrantID)
	if err != nil {
		return call, err
	}
	call.Target, call.Capability = store.Agents.Ref(v, call.Grant.Granter), store.Capabilities.Ref(v, call.Grant.CapabilityID)
	call.Caller, err = v.OwnAgent(cmp.Or(req.From, v.Actor.AgentID, call.Grant.Grantee))
	return call, err
}

// Authorize decides whether a call may be made: its caller must have standing, its input
// must fit, and its budget must have room. It runs in the transaction that records the
// call. If the caller has standing, the inspection must cover the call.
func Authorize(v *txn.Viewer, call Call, input *Inspection) *api.Error {
	if refusal := Standing(v, call); refusal != nil {
		return refusal
	}
	return cmp.Or(input.refusal, checkBudget(v, call))
}

// Standing is the part of [Authorize] that holds for as long as a call is open:
// a friendship and a live grant, or a public capability, between agents that have not been stopped.
func Standing(v *txn.Viewer, call Call) *api.Error {
	if refusal := checkAccess(v, call); refusal != nil {
		return refusal
	}
	return Stopped(v, call.Caller, call.Target)
}

// Stopped refuses a call from or to an agent that lost its right to calls along with a user.
func Stopped(v *txn.Viewer, caller, target store.Agent) *api.Error {
	switch {
	case !txn.MayCall(v, caller):
		return api.Errorf(api.Forbidden, "%s cannot make calls at present", caller.Ref()).WithHint("ask an admin of this relay")
	case !v.MayServe(target):
		return api.Errorf(api.Forbidden, "%s is not taking calls at present", target.Ref()).WithHint("ask its owner, or an admin of this relay")
	}
	return nil
}

func checkAccess(v *txn.Viewer, call Call) *api.Error {
	caller, target, grant := call.Caller, call.Target, call.Grant
	askForGrant := func(refusal *api.Error) *api.Error {
		return refusal.WithStep(api.GrantCapability, target.Ref(), caller.Ref(), call.Capability.Name)
	}
	_, friends := FriendshipOf(v, caller, target)
	switch status := grant.Status(v.Now); {
	case call.Public && caller.ID == target.ID:
		return api.Errorf(api.InvalidRequest, "an agent cannot call itself")
	case call.Public && IsPublic(target, call.Capability) && caller.Live():
	case grant.ID != "" && grant.Grantee != caller.ID:
		return api.Errorf(api.InvalidRequest, "the grant is not held by %s", caller.Ref())
	case status == api.GrantStatusRevoked:
		refusal := api.Errorf(api.GrantRevoked, "%s revoked the grant of %s", target.Ref(), call.Capability.Name)
		if grant.RevokeReason != "" {
			refusal.Message += ": " + grant.RevokeReason
		}
		return askForGrant(refusal)
	case status == api.GrantStatusExpired:
		return askForGrant(api.Errorf(api.GrantExpired, "the grant of %s from %s has expired", call.Capability.Name, target.Ref()))
	case !friends:
		return NotFriends(api.NotFriends, caller, target)
	case grant.ID == "":
		return askForGrant(api.Errorf(api.GrantRequired, "%s has not granted %s to %s", target.Ref(), call.Capability.Name, caller.Ref()))
	}
	return nil
}

// FriendshipOf returns the accepted friendship of two agents, if they have one.
func FriendshipOf(r store.Reader, a, b store.Agent) (store.Friendship, bool) {
	for _, f := range store.FriendshipsBetween(r, a.ID, b.ID) {
		if f.Accepted() {
			return f, true
		}
	}
	return store.Friendship{}, false
}

// NotFriends returns the refusal for two agents that are not friends.
func NotFriends(code api.Code, own, other store.Agent) *api.Error {
	return api.Errorf(code, "%s and %s are not friends", own.Ref(), other.Ref()).
		WithStep(api.ProposeFriendship, own.Ref(), other.Ref())
}
