package registry

import (
	"context"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

var (
	inviteWithdrawn = store.NewAction("member.invite_withdraw")
	codeWithdrawn   = store.NewAction("user.invite_withdraw")
)

// Invitations lists the unused invites to an organization or, with no accountRef, the
// relay's unused sign-up codes. It includes those whose sender is suspended, since they
// would work again if the sender were reinstated.
func (reg *Registry) Invitations(ctx context.Context, actor txn.Actor, accountRef string, page api.Page) (api.List[api.Invitation], error) {
	return reg.Read(ctx, actor, func(v *txn.Viewer) (api.List[api.Invitation], error) {
		accountID, err := invitingAccount(v, accountRef)
		if err != nil {
			return api.List[api.Invitation]{}, err
		}
		newestFirst := txn.Order[store.Invite]{Key: func(i store.Invite) string { return i.ID }, Desc: true}
		found := newestFirst.Gather(v, store.UnusedInvites, []string{store.InvitedTo(accountID)}, page, func(i store.Invite) bool {
			suspended := !store.Users.Ref(v, i.InvitedBy).SuspendedAt.IsZero()
			return usable(v, i) || (suspended && !store.Passed(i.ExpiresAt, v.Now))
		})
		return txn.Paginate(found, newestFirst, page, v.With(showInvitation)), nil
	})
}

// WithdrawInvitation ends one of those that [Registry.Invitations] lists.
func (reg *Registry) WithdrawInvitation(ctx context.Context, actor txn.Actor, accountRef, id string) error {
	return reg.Remove(ctx, actor, func(e *txn.Editor) error {
		accountID, err := invitingAccount(e.Viewer, accountRef)
		if err != nil {
			return err
		}
		invite, found := store.Invites.Get(e, id)
		if !found || invite.AccountID != accountID || !invite.UsedAt.IsZero() {
			return api.Errorf(api.NotFound, "there is no unused invitation %.80q", id).WithHint("list the invitations to see their ids")
		}
		withdraw(e, invite)
		return nil
	})
}

// invitingAccount checks that the actor manages an account's invites, or with no ref, the relay's.
func invitingAccount(v *txn.Viewer, ref string) (accountID string, err error) {
	if err := v.Actor.RequireOwner(); err != nil {
		return "", err
	}
	if ref == "" {
		return "", v.RequireAdmin()
	}
	account, err := v.Account(ref)
	if err != nil {
		return "", err
	}
	return account.ID, v.RequireManager(account.ID, "manage its invitations")
}

func withdraw(e *txn.Editor, invite store.Invite) {
	spend(e, invite)
	if invite.AccountID == "" {
		e.LogInAccount(codeWithdrawn, store.Users.Ref(e, e.Actor.UserID).AccountID, invite.ID, "withdrew a sign-up code")
		return
	}
	e.LogInAccount(inviteWithdrawn, invite.AccountID, invite.ID, "withdrew the invite of a new "+string(invite.Role))
}

// withdrawInvitesOf ends the invites with which a member could join their account again.
func withdrawInvitesOf(e *txn.Editor, member store.Member) {
	email := store.Users.Ref(e, member.UserID).Email
	for _, invite := range store.UnusedInvites.All(e, member.AccountID) {
		if invite.Email == email {
			withdraw(e, invite)
		}
	}
}

func showInvitation(v *txn.Viewer, i store.Invite) api.Invitation {
	return api.Invitation{
		ID: i.ID, Email: api.OrNil(i.Email), Role: api.OrNil(i.Role),
		InvitedBy: store.Users.Ref(v, i.InvitedBy).Email, ExpiresAt: i.ExpiresAt,
	}
}
