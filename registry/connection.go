package registry

import (
	"context"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

var connectionCreated = store.NewAction("connection.create")

// Connect mints the credential of a sign-in that the actor approved, and returns its secret.
// It needs the credential's kind, name, expiry and reach, and fills in the connection's ids.
func Connect(e *txn.Editor, c store.Credential, connection *store.Connection) string {
	c.ID, c.UserID, c.CreatedAt = store.NewID(), e.Actor.UserID, e.Now
	connection.CredentialID, connection.AccountID = c.ID, homeOf(e.Viewer, c)
	for _, old := range store.ConnectionsByAccount.All(e, connection.AccountID) {
		if !Connected(e.Viewer, old) {
			store.Connections.Delete(e.Tx, old.CredentialID)
			store.Sightings.Delete(e.Tx, old.CredentialID)
			// A password change looks up the logins that a machine has signed out.
			if ended := store.Credentials.Ref(e, old.CredentialID); !mustRemember(ended) && !ended.SignedOut {
				store.Credentials.Delete(e.Tx, old.CredentialID)
			}
		}
	}
	_ = e.Spend(txn.NewKeys, 1) // the caller has checked it with Afford
	e.LogInAccount(connectionCreated, connection.AccountID, c.ID, "connected "+c.Name+", with the reach of one "+string(ReachOf(c)))
	return Reissue(e, c, *connection)
}

// Reissue saves a connection and its credential with a new secret, which ends the one before.
func Reissue(e *txn.Editor, c store.Credential, connection store.Connection) string {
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
func (reg *Registry) AuthenticateAt(ctx context.Context, secret, path string) (txn.Actor, error) {
	actor, unknown := reg.Authenticate(ctx, secret)
	if api.CodeOf(unknown) != api.Unauthorized {
		return actor, unknown
	}
	return reg.Read(ctx, txn.Nobody, func(v *txn.Viewer) (txn.Actor, error) {
		c, found := store.CredentialsByHash.One(v, hashAt(secret, strings.ToLower(path)))
		if !found {
			return txn.Nobody, unknown
		}
		holder, err := AsHolder(v, c.ID)
		if err == nil {
			reg.Sightings.Note(c.ID, v.Now)
		}
		return holder.Actor, err
	})
}

// AsHolder returns the same transaction as the holder of a credential sees it, if that is live.
func AsHolder(v *txn.Viewer, credentialID string) (*txn.Viewer, error) {
	actor := txn.ActorOf(txn.Credential(v, credentialID))
	actor.CredentialID = credentialID // or one that was deleted would pass as Nobody
	return v.As(actor)
}

// Connected reports whether a connection's credential works, or can be refreshed.
func Connected(v *txn.Viewer, connection store.Connection) bool {
	c := store.Credentials.Ref(v, connection.CredentialID)
	return c.ID != "" && c.RevokedAt.IsZero() && v.Now.Before(txn.EndOf(connection, c))
}

// Disconnect ends a connection, whoever the actor is.
func Disconnect(e *txn.Editor, credentialID string) {
	if c, found := store.Credentials.Get(e, credentialID); found {
		revokeCredential(e, c)
	}
}

// SignOut ends a connection at the wish of the client that holds it.
func SignOut(e *txn.Editor, credentialID string) {
	if c, found := store.Credentials.Get(e, credentialID); found {
		signOut(e, c)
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
func (reg *Registry) UsualAgent(ctx context.Context, actor txn.Actor) (string, error) {
	if actor.AgentID != "" {
		return actor.AgentID, nil
	}
	return reg.Read(ctx, actor, func(v *txn.Viewer) (string, error) {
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
func (reg *Registry) Connections(ctx context.Context, actor txn.Actor, page api.Page) (api.List[api.Connection], error) {
	return reg.Read(ctx, actor, func(v *txn.Viewer) (api.List[api.Connection], error) {
		newestFirst := txn.Order[store.Connection]{Key: func(c store.Connection) string { return c.CredentialID }, Desc: true}
		found := newestFirst.Gather(v, store.ConnectionsByAccount, v.AccountIDs(), page, v.With(managesConnection))
		return txn.Paginate(found, newestFirst, page, v.With(showConnection)), actor.RequireOwner()
	})
}

// managesConnection lets any member end what acts as one of the account's agents.
func managesConnection(v *txn.Viewer, connection store.Connection) bool {
	c := store.Credentials.Ref(v, connection.CredentialID)
	return Connected(v, connection) && (manages(v, c) || v.RoleIn(c.AccountID) != "")
}

// RevokeConnection ends a connection's access token and refresh token at once.
func (reg *Registry) RevokeConnection(ctx context.Context, actor txn.Actor, id string) error {
	return reg.Remove(ctx, actor, func(e *txn.Editor) error {
		if !managesConnection(e.Viewer, store.Connections.Ref(e, id)) {
			return api.Errorf(api.NotFound, "you have no connection %.80q", id).WithStep(api.FindID, "connections")
		}
		Disconnect(e, id)
		return nil
	})
}

func showConnection(v *txn.Viewer, connection store.Connection) api.Connection {
	c := store.Credentials.Ref(v, connection.CredentialID)
	shown := api.Connection{
		ID: c.ID, Kind: string(c.Kind), Name: c.Name, Origin: connection.Origin, Reach: ReachOf(c),
		ApprovedBy: store.Users.Ref(v, c.UserID).Email,
		CreatedAt:  c.CreatedAt, LastUsedAt: api.OrNil(v.LastSeen(c.ID)), ExpiresAt: txn.EndOf(connection, c),
	}
	if connection.AgentID != "" {
		shown.Agent = new(v.Summary(connection.AgentID))
	}
	if connection.Endpoint != "" {
		shown.Resource = new(v.Kernel.PublicURL + connection.Endpoint)
	}
	return shown
}
