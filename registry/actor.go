package registry

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/auth"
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
func (reg *Registry) Authenticate(ctx context.Context, secret string) (Actor, error) {
	return Read(ctx, reg, Nobody, func(v *Viewer) (Actor, error) {
		c := credentialByHash(v, auth.Hash(secret))
		if _, err := v.userOf(c); err != nil {
			return Nobody, err
		}
		if !isSession(c) { // no list shows when one was last used
			reg.sightings.note(c.ID, v.Now)
		}
		return actorOf(c), nil
	})
}

func actorOf(c store.Credential) Actor {
	return Actor{CredentialID: c.ID, UserID: c.UserID, AccountID: c.AccountID, AgentID: c.AgentID}
}

// userOf returns the user behind a credential, if both are in good standing.
func (v *Viewer) userOf(c store.Credential) (store.User, error) {
	user := store.Users.Ref(v, c.UserID)
	if err := checkLive(c, v.Now); err != nil || user.SuspendedAt.IsZero() {
		return user, err
	}
	return user, api.Errorf(api.Unauthorized, "the credential's user is suspended").WithHint("ask an admin of this relay")
}

func checkLive(c store.Credential, now time.Time) error {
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

// requireUnconfined refuses what would take a credential outside its one account.
func (a Actor) requireUnconfined() error {
	if a.AccountID != "" {
		return api.Errorf(api.Forbidden, "this credential is confined to one account").WithHint("use a login, or a key with no account")
	}
	return nil
}

// RequireAdmin refuses all but the relay's admins.
func (v *Viewer) RequireAdmin() error {
	if !v.isAdmin() {
		return api.Errorf(api.Forbidden, "only an admin of the relay can do this, with a credential that is not confined")
	}
	return nil
}

func (v *Viewer) isAdmin() bool {
	return v.Actor.AccountID == "" && store.Users.Ref(v, v.Actor.UserID).Admin
}

// Memberships returns the accounts that the actor's credential is good for.
func (v *Viewer) Memberships() []store.Member {
	return slices.DeleteFunc(store.MembersByUser.All(v, v.Actor.UserID), func(m store.Member) bool {
		return v.Actor.AccountID != "" && m.AccountID != v.Actor.AccountID
	})
}

// roleIn returns "" if the credential is not good for the account.
func (v *Viewer) roleIn(accountID string) api.Role {
	if v.Actor.AccountID != "" && v.Actor.AccountID != accountID {
		return ""
	}
	return store.Members.Ref(v, store.Pair(accountID, v.Actor.UserID)).Role
}

func (v *Viewer) requireManager(accountID, toDo string) error {
	if role := v.roleIn(accountID); role != api.RoleOwner && role != api.RoleAdmin {
		return api.Errorf(api.Forbidden, "only an owner or admin of the account can %s", toDo)
	}
	return nil
}

// account finds one of the actor's accounts by id or slug. With neither, it is the
// credential's own account or else the personal one.
func (v *Viewer) account(ref string) (store.Account, error) {
	if ref == "" {
		if ref = v.Actor.AccountID; ref == "" {
			ref = store.Users.Ref(v, v.Actor.UserID).AccountID
		}
	}
	account := v.anyAccount(ref)
	if v.roleIn(account.ID) == "" {
		return store.Account{}, api.Errorf(api.NotFound, "you have no account %.80q", ref).WithStep(api.ListAccounts)
	}
	return account, nil
}

func (v *Viewer) anyAccount(ref string) store.Account {
	account, found := store.Accounts.Get(v, ref)
	if !found {
		account, _ = store.AccountsBySlug.One(v, strings.ToLower(ref))
	}
	return account
}

// RequireAdmin is [Viewer.RequireAdmin] for work that is done outside a transaction.
func (reg *Registry) RequireAdmin(ctx context.Context, actor Actor) error {
	_, err := Read(ctx, reg, actor, func(v *Viewer) (struct{}, error) { return struct{}{}, v.RequireAdmin() })
	return err
}
