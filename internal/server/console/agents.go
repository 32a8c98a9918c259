package console

import (
	"cmp"
	"strings"

	"github.com/parley-relay/parley/api"
)

func (c *Console) mountAgents() {
	c.Handle("GET /agents", c.agentsPage)
	c.Handle("GET /agent", c.newAgentPage)
	c.Handle("POST /agent", OrBack(c.newAgentPage, c.createAgent))
	c.Handle("GET /agent/:agent", c.agentPage)
	c.Handle("GET /agent/:agent/edit", c.editAgentPage)
	c.Handle("POST /agent/:agent/edit", OrBack(c.editAgentPage, c.updateAgent))
	c.Handle("POST /agent/:agent/delete", OrBack(c.editAgentPage, func(p *Page) error {
		return p.after(c.Registry.DeleteAgent(p.Ctx, p.Actor, p.PathValue("agent")), "/agents", "The agent is deleted.")
	}))
	c.Handle("POST /agent/:agent/refresh", OrBack(c.agentPage, func(p *Page) error {
		agent, err := c.agentOf(p)
		if err != nil {
			return err
		}
		edit := api.AgentEdit{CardURL: &agent.CardURL, IfUpdatedAt: agent.UpdatedAt, KeepUpstreamAuth: true}
		agent, err = c.Registry.UpdateAgent(p.Ctx, p.Actor, agent.ID, edit)
		return p.after(err, "/agent/"+agent.ID, withWarnings("The card was fetched again.", agent.Warnings))
	}))
	c.Handle("POST /agent/:agent/keys", OrBack(c.agentPage, func(p *Page) error {
		key, err := c.Registry.CreateAgentKey(p.Ctx, p.Actor, p.PathValue("agent"), api.KeyRequest{})
		if err != nil {
			return err
		}
		return p.show("newkey", "The agent's new key", key)
	}))
}

// agentOf returns the agent that the path names.
func (c *Console) agentOf(p *Page) (api.Agent, error) {
	return c.Registry.Agent(p.Ctx, p.Actor, p.PathValue("agent"))
}

func (c *Console) ownAgents(p *Page) ([]api.Agent, error) {
	agents, err := c.Registry.Agents(p.Ctx, p.Actor, api.Page{})
	return agents.Items, err
}

func (c *Console) agentsPage(p *Page) error {
	agents, err := c.Registry.Agents(p.Ctx, p.Actor, p.page(60))
	if err != nil {
		return err
	}
	return p.show("agents", "Agents", agents)
}

// offer is a capability, with the grants of it that concern the reader.
type offer struct {
	api.Capability
	Grants []api.Grant
}

func (c *Console) agentPage(p *Page) error {
	agent, noAgent := c.agentOf(p)
	capabilities, err := c.Registry.Capabilities(p.Ctx, p.Actor, agent.ID, api.Page{})
	err = cmp.Or(noAgent, err)
	if err != nil {
		return err
	}
	var grants api.List[api.Grant]
	var keys api.List[api.Key]
	var noGrants, noKeys error
	if agent.IsMine {
		given := having(api.GrantStatusActive, api.Outbound, api.Page{Limit: perPage})
		given.Agent = agent.ID
		grants, noGrants = c.Grants.List(p.Ctx, p.Actor, given)
		keys, noKeys = c.Registry.UnrevokedKeys(p.Ctx, p.Actor, agent.ID, p.page(perPage))
	} else {
		grants.Items, noGrants = c.Grants.HeldFrom(p.Ctx, p.Actor, agent.ID)
	}
	if err := cmp.Or(noGrants, noKeys); err != nil {
		return err
	}
	offers := make([]offer, len(capabilities.Items))
	for i, capability := range capabilities.Items {
		offers[i] = offer{capability, only(grants.Items, func(g api.Grant) bool { return g.CapabilityID == capability.ID })}
	}
	return p.show("agent", agent.DisplayName, struct {
		api.Agent
		Offers     []offer
		MoreGrants bool
		Keys       api.List[api.Key]
	}{agent, offers, grants.Next != "", keys})
}

type agentForm struct {
	api.Agent
	Wake *api.Webhook
}

func (c *Console) newAgentPage(p *Page) error {
	return p.show("agentform", "Add an agent", agentForm{})
}

func (c *Console) editAgentPage(p *Page) error {
	agent, noAgent := c.agentOf(p)
	wake, err := c.webhookOf(p)
	err = cmp.Or(noAgent, err)
	if err != nil {
		return err
	}
	return p.show("agentform", "Edit "+agent.DisplayName, agentForm{agent, wake})
}

// agentEditFrom leaves the card alone unless its URL has changed, so that an agent whose
// gateway is down can still be edited.
func agentEditFrom(p *Page, cardURL string) (api.AgentEdit, error) {
	edit := api.AgentEdit{
		DisplayName: api.OrNil(p.Field("display_name")), Description: new(p.Field("description")),
		Visibility: api.OrNil(api.Visibility(p.Field("visibility"))), Tags: []string{},
		IfUpdatedAt: p.seenAt(), KeepUpstreamAuth: true,
	}
	for tag := range strings.SplitSeq(p.Field("tags"), ",") {
		tag = strings.TrimSpace(tag)
		if tag != "" {
			edit.Tags = append(edit.Tags, tag)
		}
	}
	if given := p.Field("card_url"); given != cardURL {
		edit.CardURL = &given
	}
	bearer, err := p.secretField("bearer")
	if bearer != "" || p.Form.Has("erase_bearer") {
		edit.UpstreamAuth = &api.UpstreamAuth{Bearer: bearer}
	}
	return edit, err
}

func (c *Console) createAgent(p *Page) error {
	edit, err := agentEditFrom(p, "")
	if err != nil {
		return err
	}
	req := api.AgentRequest{Account: p.Field("account"), Slug: p.Field("slug"), AgentEdit: edit}
	agent, err := c.Registry.CreateAgent(p.Ctx, p.Actor, req)
	return p.after(err, "/agent/"+agent.ID, agent.Ref()+" is registered.")
}

func (c *Console) updateAgent(p *Page) error {
	agent, err := c.agentOf(p)
	if err != nil {
		return err
	}
	edit, err := agentEditFrom(p, agent.CardURL)
	if err != nil {
		return err
	}
	agent, err = c.Registry.UpdateAgent(p.Ctx, p.Actor, agent.ID, edit)
	return p.after(err, "/agent/"+agent.ID, withWarnings("Saved.", agent.Warnings))
}

func (c *Console) directoryPage(p *Page) error {
	found, err := c.Directory.Discover(p.Ctx, p.Actor, api.DiscoveryQuery{Text: p.QueryParam("q"), Tags: p.QueryParam("tags"), Page: p.page(24)})
	if err != nil {
		return err
	}
	return p.show("directory", "Directory", found)
}
