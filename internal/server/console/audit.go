package console

import (
	"cmp"
	"slices"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

func (c *Console) auditPage(p *Page) error {
	trail, noTrail := c.Registry.AuditTrail(p.Ctx, p.Actor, api.AuditFilter{ResourceType: p.QueryParam("resource_type"), Page: p.page(perPage)})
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
