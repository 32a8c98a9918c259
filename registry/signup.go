package registry

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

var (
	userSignedUp = store.NewAction("user.signup")
	userInvited  = store.NewAction("user.invite")
)

// SetupCode returns the code that makes its user the first admin, or "" once there is one.
// It comes from the master key, so every node and every restart shows the same one.
func (reg *Registry) SetupCode(ctx context.Context) (string, error) {
	return reg.Read(ctx, txn.Nobody, func(v *txn.Viewer) (string, error) { return setupCode(v), nil })
}

func setupCode(v *txn.Viewer) string {
	if _, found := store.Admins.One(v, "admin"); found {
		return ""
	}
	return "setup_" + hex.EncodeToString(v.Kernel.Master.Derive("setup code")[:12])
}

// InviteUser issues a code with which one person can sign up.
func (reg *Registry) InviteUser(ctx context.Context, actor txn.Actor, req api.SignupCodeRequest) (api.SignupCode, error) {
	return reg.Manage(ctx, actor, func(e *txn.Editor) (code api.SignupCode, err error) {
		if err := e.RequireAdmin(); err != nil {
			return code, err
		}
		var invite store.Invite
		if req.Email != "" {
			invite.Email, err = txn.ParseEmail(req.Email)
			if err != nil {
				return code, err
			}
		}
		secret := issue(e, &invite)
		e.LogInAccount(userInvited, store.Users.Ref(e, actor.UserID).AccountID, invite.ID, "issued a sign-up code")
		return api.SignupCode{Code: secret, Email: api.OrNil(invite.Email), ExpiresAt: invite.ExpiresAt}, nil
	})
}

// SignUp creates a user with a personal account, and signs them in.
func (reg *Registry) SignUp(ctx context.Context, req api.SignupRequest) (api.Session, error) {
	email, err := txn.ParseEmail(req.Email)
	err = cmp.Or(err, txn.CheckName("name", req.Name), checkPassword(req.Password))
	if err != nil {
		return api.Session{}, err
	}
	code := strings.TrimSpace(req.Code)
	// Hashing is costly, so a stranger is turned away before it.
	if _, err := reg.Read(ctx, txn.Nobody, func(v *txn.Viewer) (admission, error) { return admit(v, email, code) }); err != nil {
		return api.Session{}, err
	}
	hash, err := auth.HashPassword(ctx, req.Password)
	if err != nil {
		return api.Session{}, err
	}
	return reg.Write(ctx, txn.Nobody, store.Authority, func(e *txn.Editor) (api.Session, error) {
		admitted, err := admit(e.Viewer, email, code)
		if err != nil {
			return api.Session{}, err
		}
		if admitted.invite.ID != "" {
			spend(e, admitted.invite)
		}
		user := store.User{ID: store.NewID(), Email: email, Name: req.Name, PasswordHash: hash, Admin: admitted.admin, CreatedAt: e.Now}
		e.Actor.UserID = user.ID
		account := openAccount(e, personalSlug(e.Viewer, email), req.Name, api.Individual)
		user.AccountID = account.ID
		store.Users.Put(e.Tx, user)
		e.LogInAccount(userSignedUp, account.ID, user.ID, "signed up as "+account.Slug)
		return startSession(e, user), nil
	})
}

func checkPassword(password string) error {
	if utf8.RuneCountInString(password) < 8 {
		return api.Errorf(api.InvalidRequest, "the password must have at least 8 characters")
	}
	return txn.CheckText("the password", password, 1024)
}

type admission struct {
	admin  bool
	invite store.Invite
}

// admit checks the code before the email, so that a stranger cannot learn who has an account.
func admit(v *txn.Viewer, email, code string) (admitted admission, err error) {
	switch {
	case code == "" && !v.Kernel.OpenSignup:
		return admitted, api.Errorf(api.SignupDisabled, "signing up here takes a code").WithStep(api.GetSignupCode)
	case code == "":
	case auth.Hash(code) == auth.Hash(setupCode(v)):
		admitted.admin = true
	default:
		invite, found := store.InvitesByHash.One(v, auth.Hash(code))
		if !found || invite.AccountID != "" || !usable(v, invite) || (invite.Email != "" && invite.Email != email) {
			return admitted, api.Errorf(api.SignupDisabled, "the code is wrong, used, expired or for another email").WithStep(api.GetSignupCode)
		}
		admitted.invite = invite
	}
	if _, taken := store.UsersByEmail.One(v, email); taken {
		return admitted, api.Errorf(api.Conflict, "%s already has an account", email).WithStep(api.LogIn)
	}
	return admitted, nil
}

var notSlug = regexp.MustCompile(`[^a-z0-9_]+`)

func personalSlug(v *txn.Viewer, email string) string {
	local, _, _ := strings.CutLast(email, "@")
	local = notSlug.ReplaceAllString(local, "-")
	return freeSlug(v, cmp.Or(strings.Trim(local[:min(len(local), 28)], "-"), "user"))
}

func freeSlug(v *txn.Viewer, base string) string {
	for n, slug := 2, base; ; n++ {
		if _, taken := store.AccountsBySlug.One(v, slug); !taken {
			return slug
		}
		slug = fmt.Sprintf("%s-%d", base, n)
	}
}
