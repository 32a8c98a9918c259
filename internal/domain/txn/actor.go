package txn

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/store"
)

// Actor is an authenticated credential.
//
// An owner credential acts for its user's accounts, or for AccountID alone if that is
// set. An agent credential acts as AgentID and can never widen its own authority.
type Actor struct {
	CredentialID string
	UserID       string
	AccountID    string
	AgentID      string
}

// Nobody is the actor of what the relay does by itself, and of anonymous requests.
// It belongs to no account.
var Nobody Actor

// Authenticate returns the actor that a bearer secret stands for.
func (k *Kernel) Authenticate(ctx context.Context, secret string) (Actor, error) {
	return k.Read(ctx, Nobody, func(v *Viewer) (Actor, error) {
		c := CredentialByHash(v, auth.Hash(secret))
		if _, err := v.userOf(c); err != nil {
			return Nobody, err
		}
		if !IsSession(c) { // no list shows when one was last used
			k.Sightings.Note(c.ID, v.Now)
		}
		return ActorOf(c), nil
	})
}

// ActorOf returns the actor that a credential stands for.
func ActorOf(c store.Credential) Actor {
	return Actor{CredentialID: c.ID, UserID: c.UserID, AccountID: c.AccountID, AgentID: c.AgentID}
}

// userOf returns the user behind a credential, if both are in good standing.
func (v *Viewer) userOf(c store.Credential) (store.User, error) {
	user := store.Users.Ref(v, c.UserID)
	if err := CheckLive(c, v.Now); err != nil || user.SuspendedAt.IsZero() {
		return user, err
	}
	return user, api.Errorf(api.Unauthorized, "the credential's user is suspended").WithHint("ask an admin of this relay")
}

// CheckLive refuses a credential that is unknown, revoked or expired.
func CheckLive(c store.Credential, now time.Time) error {
	problem := "is not known to this relay"
	switch {
	case !c.RevokedAt.IsZero():
		problem = "was revoked"
	case store.Passed(c.ExpiresAt, now):
		problem = "has expired"
	case c.ID != "":
		return nil
	}
	return api.Errorf(api.Unauthorized, "the credential %s", problem).WithStep(api.SignInAgain)
}

// RequireOwner refuses an agent credential.
func (a Actor) RequireOwner() error {
	if a.AgentID != "" {
		return api.Errorf(api.Forbidden, "an agent credential cannot do this").WithHint("ask the agent's owner")
	}
	return nil
}

// RequireUnconfined refuses what would take a credential outside its one account.
func (a Actor) RequireUnconfined() error {
	if a.AccountID != "" {
		return api.Errorf(api.Forbidden, "this credential is confined to one account").WithHint("use a login, or a key with no account")
	}
	return nil
}

// RequireAdmin refuses all but the relay's admins.
func (v *Viewer) RequireAdmin() error {
	if !v.IsAdmin() {
		return api.Errorf(api.Forbidden, "only an admin of the relay can do this, with a credential that is not confined")
	}
	return nil
}

// IsAdmin reports whether the actor is an admin of the relay, with a credential that is not confined.
func (v *Viewer) IsAdmin() bool {
	return v.Actor.AccountID == "" && store.Users.Ref(v, v.Actor.UserID).Admin
}

// Memberships returns the accounts that the actor's credential is good for.
func (v *Viewer) Memberships() []store.Member {
	return slices.DeleteFunc(store.MembersByUser.All(v, v.Actor.UserID), func(m store.Member) bool {
		return v.Actor.AccountID != "" && m.AccountID != v.Actor.AccountID
	})
}

// RoleIn returns "" if the credential is not good for the account.
func (v *Viewer) RoleIn(accountID string) api.Role {
	if v.Actor.AccountID != "" && v.Actor.AccountID != accountID {
		return ""
	}
	return store.Members.Ref(v, store.Pair(accountID, v.Actor.UserID)).Role
}

// RequireManager refuses all but an account's owners and admins.
func (v *Viewer) RequireManager(accountID, toDo string) error {
	if role := v.RoleIn(accountID); role != api.RoleOwner && role != api.RoleAdmin {
		return api.Errorf(api.Forbidden, "only an owner or admin of the account can %s", toDo)
	}
	return nil
}

// Account finds one of the actor's accounts by id or slug. With neither, it is the
// credential's own account or else the personal one.
func (v *Viewer) Account(ref string) (store.Account, error) {
	if ref == "" {
		ref = v.Actor.AccountID
		if ref == "" {
			ref = store.Users.Ref(v, v.Actor.UserID).AccountID
		}
	}
	account := v.AnyAccount(ref)
	if v.RoleIn(account.ID) == "" {
		return store.Account{}, api.Errorf(api.NotFound, "you have no account %.80q", ref).WithStep(api.ListAccounts)
	}
	return account, nil
}

// AnyAccount finds an account by id or slug, whether or not the actor belongs to it.
func (v *Viewer) AnyAccount(ref string) store.Account {
	account, found := store.Accounts.Get(v, ref)
	if !found {
		account, _ = store.AccountsBySlug.One(v, strings.ToLower(ref))
	}
	return account
}

// RequireAdmin is [Viewer.RequireAdmin] for work that is done outside a transaction.
func (k *Kernel) RequireAdmin(ctx context.Context, actor Actor) error {
	_, err := k.Read(ctx, actor, func(v *Viewer) (struct{}, error) { return struct{}{}, v.RequireAdmin() })
	return err
}

// IsSession reports whether a credential is a login token or a browser's cookie.
func IsSession(c store.Credential) bool {
	return c.Kind == store.LoginToken || c.Kind == store.ConsoleSession
}

// IsLogin reports whether a credential is a session, the key that the CLI saves, or a
// browser's or a device's sign-in that acts as an owner.
func IsLogin(c store.Credential) bool {
	switch {
	case c.ID == "" || c.AgentID != "":
		return false
	case c.Kind == store.APIKey:
		return strings.HasPrefix(c.Name, api.LoginKeyPrefix)
	}
	return true
}

// Credential finds a credential or a session by its id.
func Credential(r store.Reader, id string) store.Credential {
	if c, found := store.Credentials.Get(r, id); found {
		return c
	}
	return store.Sessions.Ref(r, id)
}

// CredentialByHash finds a credential or a session by the hash of its secret.
func CredentialByHash(r store.Reader, hash string) store.Credential {
	if c, found := store.CredentialsByHash.One(r, hash); found {
		return c
	}
	session, _ := store.SessionsByHash.One(r, hash)
	return session
}

// EndOf returns when a credential stops working, allowing for its refresh token.
func EndOf(connection store.Connection, c store.Credential) time.Time {
	return cmp.Or(connection.RefreshUntil, c.ExpiresAt)
}
