package registry

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/auth"
	"github.com/parley-relay/parley/store"
)

var connectionCreated = store.NewAction("connection.create")

// Connect mints the credential of a sign-in that the actor approved, and returns its secret.
// It needs the credential's kind, name, expiry and reach, and fills in the connection's ids.
func (e *Editor) Connect(c store.Credential, connection *store.Connection) string {
	c.ID, c.UserID, c.CreatedAt = store.NewID(), e.Actor.UserID, e.Now
	connection.CredentialID, connection.AccountID = c.ID, e.homeOf(c)
	for _, old := range store.ConnectionsByAccount.All(e, connection.AccountID) {
		if !e.Connected(old) {
			store.Connections.Delete(e.Tx, old.CredentialID)
			store.Sightings.Delete(e.Tx, old.CredentialID)
			// A password change looks up the logins that a machine has signed out.
			if ended := store.Credentials.Ref(e, old.CredentialID); !mustRemember(ended) && !ended.SignedOut {
				store.Credentials.Delete(e.Tx, old.CredentialID)
			}
		}
	}
	_ = e.Spend(NewKeys, 1) // the caller has checked it with Afford
	e.note(connectionCreated, connection.AccountID, c.ID, "connected "+c.Name+", with the reach of one "+string(ReachOf(c)))
	return e.Reissue(c, *connection)
}

// Reissue saves a connection and its credential with a new secret, which ends the one before.
func (e *Editor) Reissue(c store.Credential, connection store.Connection) string {
	secret := auth.NewSecret(auth.KeyPrefix)
	c.Hash, c.Prefix, connection.AccessHash = hashAt(secret, connection.Endpoint), secret[:prefixLength], auth.Hash(secret)
	store.Connections.Put(e.Tx, connection)
	store.Credentials.Put(e.Tx, c)
	return secret
}

// hashAt is how a secret that works at one endpoint only is stored. No plain hash equals
// it, so a door that knows nothing of endpoints cannot accept that secret by mistake.
func hashAt(secret, endpoint string) string { return auth.Hash(secret) + endpoint }

// AuthenticateAt is [Registry.Authenticate] that also knows the secrets that were issued for one path.
func (reg *Registry) AuthenticateAt(ctx context.Context, secret, path string) (Actor, error) {
	actor, unknown := reg.Authenticate(ctx, secret)
	if api.CodeOf(unknown) != api.Unauthorized {
		return actor, unknown
	}
	return Read(ctx, reg, Nobody, func(v *Viewer) (Actor, error) {
		c, found := store.CredentialsByHash.One(v, hashAt(secret, strings.ToLower(path)))
		if !found {
			return Nobody, unknown
		}
		holder, err := v.AsHolder(c.ID)
		if err == nil {
			reg.sightings.note(c.ID, v.Now)
		}
		return holder.Actor, err
	})
}

// AsHolder returns the same transaction as the holder of a credential sees it, if that is live.
func (v *Viewer) AsHolder(credentialID string) (*Viewer, error) {
	actor := actorOf(credential(v, credentialID))
	actor.CredentialID = credentialID // or one that was deleted would pass as Nobody
	return v.As(actor)
}

// Connected reports whether a connection's credential works, or can be refreshed.
func (v *Viewer) Connected(connection store.Connection) bool {
	c := store.Credentials.Ref(v, connection.CredentialID)
	return c.ID != "" && c.RevokedAt.IsZero() && v.Now.Before(endOf(connection, c))
}

func endOf(connection store.Connection, c store.Credential) time.Time {
	return cmp.Or(connection.RefreshUntil, c.ExpiresAt)
}

// Disconnect ends a connection, whoever the actor is.
func (e *Editor) Disconnect(credentialID string) {
	if c, found := store.Credentials.Get(e, credentialID); found {
		e.revokeCredential(c)
	}
}

// SignOut ends a connection at the wish of the client that holds it.
func (e *Editor) SignOut(credentialID string) {
	if c, found := store.Credentials.Get(e, credentialID); found {
		e.signOut(c)
	}
}

// ReachOf says how much a credential may do.
func ReachOf(c store.Credential) api.Reach {
	switch {
	case c.AgentID != "":
		return api.AgentReach
	case c.AccountID != "":
		return api.AccountReach
	}
	return api.UserReach
}

// UsualAgent returns the id of the agent that the actor acts as when a request names none:
// its own, the one chosen at sign-in, or its owner's only agent. Otherwise it returns "".
func (reg *Registry) UsualAgent(ctx context.Context, actor Actor) (string, error) {
	if actor.AgentID != "" {
		return actor.AgentID, nil
	}
	return Read(ctx, reg, actor, func(v *Viewer) (string, error) {
		if chosen := store.Agents.Ref(v, store.Connections.Ref(v, actor.CredentialID).AgentID); chosen.Live() {
			return chosen.ID, nil
		}
		if live := v.LiveAgents(); len(live) == 1 {
			return live[0].ID, nil
		}
		return "", nil
	})
}

// Connections lists what is signed in as the actor's user or as one of its agents, newest first.
func (reg *Registry) Connections(ctx context.Context, actor Actor, page api.Page) (api.List[api.Connection], error) {
	return Read(ctx, reg, actor, func(v *Viewer) (api.List[api.Connection], error) {
		newestFirst := Order[store.Connection]{Key: func(c store.Connection) string { return c.CredentialID }, Desc: true}
		found := newestFirst.Gather(v, store.ConnectionsByAccount, v.accountIDs(), page, v.managesConnection)
		return Paginate(found, newestFirst, page, v.showConnection), actor.RequireOwner()
	})
}

// managesConnection lets any member end what acts as one of the account's agents.
func (v *Viewer) managesConnection(connection store.Connection) bool {
	c := store.Credentials.Ref(v, connection.CredentialID)
	return v.Connected(connection) && (v.manages(c) || v.roleIn(c.AccountID) != "")
}

// RevokeConnection ends a connection's access token and refresh token at once.
func (reg *Registry) RevokeConnection(ctx context.Context, actor Actor, id string) error {
	return Remove(ctx, reg, actor, func(e *Editor) error {
		if !e.managesConnection(store.Connections.Ref(e, id)) {
			return api.Errorf(api.NotFound, "you have no connection %.80q", id).WithStep(api.FindID, "connections")
		}
		e.Disconnect(id)
		return nil
	})
}

func (v *Viewer) showConnection(connection store.Connection) api.Connection {
	c := store.Credentials.Ref(v, connection.CredentialID)
	shown := api.Connection{
		ID: c.ID, Kind: string(c.Kind), Name: c.Name, Origin: connection.Origin, Reach: ReachOf(c),
		ApprovedBy: store.Users.Ref(v, c.UserID).Email,
		CreatedAt:  c.CreatedAt, LastUsedAt: api.OrNil(v.lastSeen(c.ID)), ExpiresAt: endOf(connection, c),
	}
	if connection.AgentID != "" {
		shown.Agent = new(v.Summary(connection.AgentID))
	}
	if connection.Endpoint != "" {
		shown.Resource = new(v.registry.PublicURL + connection.Endpoint)
	}
	return shown
}
