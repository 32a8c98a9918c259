package delegation

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/delegation/manifest"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

var (
	manifestSet     = store.NewAction("manifest.set")
	manifestRevoked = store.NewAction("manifest.revoke")
)

// SetManifest signs a file of JSON or YAML as the agent's next manifest. It applies at
// once, to queued commitments too. Only an owner credential can.
func (d *Delegation) SetManifest(ctx context.Context, actor txn.Actor, agentRef string, file []byte) (api.Manifest, error) {
	given, err := manifest.Parse(file)
	err = cmp.Or(actor.RequireOwner(), err)
	if err != nil {
		return api.Manifest{}, err
	}
	return d.nextManifest(ctx, actor, agentRef, func(v *txn.Viewer, agent store.Agent, last store.Manifest) (api.Mandate, error) {
		switch {
		case given.Type != "" && given.Type != api.ManifestType:
			err = api.Errorf(api.InvalidRequest, "type can only be %s", api.ManifestType)
		case !slices.Contains([]string{"", agent.ID, agent.Slug, agent.Ref()}, given.AgentID):
			err = api.Errorf(api.InvalidRequest, "the manifest's agent_id is not %s", agent.Ref()).WithHint("leave it out, and the relay adds it")
		case store.Passed(given.ExpiresAt, v.Now):
			err = api.Errorf(api.InvalidRequest, "expires_at is in the past")
		case (given.Version != 0 && given.Version != last.Document.Version+1) || (given.Prev != nil && *given.Prev != last.Hash):
			err = api.Errorf(api.Conflict, "the next manifest is version %d, with prev %q", last.Document.Version+1, last.Hash).
				WithHint("leave version and prev out, and the relay adds them")
		default:
			return given.Mandate, nil
		}
		return api.Mandate{}, err
	})
}

// RevokeManifest adds a version that allows nothing, until the next.
func (d *Delegation) RevokeManifest(ctx context.Context, actor txn.Actor, agentRef string) (api.Manifest, error) {
	return d.nextManifest(ctx, actor, agentRef, func(v *txn.Viewer, agent store.Agent, last store.Manifest) (api.Mandate, error) {
		if !last.InForce(v.Now) {
			return api.Mandate{}, api.Errorf(api.Conflict, "%s has no live manifest", agent.Ref())
		}
		return api.Mandate{Revoked: true}, nil
	})
}

func (d *Delegation) nextManifest(
	ctx context.Context, actor txn.Actor, agentRef string, write func(*txn.Viewer, store.Agent, store.Manifest) (api.Mandate, error),
) (api.Manifest, error) {
	return d.reg.Manage(ctx, actor, func(e *txn.Editor) (next api.Manifest, err error) {
		agent, err := e.OwnAgent(agentRef)
		if err != nil {
			return next, err
		}
		last, found := store.LatestManifests.One(e, agent.ID)
		next = api.Manifest{
			Type: api.ManifestType, PrincipalID: agent.AccountSlug, AgentID: agent.ID,
			Version: last.Document.Version + 1, Prev: api.OrNil(last.Hash), SignedAt: e.Now,
		}
		next.Mandate, err = write(e.Viewer, agent, last)
		if err != nil {
			return next, err
		}
		if !next.Revoked {
			if err := e.Spend(txn.NewManifests, 1); err != nil {
				return next, err
			}
		}
		var hash string
		next.Sig, hash, err = d.seal(e.Viewer, next.Type, next)
		if err != nil {
			return next, err
		}
		last.Latest = false
		if found {
			store.Manifests.Put(e.Tx, last)
		}
		store.Manifests.Put(e.Tx, store.Manifest{Agent: agent.ID, Hash: hash, Latest: true, Document: next})
		action := manifestSet
		if next.Revoked {
			action = manifestRevoked
		}
		e.Log(store.AuditEntry{
			Action: action, Account: agent.AccountID, ResourceID: agent.ID, Metadata: map[string]string{"hash": hash},
			Summary: fmt.Sprintf("signed version %d of the manifest of %s", next.Version, agent.Ref()),
		})
		e.Kernel.MandateChanged.Run(e, agent)
		return next, nil
	})
}

// Manifest returns a version of an agent's manifest, or with 0, the latest. An agent's
// friends may read the latest, and its own account any.
func (d *Delegation) Manifest(ctx context.Context, actor txn.Actor, agentRef string, version int) (api.Manifest, error) {
	return d.reg.Read(ctx, actor, func(v *txn.Viewer) (api.Manifest, error) {
		agent, err := v.Agent(agentRef)
		if err != nil {
			return api.Manifest{}, err
		}
		m, found := store.LatestManifests.One(v, agent.ID)
		if version != 0 {
			m, found = store.Manifests.Get(v, store.ManifestKey(agent.ID, version))
		}
		if found && (v.ActsAs(agent) || (m.Latest && slices.ContainsFunc(v.OwnAgents(), func(own store.Agent) bool {
			_, friends := grants.FriendshipOf(v, own, agent)
			return friends
		}))) {
			return m.Document, nil
		}
		return api.Manifest{}, api.Errorf(api.NotFound, "%s has no such manifest that you can see", agent.Ref()).WithStep(api.SetManifest)
	})
}
