package txn

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

// ActsAs reports whether the actor may call and serve as the agent.
func (v *Viewer) ActsAs(agent store.Agent) bool {
	if v.Actor.AgentID != "" {
		return v.Actor.AgentID == agent.ID
	}
	return v.RoleIn(agent.AccountID) != ""
}

// ActsAsID is ActsAs for a reference from another record.
func (v *Viewer) ActsAsID(agentID string) bool { return v.ActsAs(store.Agents.Ref(v, agentID)) }

// OwnAgents returns the agents that the actor acts as, deleted ones included, since
// their history is still their owner's.
func (v *Viewer) OwnAgents() []store.Agent {
	return ownAgents(v, store.Agents.Ref, store.AgentsByAccount.All)
}

// OwnAgentIDs is OwnAgents without the cost of reading them.
func (v *Viewer) OwnAgentIDs() []string {
	return ownAgents(v, func(_ store.Reader, id string) string { return id }, store.AgentsByAccount.Keys)
}

func ownAgents[T any](v *Viewer, self func(store.Reader, string) T, ofAccount func(store.Reader, string) []T) (agents []T) {
	if v.Actor.AgentID != "" {
		return []T{self(v, v.Actor.AgentID)}
	}
	for _, accountID := range v.AccountIDs() {
		agents = append(agents, ofAccount(v, accountID)...)
	}
	return agents
}

// Sees reports whether the agent exists as far as the actor can tell.
func (v *Viewer) Sees(agent store.Agent) bool {
	return agent.Live() && (v.inAudience(agent.AccountID, agent.Visibility) || v.knows(agent, store.Friendship.Live))
}

func (v *Viewer) inAudience(accountID string, visibility api.Visibility) bool {
	return (visibility == api.Network && !v.Guest) || v.RoleIn(accountID) != "" || (visibility == api.InOrg && v.Neighbours()[accountID])
}

// Neighbours returns the accounts whose org-visible agents the actor can find: its own,
// and those with a member who is in one of its organizations.
func (v *Viewer) Neighbours() map[string]bool {
	accounts := map[string]bool{}
	for _, mine := range v.Memberships() {
		accounts[mine.AccountID] = true
		if store.Accounts.Ref(v, mine.AccountID).Type != api.Organization {
			continue
		}
		for _, colleague := range store.MembersByAccount.All(v, mine.AccountID) {
			for _, theirs := range store.MembersByUser.All(v, colleague.UserID) {
				accounts[theirs.AccountID] = true
			}
		}
	}
	return accounts
}

// knows reports whether one of the actor's agents has such a friendship with the agent.
func (v *Viewer) knows(agent store.Agent, counts func(store.Friendship) bool) bool {
	if v.Actor.AgentID != "" {
		return slices.ContainsFunc(store.FriendshipsBetween(v, v.Actor.AgentID, agent.ID), counts)
	}
	return slices.ContainsFunc(store.FriendshipsOf(v, agent.ID), func(f store.Friendship) bool {
		return counts(f) && (v.ActsAsID(f.Proposer) || v.ActsAsID(f.Target))
	})
}

// Agent finds an agent that the actor can see, by id, by "account/slug", or by a slug
// that is unique among the actor's own agents and their friends.
func (v *Viewer) Agent(ref string) (store.Agent, error) {
	return v.resolve(ref, v.Sees, func(agent store.Agent) bool {
		// A proposal does not count, or a stranger could take over a name by sending one.
		return v.ActsAs(agent) || v.knows(agent, store.Friendship.Accepted)
	})
}

// Peer is Agent for an actor who is acting as self. It answers quickly for self's friends.
func (v *Viewer) Peer(self store.Agent, ref string) (store.Agent, error) {
	if agent, _ := v.exact(ref); agent.Live() && len(store.FriendshipsBetween(v, self.ID, agent.ID)) > 0 {
		return agent, nil
	}
	return v.Agent(ref)
}

// OwnAgent finds an agent that the actor acts as. An agent credential needs no ref.
func (v *Viewer) OwnAgent(ref string) (store.Agent, error) {
	ref = cmp.Or(ref, v.Actor.AgentID)
	if ref == "" {
		return store.Agent{}, api.Errorf(api.InvalidRequest, "the request does not say which of your agents is acting").
			WithHint("name one, or use that agent's own key")
	}
	if ref == v.Actor.AgentID { // as in nearly every call and claim
		if self := store.Agents.Ref(v, ref); self.Live() {
			return self, nil
		}
	}
	agent, err := v.resolve(ref, v.Sees, func(agent store.Agent) bool {
		return v.ActsAs(agent) || agent.AccountID == v.Actor.AccountID
	})
	if err == nil && !v.ActsAs(agent) {
		return store.Agent{}, api.Errorf(api.Forbidden, "this credential cannot act as %s", agent.Ref())
	}
	return agent, err
}

