package registry

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

var (
	memberUpdated = store.NewAction("member.update")
	memberRemoved = store.NewAction("member.remove")
)

// Members lists the members of one of the actor's accounts.
func (reg *Registry) Members(ctx context.Context, actor txn.Actor, accountRef string, page api.Page) (api.List[api.Member], error) {
	return readAccount(ctx, reg, actor, accountRef, func(v *txn.Viewer, account store.Account) api.List[api.Member] {
		byUser := txn.Order[store.Member]{Key: func(m store.Member) string { return store.Pair(m.AccountID, m.UserID) }}
		return txn.Paginate(store.MembersByAccount.Scan(v, account.ID, byUser.Run(page)), byUser, page, v.With(showMember))
	})
}

// SetRole changes the role of a member, who is named by id or email.
func (reg *Registry) SetRole(ctx context.Context, actor txn.Actor, accountRef, userRef string, role api.Role) (api.Member, error) {
	return reg.Manage(ctx, actor, func(e *txn.Editor) (api.Member, error) {
		member, err := member(e.Viewer, accountRef, userRef)
		if role == "" {
			err = api.Errorf(api.InvalidRequest, "role is required")
		}
		err = cmp.Or(err, mayAssign(e.Viewer, member.AccountID, member.Role), mayAssign(e.Viewer, member.AccountID, role))
		if err != nil {
			return api.Member{}, err
		}
		if role != api.RoleOwner {
			if err := requireAnotherOwner(e.Viewer, member); err != nil {
				return api.Member{}, err
			}
		}
		member.Role = role
		store.Members.Put(e.Tx, member)
		e.LogInAccount(memberUpdated, member.AccountID, member.UserID, "gave a member the role "+string(role))
		return showMember(e.Viewer, member), nil
	})
}

// RemoveMember takes a user out of an account. Their keys and invites to it end, and so does
// all that they set up for it: see [Entitled]. Anyone may remove themselves.
func (reg *Registry) RemoveMember(ctx context.Context, actor txn.Actor, accountRef, userRef string) error {
	return reg.Remove(ctx, actor, func(e *txn.Editor) error {
		member, err := member(e.Viewer, accountRef, userRef)
		if err == nil && member.UserID != actor.UserID {
			err = mayAssign(e.Viewer, member.AccountID, member.Role)
		}
		err = cmp.Or(err, requireAnotherOwner(e.Viewer, member))
		if err != nil {
			return err
		}
		store.Members.Delete(e.Tx, store.Pair(member.AccountID, member.UserID))
		for _, c := range store.CredentialsByUser.All(e, member.UserID) {
			if c.AccountID == member.AccountID {
				revokeCredential(e, c)
			}
		}
		withdrawInvitesOf(e, member)
		blameUnknownMakers(e, member)
		e.StopAgents(member.AccountID)
		e.LogInAccount(memberRemoved, member.AccountID, member.UserID, "removed a member")
		return nil
	})
}

func member(v *txn.Viewer, accountRef, userRef string) (store.Member, error) {
	account, err := v.Account(accountRef)
	if err != nil {
		return store.Member{}, err
	}
	user, _ := store.UsersByEmail.One(v, strings.ToLower(userRef))
	member, found := store.Members.Get(v, store.Pair(account.ID, cmp.Or(user.ID, userRef)))
	if !found {
		return member, api.Errorf(api.NotFound, "%s has no member %.80q", account.Slug, userRef)
	}
	return member, nil
}

// mayAssign reports whether the actor may give or take away a role in the account.
func mayAssign(v *txn.Viewer, accountID string, role api.Role) error {
	if role == api.RoleOwner && v.RoleIn(accountID) != api.RoleOwner {
		return api.Errorf(api.Forbidden, "only an owner of the account can add or remove an owner")
	}
	return cmp.Or(v.RequireManager(accountID, "manage its members"), txn.CheckChoice("role", role, api.RoleOwner, api.RoleAdmin, api.RoleMember))
}

func requireAnotherOwner(v *txn.Viewer, leaving store.Member) error {
	if !slices.ContainsFunc(store.MembersByAccount.All(v, leaving.AccountID), func(m store.Member) bool {
		return m.Role == api.RoleOwner && m.UserID != leaving.UserID
	}) {
		return api.Errorf(api.Conflict, "an account needs an owner").WithHint("make another member an owner first")
	}
	return nil
}

func showMember(v *txn.Viewer, m store.Member) api.Member {
	user := store.Users.Ref(v, m.UserID)
	return api.Member{UserID: user.ID, Email: user.Email, DisplayName: user.Name, Role: m.Role, JoinedAt: m.JoinedAt}
}
