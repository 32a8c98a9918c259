package registry

import (
	"cmp"
	"context"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

var (
	keyCreated = store.NewAction("api_key.create")
	keyRevoked = store.NewAction("api_key.revoke")
)

// prefixLength is how much of a secret is kept, for its owner to know it by.
const prefixLength = 9

// mint completes a new credential, and returns its secret.
func mint(e *txn.Editor, c *store.Credential, prefix string) string {
	secret := auth.NewSecret(prefix)
	c.ID, c.Hash, c.Prefix, c.CreatedAt = store.NewID(), auth.Hash(secret), secret[:prefixLength], e.Now
	return secret
}

// CreateKey mints an owner key.
func (reg *Registry) CreateKey(ctx context.Context, actor txn.Actor, req api.KeyRequest) (api.NewKey, error) {
	return reg.Manage(ctx, actor, func(e *txn.Editor) (api.NewKey, error) {
		var key store.Credential
		if ref := cmp.Or(req.Account, actor.AccountID); ref != "" { // a confined key mints only confined keys
			account, err := e.Account(ref)
			if err != nil {
				return api.NewKey{}, err
			}
			key.AccountID = account.ID
		}
		return createKey(e, key, req)
	})
}

// CreateAgentKey mints a key that acts as one agent.
func (reg *Registry) CreateAgentKey(ctx context.Context, actor txn.Actor, agentRef string, req api.KeyRequest) (api.NewKey, error) {
	return reg.Manage(ctx, actor, func(e *txn.Editor) (api.NewKey, error) {
		agent, err := e.OwnAgent(agentRef)
		if err != nil {
			return api.NewKey{}, err
		}
		if err := CheckAccountOf(agent, req.Account); err != nil {
			return api.NewKey{}, err
		}
		req.Name = cmp.Or(req.Name, agent.Ref())
		return createKey(e, store.Credential{AccountID: agent.AccountID, AgentID: agent.ID}, req)
	})
}

func createKey(e *txn.Editor, key store.Credential, req api.KeyRequest) (api.NewKey, error) {
	if err := txn.CheckName("name", req.Name); err != nil {
		return api.NewKey{}, err
	}
	if req.AgentScope != "" && req.AgentScope != "all" {
		return api.NewKey{}, api.Errorf(api.InvalidRequest, `agent_scope can only be "all"`).
			WithHint("for a key that acts as one agent, POST /v1/agents/{id}/keys without it")
	}
	if days := req.ExpiresInDays; days != nil {
		if *days < 1 || *days > 3650 {
			return api.NewKey{}, api.Errorf(api.InvalidRequest, "expires_in_days must be from 1 to 3650")
		}
		key.ExpiresAt = e.Now.AddDate(0, 0, *days)
	}
	key.Kind, key.Name, key.UserID = store.APIKey, req.Name, e.Actor.UserID
	if err := e.SpendOnKey(); err != nil {
		return api.NewKey{}, err
	}
	secret := mint(e, &key, auth.KeyPrefix)
	store.Credentials.Put(e.Tx, key)
	e.LogInAccount(keyCreated, homeOf(e.Viewer, key), key.ID, "created the key "+key.Prefix)
	return api.NewKey{Key: showKey(e.Viewer, key), Plaintext: secret}, nil
}

// homeOf returns the account whose audit trail a credential belongs in.
func homeOf(v *txn.Viewer, c store.Credential) string {
	return cmp.Or(c.AccountID, store.Users.Ref(v, c.UserID).AccountID)
}

// Keys lists the keys that the actor's user minted or, with an agentRef, that agent's keys.
func (reg *Registry) Keys(ctx context.Context, actor txn.Actor, agentRef string, page api.Page) (api.List[api.Key], error) {
	return reg.keys(ctx, actor, agentRef, page, func(store.Credential) bool { return true })
}

// UnrevokedKeys is [Registry.Keys] without those that were revoked.
func (reg *Registry) UnrevokedKeys(ctx context.Context, actor txn.Actor, agentRef string, page api.Page) (api.List[api.Key], error) {
	return reg.keys(ctx, actor, agentRef, page, func(c store.Credential) bool { return c.RevokedAt.IsZero() })
}

func (reg *Registry) keys(ctx context.Context, actor txn.Actor, agentRef string, page api.Page, keep func(store.Credential) bool) (api.List[api.Key], error) {
	return reg.Read(ctx, actor, func(v *txn.Viewer) (list api.List[api.Key], err error) {
		if err := actor.RequireOwner(); err != nil {
			return list, err
		}
		index, holderID := store.CredentialsByUser, actor.UserID
		if agentRef != "" {
			agent, err := v.OwnAgent(agentRef)
			if err != nil {
				return list, err
			}
			index, holderID = store.CredentialsByAgent, agent.ID
		}
		newestFirst := txn.Order[store.Credential]{Key: func(c store.Credential) string { return c.ID }, Desc: true}
		keys := newestFirst.Gather(v, index, []string{holderID}, page, func(c store.Credential) bool {
			return c.Kind == store.APIKey && manages(v, c) && keep(c)
		})
		return txn.Paginate(keys, newestFirst, page, v.With(showKey)), nil
	})
}

// manages reports whether an owner credential may see and revoke another credential.
func manages(v *txn.Viewer, c store.Credential) bool {
	if c.AgentID != "" {
		return v.RoleIn(c.AccountID) != ""
	}
	return c.UserID == v.Actor.UserID && (v.Actor.AccountID == "" || v.Actor.AccountID == c.AccountID)
}

// RevokeKey ends a key at once.
func (reg *Registry) RevokeKey(ctx context.Context, actor txn.Actor, id string) error {
	return reg.Remove(ctx, actor, func(e *txn.Editor) error {
		key, found := store.Credentials.Get(e, id)
		if !found || !manages(e.Viewer, key) {
			return api.Errorf(api.NotFound, "you have no key %.80q", id).WithStep(api.FindID, "api-keys")
		}
		revokeCredential(e, key)
		return nil
	})
}

func revokeCredential(e *txn.Editor, c store.Credential) {
	if !c.RevokedAt.IsZero() {
		return
	}
	c.RevokedAt = e.Now
	if txn.IsSession(c) {
		store.Sessions.Delete(e.Tx, c.ID)
	}
	if txn.IsSession(c) && !mustRemember(c) {
		store.Credentials.Delete(e.Tx, c.ID)
	} else {
		store.Credentials.Put(e.Tx, c)
	}
	e.LogInAccount(keyRevoked, homeOf(e.Viewer, c), c.ID, "revoked the credential "+c.Prefix)
}

func showKey(v *txn.Viewer, c store.Credential) api.Key {
	return api.Key{
		ID: c.ID, Name: c.Name, Prefix: c.Prefix, AccountID: api.OrNil(c.AccountID), AgentID: api.OrNil(c.AgentID),
		LastUsedAt: api.OrNil(v.LastSeen(c.ID)), ExpiresAt: api.OrNil(c.ExpiresAt), RevokedAt: api.OrNil(c.RevokedAt), CreatedAt: c.CreatedAt,
	}
}

// NewAgentKey mints a key for one of the actor's agents, and returns its secret.
func NewAgentKey(e *txn.Editor, agent store.Agent, name string) (string, error) {
	key, err := createKey(e, store.Credential{AccountID: agent.AccountID, AgentID: agent.ID}, api.KeyRequest{Name: name})
	return key.Plaintext, err
}

// CheckAccountOf refuses a request that confines an agent's credential to an account, by id or slug, that is not the agent's.
func CheckAccountOf(agent store.Agent, account string) error {
	if account != "" && account != agent.AccountID && account != agent.AccountSlug {
		return api.Errorf(api.InvalidRequest, "%s is not in the account %.80q", agent.Ref(), account).WithHint("leave the account out, or choose an agent in it")
	}
	return nil
}
