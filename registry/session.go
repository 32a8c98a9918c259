package registry

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

const (
	loginLife = 24 * time.Hour

	// ConsoleSessionLife is how long a browser stays signed in.
	ConsoleSessionLife = 14 * 24 * time.Hour
)

var userLoggedIn = store.NewAction("user.login")

// LogIn exchanges a password for a token.
func (reg *Registry) LogIn(ctx context.Context, req api.LoginRequest) (api.Session, error) {
	user, err := reg.Read(ctx, txn.Nobody, func(v *txn.Viewer) (store.User, error) {
		user, _ := store.UsersByEmail.One(v, strings.ToLower(strings.TrimSpace(req.Email)))
		return user, nil
	})
	if err != nil {
		return api.Session{}, err
	}
	wrong := api.Errorf(api.Unauthorized, "the email or the password is wrong")
	right, err := auth.CheckPassword(ctx, req.Password, user.PasswordHash)
	if !right {
		return api.Session{}, cmp.Or[error](err, wrong)
	}
	return reg.Write(ctx, txn.Nobody, store.SigningIn, func(e *txn.Editor) (api.Session, error) {
		current := store.Users.Ref(e, user.ID)
		if current.PasswordHash != user.PasswordHash {
			return api.Session{}, wrong
		}
		if err := maySignIn(current); err != nil {
			return api.Session{}, err
		}
		e.Actor.UserID = user.ID
		e.LogInAccount(userLoggedIn, user.AccountID, user.ID, "signed in with a password")
		return startSession(e, user), nil
	})
}

func maySignIn(user store.User) error {
	if !user.SuspendedAt.IsZero() {
		return api.Errorf(api.Forbidden, "%s is suspended", user.Email).WithHint("ask an admin of this relay")
	}
	return nil
}

func startSession(e *txn.Editor, user store.User) api.Session {
	token := store.Credential{Kind: store.LoginToken, UserID: user.ID, ExpiresAt: e.Now.Add(loginLife)}
	secret := mint(e, &token, auth.LoginPrefix)
	dropOldSessions(e, user.ID)
	store.Sessions.Put(e.Tx, token)
	e.Actor = txn.ActorOf(token)
	return api.Session{Me: showMe(e.Viewer), Token: secret}
}

// cookieHash is unlike the hash of any bearer secret, so neither can pass for the other.
func cookieHash(cookie string) string { return "cookie:" + auth.Hash(cookie) }

// OpenConsole spends a login token on the secret of a browser's cookie.
func (reg *Registry) OpenConsole(ctx context.Context, token string) (string, error) {
	cookie := auth.NewSecret("")
	return cookie, reg.Do(ctx, txn.Nobody, store.SigningIn, func(e *txn.Editor) error {
		c, _ := store.SessionsByHash.One(e, auth.Hash(token))
		if c.Kind != store.LoginToken || txn.CheckLive(c, e.Now) != nil {
			return api.Errorf(api.Unauthorized, "only a password signs in to the console")
		}
		c.Kind, c.Hash, c.Prefix, c.ExpiresAt = store.ConsoleSession, cookieHash(cookie), "console", e.Now.Add(ConsoleSessionLife)
		store.Sessions.Put(e.Tx, c)
		return nil
	})
}

// AuthenticateCookie returns the actor that a browser's cookie stands for, and who that is.
func (reg *Registry) AuthenticateCookie(ctx context.Context, cookie string) (actor txn.Actor, me api.Me, err error) {
	me, err = reg.Read(ctx, txn.Nobody, func(v *txn.Viewer) (api.Me, error) {
		c := txn.CredentialByHash(v, cookieHash(cookie))
		if err := txn.CheckLive(c, v.Now); err != nil {
			return api.Me{}, err
		}
		v, err := v.As(txn.ActorOf(c))
		if err != nil {
			return api.Me{}, err
		}
		actor = v.Actor
		return showMe(v), nil
	})
	return actor, me, err
}

// LogOut revokes the actor's own credential.
func (reg *Registry) LogOut(ctx context.Context, actor txn.Actor) error {
	return reg.Do(ctx, actor, store.Authority, func(e *txn.Editor) error {
		signOut(e, txn.Credential(e, actor.CredentialID))
		return nil
	})
}

// Me says whom the actor stands for.
func (reg *Registry) Me(ctx context.Context, actor txn.Actor) (api.Me, error) {
	return reg.Read(ctx, actor, func(v *txn.Viewer) (api.Me, error) { return showMe(v), nil })
}

func showMe(v *txn.Viewer) api.Me {
	user := store.Users.Ref(v, v.Actor.UserID)
	me := api.Me{User: api.User{ID: user.ID, Email: user.Email, DisplayName: user.Name, IsAdmin: v.IsAdmin()}}
	for _, m := range v.Memberships() {
		account := store.Accounts.Ref(v, m.AccountID)
		at := len(me.Memberships)
		if account.ID == user.AccountID {
			at = 0
		}
		me.Memberships = slices.Insert(me.Memberships, at, api.Membership{
			AccountID: account.ID, Slug: account.Slug, DisplayName: account.Name, AccountType: account.Type, Role: m.Role,
		})
	}
	if v.Actor.AgentID != "" {
		me.Agent = new(v.Summary(v.Actor.AgentID))
	}
	return me
}

// A login is a credential that stands in for a password. A session is a login that lasts
// days: a login token, or a console's cookie. Sessions are kept outside the Authority
// scope, so that signing in pauses no calls.

// maxSessions bounds one user's sessions. Past it, the oldest ends.
const maxSessions = 1000

// dropOldSessions makes room for one more of a user's sessions, and forgets some that have expired.
func dropOldSessions(e *txn.Editor, userID string) {
	excess := len(store.SessionsByUser.Keys(e, userID)) + 1 - maxSessions
	for i, old := range store.SessionsByUser.Scan(e, userID, store.Range{Limit: 20}) {
		if i < excess || store.Passed(old.ExpiresAt, e.Now) {
			store.Sessions.Delete(e.Tx, old.ID)
		}
	}
}

// signOut ends a credential at its holder's wish. Unlike a revoke, that leaves what a login has set up.
func signOut(e *txn.Editor, c store.Credential) {
	if c.RevokedAt.IsZero() {
		c.SignedOut = txn.IsLogin(c)
		revokeCredential(e, c)
	}
}

// mustRemember reports whether an ended credential's record is all that keeps what it set up from working.
func mustRemember(c store.Credential) bool {
	return txn.IsLogin(c) && !c.RevokedAt.IsZero() && !c.SignedOut
}