// exact looks up an id or "account/slug". isExact is false for a bare slug.
func (v *Viewer) exact(ref string) (agent store.Agent, isExact bool) {
	ref = strings.ToLower(ref)
	if strings.Contains(ref, "/") {
		agent, _ = store.AgentsByRef.One(v, ref)
		return agent, true
	}
	return store.Agents.Ref(v, ref), store.IsID(ref)
}

func (v *Viewer) resolve(ref string, visible, near func(store.Agent) bool) (store.Agent, error) {
	missing := func() *api.Error { return api.Errorf(api.NotFound, "there is no agent %.80q that you can see", ref) }
	if agent, isExact := v.exact(ref); isExact {
		if !visible(agent) {
			return store.Agent{}, missing().WithStep(api.ListNetwork)
		}
		return agent, nil
	}
	matches := slices.DeleteFunc(store.AgentsBySlug.All(v, strings.ToLower(ref)), func(a store.Agent) bool { return !near(a) })
	switch len(matches) {
	case 0:
		return store.Agent{}, missing().WithHint("a bare slug finds only your own agents and their friends, so write account/slug")
	case 1:
		return matches[0], nil
	}
	return store.Agent{}, api.Errorf(api.InvalidRequest, "%q could be %s or %s", ref, matches[0].Ref(), matches[1].Ref()).
		WithHint("write account/slug")
}

// SeesCapability reports whether the actor can find a capability of an agent that it sees.
func (v *Viewer) SeesCapability(agent store.Agent, c store.Capability) bool {
	if !c.Live() {
		return false
	}
	return v.inAudience(agent.AccountID, c.Visibility) || slices.ContainsFunc(v.OwnAgents(), func(own store.Agent) bool {
		_, granted := v.ActiveGrant(c.ID, own.ID)
		return granted
	})
}

// ActiveGrant returns the grant of a capability that an agent holds now, whoever is asking.
func (v *Viewer) ActiveGrant(capabilityID, granteeID string) (store.Grant, bool) {
	grant, found := store.LatestGrants.One(v, store.Pair(capabilityID, granteeID))
	return grant, found && grant.Status(v.Now) == api.GrantStatusActive
}

// IsCapabilityName reports whether a capability could have the name.
func IsCapabilityName(name string) bool { return capabilityName.MatchString(name) }

// FindCapability looks up a live capability of the agent by id or name, whoever is asking.
func FindCapability(r store.Reader, agent store.Agent, ref string) (store.Capability, bool) {
	if c, found := store.CapabilitiesByName.One(r, store.Pair(agent.ID, ref)); found {
		return c, true
	}
	if c := store.Capabilities.Ref(r, ref); c.Live() && c.AgentID == agent.ID {
		return c, true
	}
	return store.Capability{}, false
}

// NoSuchCapability is the answer both for a capability that is missing and for one that is hidden.
func NoSuchCapability(agent store.Agent, ref string) error {
	return api.Errorf(api.NotFound, "%s has no capability %.80q that you can see", agent.Ref(), ref).
		WithStep(api.ListCapabilities, agent.Ref())
}

// LiveAgents is [Viewer.OwnAgents] without the deleted ones.
func (v *Viewer) LiveAgents() []store.Agent {
	return slices.DeleteFunc(v.OwnAgents(), func(a store.Agent) bool { return !a.Live() })
}

// Summary names an agent that the actor has dealings with.
func (v *Viewer) Summary(agentID string) api.AgentSummary {
	agent := store.Agents.Ref(v, agentID)
	return Summarize(agent, store.Accounts.Ref(v, agent.AccountID).Name)
}

// Summarize returns the few fields by which other records show an agent.
func Summarize(agent store.Agent, accountName string) api.AgentSummary {
	return api.AgentSummary{
		ID: agent.ID, Slug: agent.Slug, DisplayName: agent.Name,
		AccountID: agent.AccountID, AccountSlug: agent.AccountSlug, AccountDisplayName: accountName,
	}
}

// RefuseGuest refuses a guest's credential.
func (v *Viewer) RefuseGuest(toDo string) error {
	if v.Guest {
		return api.Errorf(api.Forbidden, "a guest can use their grants, but cannot %s", toDo).WithHint("ask an admin of this relay for an account")
	}
	return nil
}

// AccountIDs returns the accounts that the actor's credential is good for.
func (v *Viewer) AccountIDs() (ids []string) {
	for _, m := range v.Memberships() {
		ids = append(ids, m.AccountID)
	}
	return ids
}

// A name goes into URLs and command lines, so it cannot be "..", or look like a flag.
var capabilityName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$`)
