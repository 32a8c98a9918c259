package console

import (
	"cmp"
	"slices"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

func (c *Console) mountAccount() {
	c.Handle("GET /keys", c.keysPage)
	c.Handle("POST /keys", OrBack(c.keysPage, c.createKey))
	c.Handle("POST /keys/:id/revoke", OrBack(c.keysPage, func(p *Page) error {
		return p.after(c.Registry.RevokeKey(p.Ctx, p.Actor, p.PathValue("id")), p.nextOr("/keys"), "The key is revoked.")
	}))
	c.Handle("GET /audit", c.auditPage)
}

func unrevoked(key api.Key) bool { return key.RevokedAt == nil }

func (c *Console) keysPage(p *Page) error {
	keys, noKeys := c.Registry.Keys(p.Ctx, p.Actor, "", api.Page{})
	agents, noAgents := c.ownAgents(p)
	if err := cmp.Or(noKeys, noAgents); err != nil {
		return err
	}
	return p.show("keys", "Keys", struct {
		Keys   []api.Key
		Agents []api.Agent
		Names  map[string]string
	}{only(keys.Items, unrevoked), agents, namesOf(p.Me, agents)})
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

func (c *Console) auditPage(p *Page) error {
	trail, noTrail := c.Registry.AuditTrail(p.Ctx, p.Actor, api.AuditFilter{ResourceType: p.QueryParam("resource_type"), Page: p.page(50)})
	agents, noAgents := c.ownAgents(p)
	if err := cmp.Or(noTrail, noAgents); err != nil {
		return err
	}
	names := namesOf(p.Me, agents)
	for _, account := range p.Me.Memberships {
		members, err := c.Registry.Members(p.Ctx, p.Actor, account.AccountID, api.Page{})
		if err != nil {
			return err
		}
		for _, m := range members.Items {
			names[m.UserID] = cmp.Or(names[m.UserID], m.Email)
		}
	}
	for _, event := range trail.Items {
		if id := api.OrZero(event.ActorAgentID); id != "" && names[id] == "" {
			names[id] = "another agent"
			if peer, err := c.Registry.Agent(p.Ctx, p.Actor, id); err == nil { // or else it has gone from sight
				names[id] = peer.Ref()
			}
		}
	}
	var kinds []string
	for _, action := range store.Actions() {
		kinds = append(kinds, action.ResourceType())
	}
	slices.Sort(kinds)
	return p.show("audit", "Audit", struct {
		api.List[api.AuditEvent]
		Kinds []string
		Names map[string]string
	}{trail, slices.Compact(kinds), names})
}
