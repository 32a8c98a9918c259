package registry

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

var (
	agentCreated = store.NewAction("agent.create")
	agentUpdated = store.NewAction("agent.update")
	agentDeleted = store.NewAction("agent.delete")

	agentSlug = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
)

const maxTags = 10

// CreateAgent registers an agent. With a card URL it fetches the card first, and
// registers nothing if that fails.
func (reg *Registry) CreateAgent(ctx context.Context, actor Actor, req api.AgentRequest) (api.Agent, error) {
	slug := strings.ToLower(req.Slug)
	return reg.editAgent(ctx, actor, req.AgentEdit, agentCreated, func(v *Viewer) (store.Agent, error) {
		account, err := v.account(req.Account)
		if err != nil {
			return store.Agent{}, err
		}
		if len(slug) < 3 || len(slug) > 32 || !agentSlug.MatchString(slug) {
			return store.Agent{}, api.Errorf(api.InvalidRequest, "slug must be 3 to 32 letters and digits, with single hyphens between them")
		}
		agent := store.Agent{
			ID: store.NewID(), AccountID: account.ID, AccountSlug: account.Slug,
			Slug: slug, Name: slug, Visibility: account.DefaultVisibility, CreatedAt: v.Now,
		}
		if _, taken := store.AgentsByRef.One(v, agent.Ref()); taken {
			return store.Agent{}, api.Errorf(api.Conflict, "%s already exists", agent.Ref()).WithHint("choose another slug, or update that agent")
		}
		return agent, nil
	})
}

// UpdateAgent changes an agent. Giving its card URL again fetches the card anew.
func (reg *Registry) UpdateAgent(ctx context.Context, actor Actor, ref string, edit api.AgentEdit) (api.Agent, error) {
	return reg.editAgent(ctx, actor, edit, agentUpdated, func(v *Viewer) (store.Agent, error) { return v.OwnAgent(ref) })
}

// editAgent checks the edit twice: before it dials anything for the actor, and again as it saves.
func (reg *Registry) editAgent(
	ctx context.Context, actor Actor, edit api.AgentEdit, action store.Action, load func(*Viewer) (store.Agent, error),
) (api.Agent, error) {
	edited := func(v *Viewer) (store.Agent, error) {
		agent, err := load(v)
		if err = cmp.Or(actor.RequireOwner(), err); err != nil {
			return agent, err
		}
		return v.applyEdit(agent, edit)
	}
	draft, err := Read(ctx, reg, actor, edited)
	if err != nil {
		return api.Agent{}, err
	}
	survey, err := reg.surveyEdit(ctx, draft, edit)
	if err != nil {
		return api.Agent{}, err
	}
	return Manage(ctx, reg, actor, func(e *Editor) (api.Agent, error) {
		agent, err := edited(e.Viewer)
		if err != nil {
			return api.Agent{}, err
		}
		mode, wasListed := agent.Mode(), store.Agents.Ref(e, agent.ID).Visibility == api.Network
		gateway := agent.Gateway
		if agent.Gateway, err = e.editGateway(agent, edit, survey); err != nil {
			return api.Agent{}, err
		}
		if err := e.spendOnAgent(agent); err != nil {
			return api.Agent{}, err
		}
		warnings, err := e.lostSecrets(gateway, agent, edit)
		if err != nil {
			return api.Agent{}, err
		}
		store.Agents.Put(e.Tx, agent)
		if agent.Mode() != mode {
			reg.ModeChanged.Run(e, agent)
		}
		if wasListed && agent.Visibility != api.Network {
			reg.Unpublished.Run(e, agent)
		}
		e.note(action, agent.AccountID, agent.ID, "saved the "+string(agent.Mode())+" agent "+agent.Ref())
		shown := e.showAgent(agent)
		shown.Warnings = warnings
		return shown, nil
	})
}

func (v *Viewer) applyEdit(agent store.Agent, edit api.AgentEdit) (store.Agent, error) {
	if err := checkUnchanged(agent.Ref(), edit.IfUpdatedAt, agent.UpdatedAt); err != nil {
		return agent, err
	}
	visibility := cmp.Or(api.OrZero(edit.Visibility), agent.Visibility)
	if visibility == api.Network && agent.Visibility != api.Network {
		if err := v.requireManager(agent.AccountID, "show an agent to the whole network"); err != nil {
			return agent, err
		}
	}
	agent.Visibility, agent.UpdatedAt = visibility, v.Now
	setIfGiven(&agent.Name, edit.DisplayName)
	setIfGiven(&agent.Description, edit.Description)
	setIfGiven(&agent.EndpointURL, edit.EndpointURL)
	if edit.Tags != nil {
		agent.Tags = edit.Tags
	}
	return agent, cmp.Or(
		checkName("display_name", agent.Name),
		CheckText("description", agent.Description, maxDescription),
		CheckText("endpoint_url", agent.EndpointURL, 2048),
		checkVisibility("visibility", agent.Visibility),
		checkTags(agent.Tags),
		checkUpstreamAuth(edit.UpstreamAuth),
	)
}

// checkUnchanged refuses an edit that was written for an earlier version, if it names one.
func checkUnchanged(name string, seen, updatedAt time.Time) error {
	if !seen.IsZero() && !seen.Equal(updatedAt) {
		return api.Errorf(api.Conflict, "%s has changed since you opened it, so nothing was saved", name)
	}
	return nil
}

func checkTags(tags []string) error {
	if len(tags) > maxTags {
		return api.Errorf(api.InvalidRequest, "an agent can have up to %d tags", maxTags)
	}
	for _, tag := range tags {
		if err := checkName("a tag", tag); err != nil {
			return err
		}
	}
	return nil
}

// DeleteAgent retires an agent with its keys and capabilities. A later agent with the
// same slug has a new id, and so inherits nothing.
func (reg *Registry) DeleteAgent(ctx context.Context, actor Actor, ref string) error {
	return Remove(ctx, reg, actor, func(e *Editor) error {
		agent, err := e.OwnAgent(ref)
		if err = cmp.Or(err, e.requireManager(agent.AccountID, "delete an agent")); err != nil {
			return err
		}
		agent.DeletedAt = e.Now
		store.Agents.Put(e.Tx, agent)
		store.CardChecks.Delete(e.Tx, agent.ID)
		e.dropWebhook(agent.ID)
		reg.AgentDeleted.Run(e, agent)
		for _, c := range store.CapabilitiesByAgent.All(e, agent.ID) {
			e.deleteCapability(agent, c)
		}
		for _, c := range store.CredentialsByAgent.All(e, agent.ID) {
			e.revokeCredential(c)
		}
		e.note(agentDeleted, agent.AccountID, agent.ID, "deleted the agent "+agent.Ref())
		return nil
	})
}
