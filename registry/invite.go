package registry

import (
	"cmp"
	"context"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

const inviteLife = 7 * 24 * time.Hour

var (
	memberInvited = store.NewAction("member.invite")
	memberJoined  = store.NewAction("member.join")
)

// issue stores an invite and returns its secret.
func issue(e *txn.Editor, invite *store.Invite) string {
	secret := auth.NewSecret(auth.InvitePrefix)
	invite.ID, invite.Hash, invite.InvitedBy, invite.ExpiresAt = store.NewID(), auth.Hash(secret), e.Actor.UserID, e.Now.Add(inviteLife)
	invite.Maker = e.Maker(invite.AccountID)
	store.Invites.Put(e.Tx, *invite)
	return secret
}

func spend(e *txn.Editor, invite store.Invite) {
	invite.UsedAt = e.Now
	store.Invites.Put(e.Tx, invite)
}

// usable holds an invite to be worth no more than its sender, who could otherwise use it to come back.
func usable(v *txn.Viewer, invite store.Invite) bool {
	maker := cmp.Or(invite.Maker, store.Maker{UserID: invite.InvitedBy, AccountID: invite.AccountID, At: invite.ExpiresAt.Add(-inviteLife)})
	if !invite.UsedAt.IsZero() || store.Passed(invite.ExpiresAt, v.Now) || !txn.Entitled(v, maker, v.Now) {
		return false
	}
	sender := &txn.Viewer{Reader: v, Actor: txn.Actor{UserID: invite.InvitedBy}}
	return invite.AccountID == "" || mayAssign(sender, invite.AccountID, invite.Role) == nil
}

// InviteMember issues a token with which the user with that email can join an organization.
func (reg *Registry) InviteMember(ctx context.Context, actor txn.Actor, accountRef string, req api.InviteRequest) (api.Invite, error) {
	return reg.Manage(ctx, actor, func(e *txn.Editor) (api.Invite, error) {
		account, noAccount := e.Account(accountRef)
		email, badEmail := txn.ParseEmail(req.Email)
		role := cmp.Or(req.Role, api.RoleMember)
		if err := cmp.Or(noAccount, mayAssign(e.Viewer, account.ID, role), badEmail); err != nil {
			return api.Invite{}, err
		}
		if account.Type != api.Organization {
			return api.Invite{}, api.Errorf(api.InvalidRequest, "a personal account has one member").WithStep(api.CreateOrg)
		}
		if err := e.Spend(txn.NewInvites, 1); err != nil {
			return api.Invite{}, err
		}
		invite := store.Invite{AccountID: account.ID, Email: email, Role: role}
		token := issue(e, &invite)
		e.LogInAccount(memberInvited, account.ID, invite.ID, "invited a new "+string(role))
		return api.Invite{ID: invite.ID, Email: email, Role: role, ExpiresAt: invite.ExpiresAt, Token: token}, nil
	})
}

// Invite shows the holder of a token what it is for.
func (reg *Registry) Invite(ctx context.Context, token string) (api.InvitePreview, error) {
	return reg.Read(ctx, txn.Nobody, func(v *txn.Viewer) (api.InvitePreview, error) {
		invite, err := orgInvite(v, token)
		account := store.Accounts.Ref(v, invite.AccountID)
		return api.InvitePreview{
			Email: invite.Email, Role: invite.Role, OrgSlug: account.Slug, OrgDisplayName: account.Name, ExpiresAt: invite.ExpiresAt,
		}, err
	})
}

// AcceptInvite makes the actor's user a member.
func (reg *Registry) AcceptInvite(ctx context.Context, actor txn.Actor, token string) (api.Org, error) {
	return reg.Manage(ctx, actor, func(e *txn.Editor) (api.Org, error) {
		invite, err := orgInvite(e.Viewer, token)
		err = cmp.Or(err, actor.RequireUnconfined())
		if err != nil {
			return api.Org{}, err
		}
		account := store.Accounts.Ref(e, invite.AccountID)
		switch {
		case store.Users.Ref(e, actor.UserID).Email != invite.Email:
			return api.Org{}, api.Errorf(api.Forbidden, "the invite is for %s", invite.Email).WithHint("sign in with that email")
		case e.RoleIn(account.ID) != "":
			return api.Org{}, api.Errorf(api.Conflict, "you are already a member of %s", account.Slug)
		}
		spend(e, invite)
		store.Members.Put(e.Tx, store.Member{AccountID: account.ID, UserID: actor.UserID, Role: invite.Role, JoinedAt: e.Now})
		e.LogInAccount(memberJoined, account.ID, actor.UserID, "joined as "+string(invite.Role))
		return showOrg(e.Viewer, account), nil
	})
}

func orgInvite(v *txn.Viewer, token string) (store.Invite, error) {
	invite, _ := store.InvitesByHash.One(v, auth.Hash(token))
	if invite.AccountID == "" {
		return invite, api.Errorf(api.NotFound, "there is no such invite")
	}
	if !usable(v, invite) {
		return invite, api.Errorf(api.Conflict, "the invite has been used, or is no longer valid").WithHint("ask for a new one")
	}
	return invite, nil
}
