package registry

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

var (
	userSuspended  = store.NewAction("user.suspend")
	userReinstated = store.NewAction("user.reinstate")
)

// Users lists the relay's users for an admin, newest first.
func (reg *Registry) Users(ctx context.Context, actor txn.Actor, filter api.UserFilter) (api.List[api.RelayUser], error) {
	return reg.Read(ctx, actor, func(v *txn.Viewer) (list api.List[api.RelayUser], err error) {
		if err := v.RequireAdmin(); err != nil {
			return list, err
		}
		newestFirst := txn.Order[store.User]{Key: func(u store.User) string { return u.ID }, Desc: true}
		var users []store.User
		if filter.User == "" {
			users = store.Users.Scan(v, newestFirst.Run(filter.Page))
		} else if user, found := findUser(v, filter.User); found {
			users = append(users, user)
		}
		return txn.Paginate(users, newestFirst, filter.Page, v.With(showRelayUser)), nil
	})
}

// SetSuspended lets an admin lock a user out, or let them back in. While a user is suspended,
// their password fails, as does every credential of theirs and all that they set up, and
// their personal agents neither get nor make calls.
func (reg *Registry) SetSuspended(ctx context.Context, actor txn.Actor, userRef string, suspended bool) (api.RelayUser, error) {
	return reg.Manage(ctx, actor, func(e *txn.Editor) (api.RelayUser, error) {
		user, err := userForAdmin(e.Viewer, userRef)
		switch {
		case err != nil:
			return api.RelayUser{}, err
		case suspended == !user.SuspendedAt.IsZero():
			return showRelayUser(e.Viewer, user), nil
		case user.ID == actor.UserID:
			return api.RelayUser{}, api.Errorf(api.Conflict, "you cannot suspend yourself")
		case suspended:
			user.SuspendedAt = e.Now
			noteAsAdmin(e, userSuspended, user, "suspended ")
		default:
			user.SuspendedAt = time.Time{}
			noteAsAdmin(e, userReinstated, user, "reinstated ")
		}
		store.Users.Put(e.Tx, user)
		if suspended {
			for _, member := range store.MembersByUser.All(e, user.ID) {
				blameUnknownMakers(e, member)
				e.StopAgents(member.AccountID)
			}
		}
		return showRelayUser(e.Viewer, user), nil
	})
}

// findUser takes an id, an email or a personal account, which is all that names a guest.
func findUser(v *txn.Viewer, ref string) (store.User, bool) {
	ref = strings.ToLower(strings.TrimSpace(ref))
	if strings.Contains(ref, "@") {
		return store.UsersByEmail.One(v, ref)
	}
	if account := v.AnyAccount(ref); account.Type == api.Individual {
		owner, _ := store.MembersByAccount.One(v, account.ID)
		ref = owner.UserID
	}
	return store.Users.Get(v, ref)
}

func userForAdmin(v *txn.Viewer, ref string) (store.User, error) {
	user, found := findUser(v, ref)
	if err := v.RequireAdmin(); err != nil || !found {
		return store.User{}, cmp.Or[error](err, api.Errorf(api.NotFound, "there is no user %.80q", ref).WithStep(api.ListUsers))
	}
	return user, nil
}

// noteAsAdmin audits what an admin did to a user, in the trails of both.
func noteAsAdmin(e *txn.Editor, action store.Action, user store.User, verb string) {
	e.Log(store.AuditEntry{
		Action: action, Account: user.AccountID, PeerAccount: store.Users.Ref(e, e.Actor.UserID).AccountID,
		ResourceID: user.ID, Summary: verb + store.Accounts.Ref(e, user.AccountID).Slug,
	})
}

func showRelayUser(v *txn.Viewer, user store.User) api.RelayUser {
	return api.RelayUser{
		ID: user.ID, Email: user.Email, DisplayName: user.Name, IsAdmin: user.Admin,
		Account: store.Accounts.Ref(v, user.AccountID).Slug, Guest: user.Guest, CreatedAt: user.CreatedAt, SuspendedAt: api.OrNil(user.SuspendedAt),
	}
}
