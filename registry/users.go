package registry

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

var (
	userSuspended  = store.NewAction("user.suspend")
	userReinstated = store.NewAction("user.reinstate")
)

// Users lists the relay's users for an admin, newest first.
func (reg *Registry) Users(ctx context.Context, actor Actor, filter api.UserFilter) (api.List[api.RelayUser], error) {
	return Read(ctx, reg, actor, func(v *Viewer) (list api.List[api.RelayUser], err error) {
		if err := v.RequireAdmin(); err != nil {
			return list, err
		}
		newestFirst := Order[store.User]{Key: func(u store.User) string { return u.ID }, Desc: true}
		var users []store.User
		if filter.User == "" {
			users = store.Users.Scan(v, newestFirst.run(filter.Page))
		} else if user, found := v.findUser(filter.User); found {
			users = append(users, user)
		}
		return Paginate(users, newestFirst, filter.Page, v.showRelayUser), nil
	})
}

// SetSuspended lets an admin lock a user out, or let them back in. While a user is suspended,
// their password fails, as does every credential of theirs and all that they set up, and
// their personal agents neither get nor make calls.
func (reg *Registry) SetSuspended(ctx context.Context, actor Actor, userRef string, suspended bool) (api.RelayUser, error) {
	return Manage(ctx, reg, actor, func(e *Editor) (api.RelayUser, error) {
		user, err := e.userForAdmin(userRef)
		switch {
		case err != nil:
			return api.RelayUser{}, err
		case suspended == !user.SuspendedAt.IsZero():
			return e.showRelayUser(user), nil
		case user.ID == actor.UserID:
			return api.RelayUser{}, api.Errorf(api.Conflict, "you cannot suspend yourself")
		case suspended:
			user.SuspendedAt = e.Now
			e.noteAsAdmin(userSuspended, user, "suspended ")
		default:
			user.SuspendedAt = time.Time{}
			e.noteAsAdmin(userReinstated, user, "reinstated ")
		}
		store.Users.Put(e.Tx, user)
		if suspended {
			for _, member := range store.MembersByUser.All(e, user.ID) {
				e.blameUnknownMakers(member)
				e.stopAgents(member.AccountID)
			}
		}
		return e.showRelayUser(user), nil
	})
}

// findUser takes an id, an email or a personal account, which is all that names a guest.
func (v *Viewer) findUser(ref string) (store.User, bool) {
	ref = strings.ToLower(strings.TrimSpace(ref))
	if strings.Contains(ref, "@") {
		return store.UsersByEmail.One(v, ref)
	}
	if account := v.anyAccount(ref); account.Type == api.Individual {
		owner, _ := store.MembersByAccount.One(v, account.ID)
		ref = owner.UserID
	}
	return store.Users.Get(v, ref)
}

func (v *Viewer) userForAdmin(ref string) (store.User, error) {
	user, found := v.findUser(ref)
	if err := v.RequireAdmin(); err != nil || !found {
		return store.User{}, cmp.Or[error](err, api.Errorf(api.NotFound, "there is no user %.80q", ref).WithStep(api.ListUsers))
	}
	return user, nil
}

// noteAsAdmin audits what an admin did to a user, in the trails of both.
func (e *Editor) noteAsAdmin(action store.Action, user store.User, verb string) {
	e.Log(store.AuditEntry{
		Action: action, Account: user.AccountID, PeerAccount: store.Users.Ref(e, e.Actor.UserID).AccountID,
		ResourceID: user.ID, Summary: verb + store.Accounts.Ref(e, user.AccountID).Slug,
	})
}

func (v *Viewer) showRelayUser(user store.User) api.RelayUser {
	return api.RelayUser{
		ID: user.ID, Email: user.Email, DisplayName: user.Name, IsAdmin: user.Admin,
		Account: store.Accounts.Ref(v, user.AccountID).Slug, Guest: user.Guest, CreatedAt: user.CreatedAt, SuspendedAt: api.OrNil(user.SuspendedAt),
	}
}
