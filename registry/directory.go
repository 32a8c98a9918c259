package registry

import (
	"context"
	"maps"
	"slices"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

var newestAgentFirst = Order[store.Agent]{Key: func(a store.Agent) string { return a.ID }, Desc: true}

// Agent returns an agent that the actor can see.
func (reg *Registry) Agent(ctx context.Context, actor Actor, ref string) (api.Agent, error) {
	return Read(ctx, reg, actor, func(v *Viewer) (api.Agent, error) {
		agent, err := v.Agent(ref)
		return v.showAgent(agent), err
	})
}

// Agents lists the actor's own agents, newest first.
func (reg *Registry) Agents(ctx context.Context, actor Actor, page api.Page) (api.List[api.Agent], error) {
	return Read(ctx, reg, actor, func(v *Viewer) (api.List[api.Agent], error) {
		if actor.AgentID != "" {
			return Paginate(v.LiveAgents(), newestAgentFirst, page, v.showAgent), nil
		}
		live := newestAgentFirst.Gather(v, store.AgentsByAccount, v.accountIDs(), page, store.Agent.Live)
		return Paginate(live, newestAgentFirst, page, v.showAgent), nil
	})
}

// AilingAgents lists the actor's push agents whose cards could not be fetched.
func (reg *Registry) AilingAgents(ctx context.Context, actor Actor) ([]api.AgentSummary, error) {
	return Read(ctx, reg, actor, func(v *Viewer) (ailing []api.AgentSummary, _ error) {
		for _, id := range store.FailedCardChecks.Present(v, v.OwnAgentIDs()) {
			ailing = append(ailing, v.Summary(id))
		}
		return ailing, nil
	})
}

// LiveAgents is [Viewer.OwnAgents] without the deleted ones.
func (v *Viewer) LiveAgents() []store.Agent {
	return slices.DeleteFunc(v.OwnAgents(), func(a store.Agent) bool { return !a.Live() })
}

// Network lists the agents that are shown to the network or to the actor's organizations, newest first.
func (reg *Registry) Network(ctx context.Context, actor Actor, page api.Page) (api.List[api.Agent], error) {
	return Read(ctx, reg, actor, func(v *Viewer) (api.List[api.Agent], error) {
		if err := v.RefuseGuest("browse"); err != nil {
			return api.List[api.Agent]{}, err
		}
		agents := slices.Concat(
			store.AgentsByVisibility.Scan(v, string(api.Network), newestAgentFirst.run(page)),
			newestAgentFirst.Gather(v, store.AgentsShownInOrg, slices.Collect(maps.Keys(v.neighbours())), page, nil))
		return Paginate(agents, newestAgentFirst, page, v.showAgent), nil
	})
}

// Summary names an agent that the actor has dealings with.
func (v *Viewer) Summary(agentID string) api.AgentSummary {
	agent := store.Agents.Ref(v, agentID)
	return summarize(agent, store.Accounts.Ref(v, agent.AccountID).Name)
}

func summarize(agent store.Agent, accountName string) api.AgentSummary {
	return api.AgentSummary{
		ID: agent.ID, Slug: agent.Slug, DisplayName: agent.Name,
		AccountID: agent.AccountID, AccountSlug: agent.AccountSlug, AccountDisplayName: accountName,
	}
}

func (v *Viewer) showAgent(agent store.Agent) api.Agent {
	presence := v.Presence(agent)
	shown := api.Agent{
		AgentSummary: v.Summary(agent.ID),
		Description:  agent.Description, Visibility: agent.Visibility, Mode: agent.Mode(), Tags: agent.Tags,
		CapabilityCount: len(v.Capabilities(agent)), IsMine: v.ActsAs(agent), AcceptCalls: v.MayServe(agent),
		Online: presence.Online, LastSeenAt: presence.LastSeenAt, CreatedAt: agent.CreatedAt, UpdatedAt: agent.UpdatedAt,
	}
	if !shown.IsMine {
		return shown
	}
	shown.EndpointURL = api.OrNil(agent.EndpointURL)
	if g := agent.Gateway; g != nil {
		shown.CardURL = g.GivenURL
		shown.Gateway = &api.Gateway{
			CardURL: g.CardURL, Endpoint: endpointOf(g), Binding: g.Binding, Dialect: g.Dialect, Streaming: g.Streaming,
			SecuritySchemes: g.SecuritySchemes, Notes: g.Notes, RefreshError: store.CardChecks.Ref(v, agent.ID).Error,
			HasUpstreamAuth: g.SealedAuth != nil, NeedsUpstreamAuth: g.WantsSecret && g.SealedAuth == nil,
		}
		if !Entitled(v, g.Maker, v.Now) {
			shown.Gateway.Notes = append(slices.Clone(g.Notes),
				"Whoever set this address has left the account or is suspended, so calls are refused. Check agent_card_url, and set it again.")
		}
	}
	return shown
}
