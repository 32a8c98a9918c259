package registry

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/outbox"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

var (
	agentCreated = store.NewAction("agent.create")
	agentUpdated = store.NewAction("agent.update")
	agentDeleted = store.NewAction("agent.delete")

	agentSlug = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
)

// MaxTags is how many tags an agent can have.
const MaxTags = 10

// CreateAgent registers an agent. With a card URL it fetches the card first, and
// registers nothing if that fails.
func (reg *Registry) CreateAgent(ctx context.Context, actor txn.Actor, req api.AgentRequest) (api.Agent, error) {
	slug := strings.ToLower(req.Slug)
	return reg.editAgent(ctx, actor, req.AgentEdit, agentCreated, func(v *txn.Viewer) (store.Agent, error) {
		account, err := v.Account(req.Account)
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
func (reg *Registry) UpdateAgent(ctx context.Context, actor txn.Actor, ref string, edit api.AgentEdit) (api.Agent, error) {
	return reg.editAgent(ctx, actor, edit, agentUpdated, func(v *txn.Viewer) (store.Agent, error) { return v.OwnAgent(ref) })
}

// editAgent checks the edit twice: before it dials anything for the actor, and again as it saves.
func (reg *Registry) editAgent(
	ctx context.Context, actor txn.Actor, edit api.AgentEdit, action store.Action, load func(*txn.Viewer) (store.Agent, error),
) (api.Agent, error) {
	edited := func(v *txn.Viewer) (store.Agent, error) {
		agent, err := load(v)
		err = cmp.Or(actor.RequireOwner(), err)
		if err != nil {
			return agent, err
		}
		return applyEdit(v, agent, edit)
	}
	draft, err := reg.Read(ctx, actor, edited)
	if err != nil {
		return api.Agent{}, err
	}
	survey, err := reg.surveyEdit(ctx, draft, edit)
	if err != nil {
		return api.Agent{}, err
	}
	return reg.Manage(ctx, actor, func(e *txn.Editor) (api.Agent, error) {
		agent, err := edited(e.Viewer)
		if err != nil {
			return api.Agent{}, err
		}
		mode, wasListed := agent.Mode(), store.Agents.Ref(e, agent.ID).Visibility == api.Network
		gateway := agent.Gateway
		agent.Gateway, err = editGateway(e, agent, edit, survey)
		if err != nil {
			return api.Agent{}, err
		}
		if err := e.SpendOnAgent(agent); err != nil {
			return api.Agent{}, err
		}
		warnings, err := lostSecrets(e, gateway, agent, edit)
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
		e.LogInAccount(action, agent.AccountID, agent.ID, "saved the "+string(agent.Mode())+" agent "+agent.Ref())
		shown := showAgent(e.Viewer, agent)
		shown.Warnings = warnings
		return shown, nil
	})
}

func applyEdit(v *txn.Viewer, agent store.Agent, edit api.AgentEdit) (store.Agent, error) {
	if err := checkUnchanged(agent.Ref(), edit.IfUpdatedAt, agent.UpdatedAt); err != nil {
		return agent, err
	}
	visibility := cmp.Or(api.OrZero(edit.Visibility), agent.Visibility)
	if visibility == api.Network && agent.Visibility != api.Network {
		if err := v.RequireManager(agent.AccountID, "show an agent to the whole network"); err != nil {
			return agent, err
		}
	}
	agent.Visibility, agent.UpdatedAt = visibility, v.Now
	txn.SetIfGiven(&agent.Name, edit.DisplayName)
	txn.SetIfGiven(&agent.Description, edit.Description)
	txn.SetIfGiven(&agent.EndpointURL, edit.EndpointURL)
	if edit.Tags != nil {
		agent.Tags = edit.Tags
	}
	return agent, cmp.Or(
		txn.CheckName("display_name", agent.Name),
		txn.CheckText("description", agent.Description, txn.MaxDescription),
		txn.CheckText("endpoint_url", agent.EndpointURL, 2048),
		txn.CheckVisibility("visibility", agent.Visibility),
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
	if len(tags) > MaxTags {
		return api.Errorf(api.InvalidRequest, "an agent can have up to %d tags", MaxTags)
	}
	for _, tag := range tags {
		if err := txn.CheckName("a tag", tag); err != nil {
			return err
		}
	}
	return nil
}

// DeleteAgent retires an agent with its keys and capabilities. A later agent with the
// same slug has a new id, and so inherits nothing.
func (reg *Registry) DeleteAgent(ctx context.Context, actor txn.Actor, ref string) error {
	return reg.Remove(ctx, actor, func(e *txn.Editor) error {
		agent, err := e.OwnAgent(ref)
		err = cmp.Or(err, e.RequireManager(agent.AccountID, "delete an agent"))
		if err != nil {
			return err
		}
		agent.DeletedAt = e.Now
		store.Agents.Put(e.Tx, agent)
		store.CardChecks.Delete(e.Tx, agent.ID)
		outbox.DropWebhook(e, agent.ID)
		reg.AgentDeleted.Run(e, agent)
		for _, c := range store.CapabilitiesByAgent.All(e, agent.ID) {
			deleteCapability(e, agent, c)
		}
		for _, c := range store.CredentialsByAgent.All(e, agent.ID) {
			revokeCredential(e, c)
		}
		e.LogInAccount(agentDeleted, agent.AccountID, agent.ID, "deleted the agent "+agent.Ref())
		return nil
	})
}
