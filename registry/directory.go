package registry

import (
	"context"
	"maps"
	"slices"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

var newestAgentFirst = txn.Order[store.Agent]{Key: func(a store.Agent) string { return a.ID }, Desc: true}

// Agent returns an agent that the actor can see.
func (reg *Registry) Agent(ctx context.Context, actor txn.Actor, ref string) (api.Agent, error) {
	return reg.Read(ctx, actor, func(v *txn.Viewer) (api.Agent, error) {
		agent, err := v.Agent(ref)
		return showAgent(v, agent), err
	})
}

// Agents lists the actor's own agents, newest first.
func (reg *Registry) Agents(ctx context.Context, actor txn.Actor, page api.Page) (api.List[api.Agent], error) {
	return reg.Read(ctx, actor, func(v *txn.Viewer) (api.List[api.Agent], error) {
		if actor.AgentID != "" {
			return txn.Paginate(v.LiveAgents(), newestAgentFirst, page, v.With(showAgent)), nil
		}
		live := newestAgentFirst.Gather(v, store.AgentsByAccount, v.AccountIDs(), page, store.Agent.Live)
		return txn.Paginate(live, newestAgentFirst, page, v.With(showAgent)), nil
	})
}

// AilingAgents lists the actor's push agents whose cards could not be fetched.
func (reg *Registry) AilingAgents(ctx context.Context, actor txn.Actor) ([]api.AgentSummary, error) {
	return reg.Read(ctx, actor, func(v *txn.Viewer) (ailing []api.AgentSummary, _ error) {
		for _, id := range store.FailedCardChecks.Present(v, v.OwnAgentIDs()) {
			ailing = append(ailing, v.Summary(id))
		}
		return ailing, nil
	})
}

// Network lists the agents that are shown to the network or to the actor's organizations, newest first.
func (reg *Registry) Network(ctx context.Context, actor txn.Actor, page api.Page) (api.List[api.Agent], error) {
	return reg.Read(ctx, actor, func(v *txn.Viewer) (api.List[api.Agent], error) {
		if err := v.RefuseGuest("browse"); err != nil {
			return api.List[api.Agent]{}, err
		}
		agents := slices.Concat(
			store.AgentsByVisibility.Scan(v, string(api.Network), newestAgentFirst.Run(page)),
			newestAgentFirst.Gather(v, store.AgentsShownInOrg, slices.Collect(maps.Keys(v.Neighbours())), page, nil))
		return txn.Paginate(agents, newestAgentFirst, page, v.With(showAgent)), nil
	})
}

func showAgent(v *txn.Viewer, agent store.Agent) api.Agent {
	presence := v.Presence(agent)
	shown := api.Agent{
		AgentSummary: v.Summary(agent.ID),
		Description:  agent.Description, Visibility: agent.Visibility, Mode: agent.Mode(), Tags: agent.Tags,
		CapabilityCount: len(Capabilities(v, agent)), IsMine: v.ActsAs(agent), AcceptCalls: v.MayServe(agent),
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
		if !txn.Entitled(v, g.Maker, v.Now) {
			shown.Gateway.Notes = append(slices.Clone(g.Notes),
				"Whoever set this address has left the account or is suspended, so calls are refused. Check agent_card_url, and set it again.")
		}
	}
	return shown
}
