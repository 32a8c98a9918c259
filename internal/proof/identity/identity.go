// Package identity owns agents' own keys: registering and finding them, their subagents,
// and judging the envelopes and HOLA lines that they sign. No private key comes here.
package identity

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"math/big"
	"net/url"
	"slices"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/internal/proof/envelope"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

var (
	identityCreated = store.NewAction("identity.create")
	identityUpdated = store.NewAction("identity.update")
	identityRetired = store.NewAction("identity.retire")
)

// Identities is the directory of agents' keys.
type Identities struct{ reg *registry.Registry }

// New returns the directory. An identity retires when its agent is deleted.
func New(reg *registry.Registry) *Identities {
	reg.AgentDeleted.Add(retire)
	return &Identities{reg}
}

// Possession returns what a key signs to be registered for an agent.
func Possession(agentID, did string) []byte {
	return []byte(api.IdentityDomain + "\n" + agentID + " " + did)
}

// Of returns an agent's current identity.
func Of(r store.Reader, agentID string) (store.Identity, bool) {
	return store.IdentitiesByAgent.One(r, agentID)
}

// Find returns the identity with a token id, retired or not, or the current one with a did:key.
func Find(r store.Reader, ref string) (store.Identity, bool) {
	if envelope.IsTokenID(ref) {
		return store.Identities.Get(r, strings.ToLower(ref))
	}
	return store.IdentitiesByDID.One(r, ref)
}

// publicKey returns nil for the zero identity.
func publicKey(id store.Identity) ed25519.PublicKey {
	key, _ := signed.ParseDID(id.DID)
	return key
}

// Active reports whether an identity's signatures count. They stop when the user who
// registered it is suspended or leaves the account, or the key that they used is revoked.
func Active(r store.Reader, id store.Identity) bool {
	agent := store.Agents.Ref(r, id.AgentID)
	maker := cmp.Or(id.Maker, store.Maker{UserID: id.RegisteredBy, AccountID: agent.AccountID, At: id.CreatedAt})
	return id.Current() && agent.Live() && txn.Entitled(r, maker, id.CreatedAt) // as of then, since a key's expiry does not end it
}

func show(r store.Reader, id store.Identity) api.Identity {
	return api.Identity{
		TokenID: id.TokenID, DID: id.DID, AgentID: id.AgentID, Agent: store.Agents.Ref(r, id.AgentID).Ref(), Active: Active(r, id),
		Slot: api.OrNil(id.Slot), AcceptUnbound: id.AcceptUnbound, ContactURI: api.OrNil(id.ContactURI), CreatedAt: id.CreatedAt,
	}
}

func note(e *txn.Editor, action store.Action, agent store.Agent, resourceID, what string) {
	e.Log(store.AuditEntry{Action: action, Account: agent.AccountID, ResourceID: resourceID, TargetID: agent.ID, Summary: agent.Ref() + " " + what})
}

// Register gives an agent the key that it proves it holds, and a new token id. An agent's own
// credential can register only its first, so a stolen one cannot take the identity over.
func (ids *Identities) Register(ctx context.Context, actor txn.Actor, agentRef string, req api.IdentityRequest) (api.Identity, error) {
	key, err := signed.ParseDID(req.DID)
	if err != nil {
		return api.Identity{}, api.Errorf(api.InvalidRequest, "%v", err)
	}
	did := signed.DID(key)
	return ids.reg.Write(ctx, actor, store.Authority, func(e *txn.Editor) (none api.Identity, _ error) {
		agent, err := e.OwnAgent(agentRef)
		if err != nil {
			return none, err
		}
		if signed.Verify(key, Possession(agent.ID, did), req.Proof) != nil {
			return none, api.Errorf(api.InvalidRequest, "the proof is not that key's signature of %q", Possession(agent.ID, did))
		}
		current, has := Of(e, agent.ID)
		_, had := store.PastIdentities.One(e, agent.ID)
		holder, held := Find(e, did)
		switch {
		case current.DID == did && !req.Replace:
			if actor.AgentID == "" && !Active(e, current) { // an owner vouches for it anew
				current.RegisteredBy, current.Maker = actor.UserID, e.Maker(agent.AccountID)
				store.Identities.Put(e.Tx, current)
				note(e, identityUpdated, agent, agent.ID, "is "+current.TokenID+" again")
			}
			return show(e, current), nil
		case has && !req.Replace:
			return none, api.Errorf(api.Conflict, "%s already has the identity %s", agent.Ref(), current.TokenID).
				WithStep(api.ReplaceIdentity)
		case (has || had) && actor.AgentID != "":
			return none, actor.RequireOwner()
		case held && holder.AgentID != agent.ID:
			return none, api.Errorf(api.Conflict, "that key is another agent's identity").WithHint("give each agent a key of its own")
		}
		if err := e.Spend(txn.NewIdentities, 1); err != nil {
			return none, err
		}
		retire(e, agent)
		id := store.Identity{
			TokenID: unusedTokenID(e), AgentID: agent.ID, DID: did, RegisteredBy: actor.UserID, Maker: e.Maker(agent.AccountID), CreatedAt: e.Now,
			Slot: current.Slot, AcceptUnbound: current.AcceptUnbound, ContactURI: current.ContactURI,
		}
		store.Identities.Put(e.Tx, id)
		note(e, identityCreated, agent, agent.ID, "became "+id.TokenID+", with the key "+did)
		return show(e, id), nil
	})
}

