package search

import (
	"maps"
	"slices"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/search/index"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// searcher is [Viewer.Sees] and [Viewer.SeesCapability] turned inside out: it lists what
// the actor may see, where they judge one thing at a time.
type searcher struct {
	*txn.Viewer
	audiences map[index.Audience]bool
	known     []index.ID
	asked     map[string]bool // Pair(agent, capability name)
}

func (d *Directory) searcher(v *txn.Viewer) searcher {
	s := searcher{Viewer: v, audiences: map[index.Audience]bool{"": true}, asked: map[string]bool{}}
	for accountID := range v.Neighbours() {
		s.audiences[audienceOf(accountID, api.InOrg)] = true
	}
	for _, m := range v.Memberships() {
		s.audiences[audienceOf(m.AccountID, api.Private)] = true
	}
	for _, agentID := range d.socialAgents(v) {
		for _, f := range store.FriendshipsOf(v, agentID) {
			if f.Live() {
				s.known = append(s.known, searchID(f.Proposer), searchID(f.Target))
			}
		}
		for _, grant := range store.GrantsByGrantee.All(v, agentID) {
			if grant.Status(v.Now) == api.GrantStatusActive {
				s.audiences[granteesOf(grant.CapabilityID)] = true
			}
		}
		for _, r := range store.PendingRequests(v, agentID) {
			s.asked[store.Pair(r.Target, r.Capability)] = true
		}
	}
	return s
}

// socialAgents returns those of the actor's agents that may have friends. One account can have very many that do not.
func (d *Directory) socialAgents(v *txn.Viewer) (agentIDs []string) {
	if v.Actor.AgentID != "" {
		return []string{v.Actor.AgentID}
	}
	memberships, c := v.Memberships(), &d.catalogue
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, m := range memberships {
		agentIDs = slices.AppendSeq(agentIDs, maps.Keys(c.social[m.AccountID]))
	}
	return agentIDs
}

func (s searcher) show(l *listing, maxOffers int) api.Profile {
	agent, presence := l.agent, s.Presence(l.agent)
	profile := api.Profile{
		AgentSummary: txn.Summarize(agent, l.accountName), AgentSlug: agent.Slug, Description: agent.Description, Mode: agent.Mode(), Tags: agent.Tags,
		FriendCount: l.friends, IsMine: s.ActsAs(agent), Online: presence.Online, LastSeenAt: presence.LastSeenAt, CreatedAt: agent.CreatedAt,
	}
	for _, c := range l.capabilities {
		if !s.audiences[audienceOf(agent.AccountID, c.Visibility)] && !s.audiences[granteesOf(c.ID)] {
			continue
		}
		profile.CapabilityCount++
		if profile.CapabilityCount <= maxOffers {
			profile.Capabilities = append(profile.Capabilities, api.Offer{
				ID: c.ID, Name: c.Name, Description: c.Description, Semantics: c.Semantics, Access: s.standing(agent, c),
				InputSchema: c.InputSchema, OutputSchema: c.OutputSchema,
			})
		}
	}
	return profile
}

func (s searcher) standing(agent store.Agent, c store.Capability) api.Standing {
	switch {
	case s.audiences[granteesOf(c.ID)]:
		return api.StandingGranted
	case c.PublicQuota > 0 && agent.Visibility == api.Network:
		return api.StandingPublic
	case s.asked[store.Pair(agent.ID, c.Name)]:
		return api.StandingRequested
	}
	return api.StandingAsk
}
