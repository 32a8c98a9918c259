package registry

import (
	"context"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

var (
	inviteWithdrawn = store.NewAction("member.invite_withdraw")
	codeWithdrawn   = store.NewAction("user.invite_withdraw")
)

// Invitations lists the unused invites to an organization or, with no accountRef, the
// relay's unused sign-up codes. It includes those whose sender is suspended, since they
// would work again if the sender were reinstated.
func (reg *Registry) Invitations(ctx context.Context, actor Actor, accountRef string, page api.Page) (api.List[api.Invitation], error) {
	return Read(ctx, reg, actor, func(v *Viewer) (api.List[api.Invitation], error) {
		accountID, err := v.invitingAccount(accountRef)
		if err != nil {
			return api.List[api.Invitation]{}, err
		}
		newestFirst := Order[store.Invite]{Key: func(i store.Invite) string { return i.ID }, Desc: true}
		found := newestFirst.Gather(v, store.UnusedInvites, []string{store.InvitedTo(accountID)}, page, func(i store.Invite) bool {
			suspended := !store.Users.Ref(v, i.InvitedBy).SuspendedAt.IsZero()
			return v.usable(i) || (suspended && !store.Passed(i.ExpiresAt, v.Now))
		})
		return Paginate(found, newestFirst, page, v.showInvitation), nil
	})
}

// WithdrawInvitation ends one of those that [Registry.Invitations] lists.
func (reg *Registry) WithdrawInvitation(ctx context.Context, actor Actor, accountRef, id string) error {
	return Remove(ctx, reg, actor, func(e *Editor) error {
		accountID, err := e.invitingAccount(accountRef)
		if err != nil {
			return err
		}
		invite, found := store.Invites.Get(e, id)
		if !found || invite.AccountID != accountID || !invite.UsedAt.IsZero() {
			return api.Errorf(api.NotFound, "there is no unused invitation %.80q", id).WithHint("list the invitations to see their ids")
		}
		e.withdraw(invite)
		return nil
	})
}

// invitingAccount checks that the actor manages an account's invites, or with no ref, the relay's.
func (v *Viewer) invitingAccount(ref string) (accountID string, err error) {
	if err := v.Actor.RequireOwner(); err != nil {
		return "", err
	}
	if ref == "" {
		return "", v.RequireAdmin()
	}
	account, err := v.account(ref)
	if err != nil {
		return "", err
	}
	return account.ID, v.requireManager(account.ID, "manage its invitations")
}

func (e *Editor) withdraw(invite store.Invite) {
	e.spend(invite)
	if invite.AccountID == "" {
		e.note(codeWithdrawn, store.Users.Ref(e, e.Actor.UserID).AccountID, invite.ID, "withdrew a sign-up code")
		return
	}
	e.note(inviteWithdrawn, invite.AccountID, invite.ID, "withdrew the invite of a new "+string(invite.Role))
}

// withdrawInvitesOf ends the invites with which a member could join their account again.
func (e *Editor) withdrawInvitesOf(member store.Member) {
	email := store.Users.Ref(e, member.UserID).Email
	for _, invite := range store.UnusedInvites.All(e, member.AccountID) {
		if invite.Email == email {
			e.withdraw(invite)
		}
	}
}

func (v *Viewer) showInvitation(i store.Invite) api.Invitation {
	return api.Invitation{
		ID: i.ID, Email: api.OrNil(i.Email), Role: api.OrNil(i.Role),
		InvitedBy: store.Users.Ref(v, i.InvitedBy).Email, ExpiresAt: i.ExpiresAt,
	}
}