func unusedTokenID(r store.Reader) string {
	for {
		letters := make([]byte, 12)
		for i := range letters {
			n, _ := rand.Int(rand.Reader, big.NewInt(26)) // which cannot fail with this reader
			letters[i] = 'a' + byte(n.Int64())
		}
		if _, taken := store.Identities.Get(r, string(letters)); !taken {
			return string(letters)
		}
	}
}

func retire(e *txn.Editor, agent store.Agent) {
	if id, has := Of(e, agent.ID); has {
		id.RetiredAt = e.Now
		store.Identities.Put(e.Tx, id)
		note(e, identityRetired, agent, agent.ID, "gave up the identity "+id.TokenID)
	}
}

func noIdentity(agent store.Agent) error {
	return api.Errorf(api.NotFound, "%s has no identity", agent.Ref()).WithStep(api.CreateIdentity, agent.Ref())
}

// own returns an agent that the actor acts as, and its identity.
func own(v *txn.Viewer, agentRef string) (store.Agent, store.Identity, error) {
	agent, err := v.OwnAgent(agentRef)
	id, has := Of(v, agent.ID)
	if err == nil && !has {
		err = noIdentity(agent)
	}
	return agent, id, err
}

// Update changes how an identity receives, and how it can be reached.
func (ids *Identities) Update(ctx context.Context, actor txn.Actor, agentRef string, edit api.IdentityEdit) (api.Identity, error) {
	if err := checkEdit(edit); err != nil {
		return api.Identity{}, err
	}
	return ids.reg.Manage(ctx, actor, func(e *txn.Editor) (api.Identity, error) {
		agent, id, err := own(e.Viewer, agentRef)
		if err != nil {
			return api.Identity{}, err
		}
		id.Slot = strings.ToLower(*cmp.Or(edit.Slot, &id.Slot))
		id.AcceptUnbound, id.ContactURI = *cmp.Or(edit.AcceptUnbound, &id.AcceptUnbound), *cmp.Or(edit.ContactURI, &id.ContactURI)
		if _, taken := store.Identities.Get(e, id.Slot); taken { // or lines meant for that agent would pass here
			return api.Identity{}, api.Errorf(api.Conflict, "a slot cannot be a token id").WithHint("choose another name")
		}
		store.Identities.Put(e.Tx, id)
		note(e, identityUpdated, agent, agent.ID, "changed the settings of "+id.TokenID)
		return show(e, id), nil
	})
}

func checkEdit(edit api.IdentityEdit) error {
	if slot := api.OrZero(edit.Slot); slot != "" && !envelope.IsTokenID(slot) {
		return api.Errorf(api.InvalidRequest, "a slot is exactly 12 letters, such as ORCHESTRATOR")
	}
	contact := api.OrZero(edit.ContactURI)
	if u, err := url.Parse(contact); contact != "" && (err != nil || u.Scheme == "") {
		return api.Errorf(api.InvalidRequest, "contact_uri must be a URI, such as mailto:ada@example.com")
	}
	return txn.CheckText("contact_uri", contact, 500)
}

// Retire ends an agent's identity, and with it its subagents'.
func (ids *Identities) Retire(ctx context.Context, actor txn.Actor, agentRef string) error {
	return ids.reg.Remove(ctx, actor, func(e *txn.Editor) error {
		agent, _, err := own(e.Viewer, agentRef)
		if err == nil {
			retire(e, agent)
		}
		return err
	})
}

// OfAgent returns the identity of an agent that the actor can see.
func (ids *Identities) OfAgent(ctx context.Context, actor txn.Actor, agentRef string) (api.Identity, error) {
	return ids.reg.Read(ctx, actor, func(v *txn.Viewer) (api.Identity, error) {
		agent, err := v.Agent(agentRef)
		id, has := Of(v, agent.ID)
		if err == nil && !has {
			err = noIdentity(agent)
		}
		return show(v, id), err
	})
}

// Lookup finds, by token id or did:key, the identity of an agent that the actor can see.
func (ids *Identities) Lookup(ctx context.Context, actor txn.Actor, ref string) (api.Identity, error) {
	return ids.reg.Read(ctx, actor, func(v *txn.Viewer) (api.Identity, error) {
		id, err := visible(v, ref)
		return show(v, id), err
	})
}

func visible(v *txn.Viewer, ref string) (store.Identity, error) {
	if id, found := Find(v, ref); found && v.Sees(store.Agents.Ref(v, id.AgentID)) {
		return id, nil
	}
	return store.Identity{}, api.Errorf(api.NotFound, "there is no identity %.80q that you can see", ref)
}

// Public lists the active identities of the agents that the whole network can find.
func (ids *Identities) Public(ctx context.Context, page api.Page) (api.List[Profile], error) {
	return ids.reg.Read(ctx, txn.Nobody, func(v *txn.Viewer) (api.List[Profile], error) {
		listed := slices.DeleteFunc(store.Identities.Scan(v, store.Range{}), func(id store.Identity) bool {
			return !Active(v, id) || !v.Sees(store.Agents.Ref(v, id.AgentID))
		})
		byToken := txn.Order[store.Identity]{Key: func(id store.Identity) string { return id.TokenID }}
		return txn.Paginate(listed, byToken, page, func(id store.Identity) Profile { return profile(v, id) }), nil
	})
}
