package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/schema"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/store"
)

var (
	capabilityCreated = store.NewAction("capability.create")
	capabilityUpdated = store.NewAction("capability.update")
	capabilityDeleted = store.NewAction("capability.delete")
)

// AddCapability gives an agent a capability.
func (reg *Registry) AddCapability(ctx context.Context, actor txn.Actor, agentRef string, req api.CapabilityRequest) (api.Capability, error) {
	if !txn.IsCapabilityName(req.Name) {
		return api.Capability{}, api.Errorf(api.InvalidRequest, "name must be up to 128 letters, digits, _, . and -, and not start with . or -")
	}
	return reg.editCapability(ctx, actor, agentRef, req.CapabilityEdit, capabilityCreated, func(v *txn.Viewer, agent store.Agent) (store.Capability, error) {
		if _, taken := txn.FindCapability(v, agent, req.Name); taken {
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
func (reg *Registry) UpdateCapability(ctx context.Context, actor txn.Actor, agentRef, ref string, edit api.CapabilityEdit) (api.Capability, error) {
	return reg.editCapability(ctx, actor, agentRef, edit, capabilityUpdated, func(v *txn.Viewer, agent store.Agent) (store.Capability, error) {
		return OwnCapability(v, agent, ref)
	})
}

// OwnCapability finds a capability of an agent that the actor acts as.
func OwnCapability(v *txn.Viewer, agent store.Agent, ref string) (store.Capability, error) {
	c, found := txn.FindCapability(v, agent, ref)
	if !found {
		return c, txn.NoSuchCapability(agent, ref)
	}
	return c, nil
}

func (reg *Registry) editCapability(
	ctx context.Context, actor txn.Actor, agentRef string, edit api.CapabilityEdit, action store.Action,
	load func(*txn.Viewer, store.Agent) (store.Capability, error),
) (api.Capability, error) {
	if err := actor.RequireOwner(); err != nil {
		return api.Capability{}, err
	}
	// Turn away whoever may not make this change before any schema is compiled for them.
	_, err := reg.Read(ctx, actor, func(v *txn.Viewer) (store.Capability, error) {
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
	return reg.Manage(ctx, actor, func(e *txn.Editor) (api.Capability, error) {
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
		if err := e.SpendOnCapability(c, edit); err != nil {
			return api.Capability{}, err
		}
		c.UpdatedAt = e.Now
		store.Capabilities.Put(e.Tx, c)
		if wasPublic && c.PublicQuota == 0 {
			reg.Unpublished.Run(e, agent)
		}
		e.LogInAccount(action, agent.AccountID, c.ID, "saved the capability "+c.Name+" of "+agent.Ref())
		return ShowCapability(c), nil
	})
}

func editedCapability(c *store.Capability, edit api.CapabilityEdit) error {
	if err := checkUnchanged(c.Name, edit.IfUpdatedAt, c.UpdatedAt); err != nil {
		return err
	}
	txn.SetIfGiven(&c.Description, edit.Description)
	txn.SetIfGiven(&c.MinTier, edit.MinTier)
	txn.SetIfGiven(&c.RequireEnvelope, edit.RequireEnvelope)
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
	txn.SetIfGiven(&public, edit.PublicInvoke)
	txn.SetIfGiven(&c.PublicQuota, edit.PublicMonthlyQuota)
	if !public {
		c.PublicQuota = 0
	} else if c.PublicQuota < 1 || c.Visibility != api.Network {
		return api.Errorf(api.InvalidRequest, "public_invoke needs the visibility network, and a public_monthly_quota_per_agent of at least 1")
	}
	return nil
}

// checkCapabilityEdit also puts the edit's schemas into the form to store.
func checkCapabilityEdit(edit *api.CapabilityEdit) error {
	return cmp.Or(
		txn.CheckText("description", api.OrZero(edit.Description), txn.MaxDescription),
		txn.CheckVisibility("visibility", edit.Visibility),
		txn.CheckChoice("semantics", edit.Semantics, api.Autonomous, api.HumanInLoop),
		txn.CheckChoice("redelivery", edit.Redelivery, api.RedeliverAuto, api.RedeliverAlways, api.RedeliverNever),
		txn.CheckChoice("min_tier", api.OrZero(edit.MinTier), api.Information, api.Tentative, api.Firm, api.Binding),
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
	*raw, err = schema.Parse(*raw)
	if err != nil {
		return api.Errorf(api.InvalidRequest, "%s is not a usable JSON Schema: %v", field, err)
	}
	return nil
}

// DeleteCapability retires a capability, which ends its grants.
func (reg *Registry) DeleteCapability(ctx context.Context, actor txn.Actor, agentRef, ref string) error {
	return reg.Remove(ctx, actor, func(e *txn.Editor) error {
		agent, err := e.OwnAgent(agentRef)
		if err != nil {
			return err
		}
		c, err := OwnCapability(e.Viewer, agent, ref)
		if err == nil {
			deleteCapability(e, agent, c)
		}
		return err
	})
}

func deleteCapability(e *txn.Editor, agent store.Agent, c store.Capability) {
	c.DeletedAt = e.Now
	store.Capabilities.Put(e.Tx, c)
	e.Kernel.CapabilityDeleted.Run(e, c)
	if c.PublicQuota > 0 {
		e.Kernel.Unpublished.Run(e, agent)
	}
	e.LogInAccount(capabilityDeleted, agent.AccountID, c.ID, "deleted the capability "+c.Name+" of "+agent.Ref())
}

// Capabilities lists those of an agent's capabilities that the actor can see, by name.
func (reg *Registry) Capabilities(ctx context.Context, actor txn.Actor, agentRef string, page api.Page) (api.List[api.Capability], error) {
	return reg.Read(ctx, actor, func(v *txn.Viewer) (api.List[api.Capability], error) {
		agent, err := v.Agent(agentRef)
		byName := txn.Order[store.Capability]{Key: func(c store.Capability) string { return c.Name }}
		return txn.Paginate(Capabilities(v, agent), byName, page, ShowCapability), err
	})
}

// Capabilities returns those of an agent's capabilities that the actor can see.
func Capabilities(v *txn.Viewer, agent store.Agent) []store.Capability {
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
