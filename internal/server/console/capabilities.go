package console

import (
	"cmp"
	"encoding/json"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/schema"
)

func (c *Console) mountCapabilities() {
	c.Handle("GET /agent/:agent/capability", c.newCapabilityPage)
	c.Handle("POST /agent/:agent/capability", OrBack(c.newCapabilityPage, c.saveCapability))
	c.Handle("GET /agent/:agent/capability/:capability", c.editCapabilityPage)
	c.Handle("POST /agent/:agent/capability/:capability", OrBack(c.editCapabilityPage, c.saveCapability))
	c.Handle("POST /agent/:agent/capability/:capability/delete", OrBack(c.editCapabilityPage, func(p *Page) error {
		s, err := c.subjectOf(p)
		if err == nil {
			err = c.Registry.DeleteCapability(p.Ctx, p.Actor, s.Agent.ID, s.ID)
		}
		return p.after(err, "/agent/"+s.Agent.ID, "The capability is deleted.")
	}))
	c.Handle("GET /agent/:agent/try/:capability", c.tryPage)
	c.Handle("POST /agent/:agent/try/:capability", OrBack(c.tryPage, c.try))
}

// subject is the capability that a page is about.
type subject struct {
	api.Capability
	Agent  api.Agent
	Fields []field
}

func (c *Console) subjectOf(p *Page) (subject, error) {
	return c.findCapability(p, p.PathValue("agent"), p.PathValue("capability"))
}

func (c *Console) findCapability(p *Page, agentRef, ref string) (subject, error) {
	agent, noAgent := c.Registry.Agent(p.Ctx, p.Actor, agentRef)
	capabilities, err := c.Registry.Capabilities(p.Ctx, p.Actor, agentRef, api.Page{})
	for _, capability := range capabilities.Items {
		if capability.Name == ref || capability.ID == ref {
			return subject{capability, agent, fieldsOf(capability.InputSchema)}, noAgent
		}
	}
	return subject{}, cmp.Or[error](noAgent, err, api.Errorf(api.NotFound, "%s has no capability %.80q that you can see", agent.Ref(), ref))
}

func (c *Console) newCapabilityPage(p *Page) error {
	agent, err := c.agentOf(p)
	if err != nil {
		return err
	}
	return p.show("capabilityform", "Add a capability", subject{Agent: agent})
}

func (c *Console) editCapabilityPage(p *Page) error {
	s, err := c.subjectOf(p)
	if err != nil {
		return err
	}
	return p.show("capabilityform", "Edit "+s.Name, s)
}

func (c *Console) saveCapability(p *Page) error {
	edit := api.CapabilityEdit{
		Description: new(p.Field("description")), Visibility: api.Visibility(p.Field("visibility")), Semantics: api.Autonomous,
		InputSchema:  json.RawMessage(cmp.Or(p.Field("input_schema"), schema.None)),
		OutputSchema: json.RawMessage(cmp.Or(p.Field("output_schema"), schema.None)),
		Consent:      &api.Consent{Required: p.Form.Has("require_approval")},
		IfUpdatedAt:  p.seenAt(),
	}
	if p.Form.Has("human_in_loop") {
		edit.Semantics = api.HumanInLoop
	}
	quota, err := parseCount("the public quota", p.Field("public_quota"))
	if err != nil {
		return err
	}
	edit.PublicInvoke, edit.PublicMonthlyQuota = new(quota > 0), api.OrNil(quota)
	var saved api.Capability
	if ref := p.PathValue("capability"); ref == "" {
		saved, err = c.Registry.AddCapability(p.Ctx, p.Actor, p.PathValue("agent"), api.CapabilityRequest{Name: p.Field("name"), CapabilityEdit: edit})
	} else {
		saved, err = c.Registry.UpdateCapability(p.Ctx, p.Actor, p.PathValue("agent"), ref, edit)
	}
	return p.after(err, "/agent/"+saved.AgentID, saved.Name+" is saved.")
}

func (c *Console) tryPage(p *Page) error {
	s, noSubject := c.subjectOf(p)
	own, noAgents := c.ownAgents(p)
	held, noGrants := c.Grants.HeldFrom(p.Ctx, p.Actor, s.Agent.ID)
	if err := cmp.Or(noSubject, noAgents, noGrants); err != nil {
		return err
	}
	grants := only(held, func(g api.Grant) bool { return g.CapabilityID == s.ID })
	var callers []api.AgentSummary
	for _, agent := range own {
		if granted := only(grants, func(g api.Grant) bool { return g.Grantee.ID == agent.ID }); s.PublicInvoke || granted != nil {
			callers = append(callers, agent.AgentSummary)
		}
	}
	return p.show("try", "Try "+s.Name, struct {
		subject
		Callers []api.AgentSummary
		Own     []api.Agent
		Grants  []api.Grant
	}{s, callers, own, grants})
}

func (c *Console) try(p *Page) error {
	s, noSubject := c.subjectOf(p)
	input, err := parseJSON("the input", p.Form.Get("input"))
	if input == nil && err == nil {
		input, err = inputFrom(p.Form, s.Fields)
	}
	err = cmp.Or(noSubject, err)
	if err != nil {
		return err
	}
	req := api.InvokeRequest{Agent: s.Agent.ID, Capability: s.Name, From: p.Field("from"), Input: input}
	answer, err := c.Relay.Invoke(p.Ctx, p.Actor, req)
	return p.after(err, "/calls/"+answer.InvocationID, "")
}
