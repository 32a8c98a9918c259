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
	resetLife   = 24 * time.Hour
	resetPrefix = "pw_"
)

var (
	passwordChanged = store.NewAction("user.password_change")
	passwordReset   = store.NewAction("user.password_reset")
)

// ChangePassword replaces the password of the actor's user, and ends their logins.
func (reg *Registry) ChangePassword(ctx context.Context, actor txn.Actor, req api.PasswordChange) error {
	user, err := reg.Read(ctx, actor, func(v *txn.Viewer) (store.User, error) { return store.Users.Ref(v, actor.UserID), nil })
	err = cmp.Or(actor.RequireOwner(), err, checkPassword(req.New))
	if err != nil {
		return err
	}
	if len(req.EarlierLogins) > api.MaxEarlierLogins {
		return api.Errorf(api.InvalidRequest, "earlier_logins can list up to %d hashes", api.MaxEarlierLogins)
	}
	wrong := api.Errorf(api.Unauthorized, "the current password is wrong").WithHint("if you forgot it, ask an admin of the relay for a reset")
	right, err := auth.CheckPassword(ctx, req.Current, user.PasswordHash)
	if !right {
		return cmp.Or[error](err, wrong)
	}
	hash, err := auth.HashPassword(ctx, req.New)
	if err != nil {
		return err
	}
	return reg.Remove(ctx, actor, func(e *txn.Editor) error {
		if store.Users.Ref(e, user.ID).PasswordHash != user.PasswordHash {
			return wrong
		}
		setPassword(e, user.ID, hash, req.RevokeKeys, req.EarlierLogins)
		e.LogInAccount(passwordChanged, user.AccountID, user.ID, "changed their password")
		return nil
	})
}

// setPassword also ends every login, since each came from the old password. A session that
// makes the change stays, having just proved itself. What logins have set up ends too, but
// for the actor's own and those whose hashes are in earlierLogins. With revokeKeys,
// there is no such exception, and the user's other owner keys end as well.
func setPassword(e *txn.Editor, userID, hash string, revokeKeys bool, earlierLogins []string) {
	user := store.Users.Ref(e, userID)
	credentials := slices.Concat(store.CredentialsByUser.All(e, userID), store.SessionsByUser.All(e, userID))
	if user.PasswordHash != "" { // otherwise a reset has done this already
		var kept []string
		for _, c := range credentials {
			isOwn := c.ID == e.Actor.CredentialID || slices.Contains(earlierLogins, c.Hash)
			if isOwn && !txn.EndedWithPassword(user, c.ID, c.CreatedAt) {
				kept = append(kept, c.ID)
			}
		}
		user.PasswordReplacedAt, user.KeptLogins = e.Now, kept
	}
	user.PasswordHash = hash
	if revokeKeys {
		user.KeysRevokedAt = e.Now
	}
	store.Users.Put(e.Tx, user)
	store.PasswordResets.Delete(e.Tx, userID)
	for _, c := range credentials {
		inUse := c.ID == e.Actor.CredentialID
		switch {
		case inUse && (txn.IsSession(c) || !txn.IsLogin(c)):
		case inUse:
			signOut(e, c)
		case txn.IsLogin(c), revokeKeys && c.AgentID == "":
			revokeCredential(e, c)
		}
	}
}

// ResetPassword lets an admin withdraw a user's password and end their logins. The user
// chooses the next password with the code, so the admin need never know it.
func (reg *Registry) ResetPassword(ctx context.Context, actor txn.Actor, userRef string, req api.PasswordResetRequest) (api.PasswordReset, error) {
	return reg.Manage(ctx, actor, func(e *txn.Editor) (api.PasswordReset, error) {
		user, err := userForAdmin(e.Viewer, userRef)
		if err != nil {
			return api.PasswordReset{}, err
		}
		if user.Guest {
			return api.PasswordReset{}, api.Errorf(api.Conflict, "a guest has no password").WithHint("they can accept a new share link for a new key")
		}
		code := auth.NewSecret(resetPrefix)
		reset := store.PasswordReset{UserID: user.ID, Hash: auth.Hash(code), ExpiresAt: e.Now.Add(resetLife), Maker: e.Maker("")}
		setPassword(e, user.ID, "", req.RevokeKeys, nil)
		store.PasswordResets.Put(e.Tx, reset)
		noteAsAdmin(e, passwordReset, user, "reset the password of ")
		return api.PasswordReset{Email: user.Email, Code: code, URL: reg.PublicURL + "/reset/" + code, ExpiresAt: reset.ExpiresAt}, nil
	})
}

// RecoverPassword spends a reset's code on a new password, and signs its user in.
func (reg *Registry) RecoverPassword(ctx context.Context, req api.PasswordRecovery) (api.Session, error) {
	find := func(v *txn.Viewer) (store.User, error) {
		reset, found := store.PasswordResetsByHash.One(v, auth.Hash(strings.TrimSpace(req.Code)))
		if !found || store.Passed(reset.ExpiresAt, v.Now) || !txn.Entitled(v, reset.Maker, v.Now) {
			return store.User{}, api.Errorf(api.Unauthorized, "the reset code is wrong, used or expired").WithHint("ask an admin of the relay for another")
		}
		user := store.Users.Ref(v, reset.UserID)
		return user, maySignIn(user)
	}
	// Hashing is costly, so a stranger is turned away before it.
	_, err := reg.Read(ctx, txn.Nobody, find)
	err = cmp.Or(err, checkPassword(req.New))
	if err != nil {
		return api.Session{}, err
	}
	hash, err := auth.HashPassword(ctx, req.New)
	if err != nil {
		return api.Session{}, err
	}
	return reg.Write(ctx, txn.Nobody, store.Authority, func(e *txn.Editor) (api.Session, error) {
		user, err := find(e.Viewer)
		if err != nil {
			return api.Session{}, err
		}
		e.Actor.UserID = user.ID
		setPassword(e, user.ID, hash, false, nil)
		e.LogInAccount(passwordChanged, user.AccountID, user.ID, "chose a new password with a reset code")
		return startSession(e, user), nil
	})
}
