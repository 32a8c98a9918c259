package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/schema"
	"github.com/parley-relay/parley/internal/wire"
	"github.com/parley-relay/parley/store"
)

var (
	capabilityCreated = store.NewAction("capability.create")
	capabilityUpdated = store.NewAction("capability.update")
	capabilityDeleted = store.NewAction("capability.delete")

	// A name goes into URLs and command lines, so it cannot be "..", or look like a flag.
	capabilityName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$`)
)

// AddCapability gives an agent a capability.
func (reg *Registry) AddCapability(ctx context.Context, actor Actor, agentRef string, req api.CapabilityRequest) (api.Capability, error) {
	if !capabilityName.MatchString(req.Name) {
		return api.Capability{}, api.Errorf(api.InvalidRequest, "name must be up to 128 letters, digits, _, . and -, and not start with . or -")
	}
	return reg.editCapability(ctx, actor, agentRef, req.CapabilityEdit, capabilityCreated, func(v *Viewer, agent store.Agent) (store.Capability, error) {
		if _, taken := FindCapability(v, agent, req.Name); taken {
			return store.Capability{}, api.Errorf(api.Conflict, "%s already has the capability %s", agent.Ref(), req.Name).
				WithStep(api.UpdateCapability)
		}
		return store.Capability{
			ID: store.NewID(), AgentID: agent.ID, Name: req.Name, CreatedAt: v.Now,
			InputSchema: json.RawMessage(schema.None), OutputSchema: json.RawMessage(schema.None),
			Visibility: api.Network, Semantics: api.Autonomous, Redelivery: api.RedeliverAuto,
		}, nil
	})
}

// UpdateCapability changes a capability, which is named by id or name.
func (reg *Registry) UpdateCapability(ctx context.Context, actor Actor, agentRef, ref string, edit api.CapabilityEdit) (api.Capability, error) {
	return reg.editCapability(ctx, actor, agentRef, edit, capabilityUpdated, func(v *Viewer, agent store.Agent) (store.Capability, error) {
		return v.OwnCapability(agent, ref)
	})
}

// OwnCapability finds a capability of an agent that the actor acts as.
func (v *Viewer) OwnCapability(agent store.Agent, ref string) (store.Capability, error) {
	c, found := FindCapability(v, agent, ref)
	if !found {
		return c, NoSuchCapability(agent, ref)
	}
	return c, nil
}

func (reg *Registry) editCapability(
	ctx context.Context, actor Actor, agentRef string, edit api.CapabilityEdit, action store.Action,
	load func(*Viewer, store.Agent) (store.Capability, error),
) (api.Capability, error) {
	if err := actor.RequireOwner(); err != nil {
		return api.Capability{}, err
	}
	// Turn away whoever may not make this change before any schema is compiled for them.
	_, err := Read(ctx, reg, actor, func(v *Viewer) (store.Capability, error) {
		agent, err := v.OwnAgent(agentRef)
		if err != nil {
			return store.Capability{}, err
		}
		return load(v, agent)
	})
	if err != nil {
		return api.Capability{}, err
	}
	if err := checkCapabilityEdit(&edit); err != nil { // compiles schemas, which is too slow for a transaction
		return api.Capability{}, err
	}
	return Manage(ctx, reg, actor, func(e *Editor) (api.Capability, error) {
		agent, err := e.OwnAgent(agentRef)
		if err != nil {
			return api.Capability{}, err
		}
		c, err := load(e.Viewer, agent)
		if err != nil {
			return api.Capability{}, err
		}
		wasPublic := c.PublicQuota > 0
		if err := editedCapability(&c, edit); err != nil {
			return api.Capability{}, err
		}
		if err := e.spendOnCapability(c, edit); err != nil {
			return api.Capability{}, err
		}
		c.UpdatedAt = e.Now
		store.Capabilities.Put(e.Tx, c)
		if wasPublic && c.PublicQuota == 0 {
			reg.Unpublished.Run(e, agent)
		}
		e.note(action, agent.AccountID, c.ID, "saved the capability "+c.Name+" of "+agent.Ref())
		return ShowCapability(c), nil
	})
}

func editedCapability(c *store.Capability, edit api.CapabilityEdit) error {
	if err := checkUnchanged(c.Name, edit.IfUpdatedAt, c.UpdatedAt); err != nil {
		return err
	}
	setIfGiven(&c.Description, edit.Description)
	setIfGiven(&c.MinTier, edit.MinTier)
	setIfGiven(&c.RequireEnvelope, edit.RequireEnvelope)
	if edit.InputSchema != nil {
		c.InputSchema = edit.InputSchema
	}
	if edit.OutputSchema != nil {
		c.OutputSchema = edit.OutputSchema
	}
	if edit.Consent != nil {
		c.RequireApproval = edit.Consent.Required
	}
	c.Visibility = cmp.Or(edit.Visibility, c.Visibility)
	c.Semantics = cmp.Or(edit.Semantics, c.Semantics)
	c.Redelivery = cmp.Or(edit.Redelivery, c.Redelivery)

	public := c.PublicQuota > 0
	setIfGiven(&public, edit.PublicInvoke)
	if setIfGiven(&c.PublicQuota, edit.PublicMonthlyQuota); !public {
		c.PublicQuota = 0
	} else if c.PublicQuota < 1 || c.Visibility != api.Network {
		return api.Errorf(api.InvalidRequest, "public_invoke needs the visibility network, and a public_monthly_quota_per_agent of at least 1")
	}
	return nil
}

// checkCapabilityEdit also puts the edit's schemas into the form to store.
func checkCapabilityEdit(edit *api.CapabilityEdit) error {
	return cmp.Or(
		CheckText("description", api.OrZero(edit.Description), maxDescription),
		checkVisibility("visibility", edit.Visibility),
		CheckChoice("semantics", edit.Semantics, api.Autonomous, api.HumanInLoop),
		CheckChoice("redelivery", edit.Redelivery, api.RedeliverAuto, api.RedeliverAlways, api.RedeliverNever),
		CheckChoice("min_tier", api.OrZero(edit.MinTier), api.Information, api.Tentative, api.Firm, api.Binding),
		ParseSchema("input_schema", &edit.InputSchema),
		ParseSchema("output_schema", &edit.OutputSchema),
	)
}

// ParseSchema checks an optional schema in a request, and puts it into the form to store.
func ParseSchema(field string, raw *json.RawMessage) (err error) {
	if wire.IsNull(*raw) {
		*raw = nil
		return nil
	}
	if *raw, err = schema.Parse(*raw); err != nil {
		return api.Errorf(api.InvalidRequest, "%s is not a usable JSON Schema: %v", field, err)
	}
	return nil
}

// DeleteCapability retires a capability, which ends its grants.
func (reg *Registry) DeleteCapability(ctx context.Context, actor Actor, agentRef, ref string) error {
	return Remove(ctx, reg, actor, func(e *Editor) error {
		agent, err := e.OwnAgent(agentRef)
		if err != nil {
			return err
		}
		c, err := e.OwnCapability(agent, ref)
		if err == nil {
			e.deleteCapability(agent, c)
		}
		return err
	})
}

func (e *Editor) deleteCapability(agent store.Agent, c store.Capability) {
	c.DeletedAt = e.Now
	store.Capabilities.Put(e.Tx, c)
	e.registry.CapabilityDeleted.Run(e, c)
	if c.PublicQuota > 0 {
		e.registry.Unpublished.Run(e, agent)
	}
	e.note(capabilityDeleted, agent.AccountID, c.ID, "deleted the capability "+c.Name+" of "+agent.Ref())
}

// Capabilities lists those of an agent's capabilities that the actor can see, by name.
func (reg *Registry) Capabilities(ctx context.Context, actor Actor, agentRef string, page api.Page) (api.List[api.Capability], error) {
	return Read(ctx, reg, actor, func(v *Viewer) (api.List[api.Capability], error) {
		agent, err := v.Agent(agentRef)
		byName := Order[store.Capability]{Key: func(c store.Capability) string { return c.Name }}
		return Paginate(v.Capabilities(agent), byName, page, ShowCapability), err
	})
}

// Capabilities returns those of an agent's capabilities that the actor can see.
func (v *Viewer) Capabilities(agent store.Agent) []store.Capability {
	return slices.DeleteFunc(store.CapabilitiesByAgent.All(v, agent.ID), func(c store.Capability) bool { return !v.SeesCapability(agent, c) })
}

// ShowCapability returns a capability's wire form.
func ShowCapability(c store.Capability) api.Capability {
	return api.Capability{
		ID: c.ID, AgentID: c.AgentID, Name: c.Name, Description: c.Description,
		InputSchema: c.InputSchema, OutputSchema: c.OutputSchema,
		Visibility: c.Visibility, Semantics: c.Semantics, Redelivery: c.Redelivery,
		PublicInvoke: c.PublicQuota > 0, PublicMonthlyQuota: api.OrNil(c.PublicQuota),
		Consent: api.Consent{Required: c.RequireApproval}, RequireEnvelope: c.RequireEnvelope, MinTier: api.OrNil(c.MinTier),
		CreatedAt: c.CreatedAt, UpdatedAt: c.UpdatedAt,
	}
}
