package console

import (
	"cmp"

	"github.com/parley-relay/parley/api"
)

func (c *Console) mountKeys() {
	c.Handle("GET /keys", c.keysPage)
	c.Handle("POST /keys", OrBack(c.keysPage, c.createKey))
	c.Handle("POST /keys/:id/revoke", OrBack(c.keysPage, func(p *Page) error {
		return p.after(c.Registry.RevokeKey(p.Ctx, p.Actor, p.PathValue("id")), p.nextOr("/keys"), "The key is revoked.")
	}))
}

func (c *Console) keysPage(p *Page) error {
	keys, noKeys := c.Registry.UnrevokedKeys(p.Ctx, p.Actor, "", p.page(perPage))
	agents, noAgents := c.ownAgents(p)
	if err := cmp.Or(noKeys, noAgents); err != nil {
		return err
	}
	return p.show("keys", "Keys", struct {
		Keys   api.List[api.Key]
		Agents []api.Agent
		Names  map[string]string
	}{keys, agents, namesOf(p.Me, agents)})
}

// namesOf maps the ids of the reader, their accounts and their agents to names.
func namesOf(me *api.Me, agents []api.Agent) map[string]string {
	names := map[string]string{me.User.ID: "you"}
	for _, m := range me.Memberships {
		names[m.AccountID] = m.Slug
	}
	for _, agent := range agents {
		names[agent.ID] = agent.Ref()
	}
	return names
}

func (c *Console) createKey(p *Page) error {
	days, err := parseCount("the number of days", p.Field("days"))
	if err != nil {
		return err
	}
	var key api.NewKey
	req := api.KeyRequest{Name: p.Field("name"), ExpiresInDays: api.OrNil(days)}
	if agent := p.Field("agent"); agent != "" {
		key, err = c.Registry.CreateAgentKey(p.Ctx, p.Actor, agent, req)
	} else {
		key, err = c.Registry.CreateKey(p.Ctx, p.Actor, req)
	}
	if err != nil {
		return err
	}
	return p.show("newkey", "Your new key", key)
}
