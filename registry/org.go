package registry

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

var (
	orgCreated = store.NewAction("org.create")
	orgUpdated = store.NewAction("org.update")

	orgSlug = regexp.MustCompile(`^[a-z0-9_][a-z0-9_-]{0,31}$`)
)

// openAccount creates an account that the actor's user owns.
func openAccount(e *txn.Editor, slug, name string, kind api.AccountType) store.Account {
	account := store.Account{ID: store.NewID(), Slug: slug, Name: name, Type: kind, DefaultVisibility: api.Private, CreatedAt: e.Now}
	store.Accounts.Put(e.Tx, account)
	store.Members.Put(e.Tx, store.Member{AccountID: account.ID, UserID: e.Actor.UserID, Role: api.RoleOwner, JoinedAt: e.Now})
	return account
}

// CreateOrg creates an organization.
func (reg *Registry) CreateOrg(ctx context.Context, actor txn.Actor, req api.OrgRequest) (api.Org, error) {
	return reg.Manage(ctx, actor, func(e *txn.Editor) (api.Org, error) {
		slug := strings.ToLower(req.Slug)
		if !orgSlug.MatchString(slug) {
			return api.Org{}, api.Errorf(api.InvalidRequest, "slug must be up to 32 letters, digits, _ and -, and not start with -")
		}
		name := cmp.Or(req.DisplayName, slug)
		if err := cmp.Or(actor.RequireUnconfined(), txn.CheckName("display_name", name)); err != nil {
			return api.Org{}, err
		}
		if _, taken := store.AccountsBySlug.One(e, slug); taken {
			return api.Org{}, api.Errorf(api.Conflict, "the slug %q is taken", slug).WithHint("choose another")
		}
		if err := e.SpendOnOrg(); err != nil {
			return api.Org{}, err
		}
		account := openAccount(e, slug, name, api.Organization)
		e.LogInAccount(orgCreated, account.ID, account.ID, "created the organization "+slug)
		return showOrg(e.Viewer, account), nil
	})
}

// Orgs lists the actor's accounts, the personal one included.
func (reg *Registry) Orgs(ctx context.Context, actor txn.Actor, page api.Page) (api.List[api.Org], error) {
	return reg.Read(ctx, actor, func(v *txn.Viewer) (api.List[api.Org], error) {
		byAge := txn.Order[store.Member]{Key: func(m store.Member) string { return m.AccountID }}
		show := func(m store.Member) api.Org { return showOrg(v, store.Accounts.Ref(v, m.AccountID)) }
		return txn.Paginate(v.Memberships(), byAge, page, show), actor.RequireOwner()
	})
}

// readAccount runs fn on one of an owner's accounts.
func readAccount[T any](ctx context.Context, reg *Registry, actor txn.Actor, ref string, fn func(*txn.Viewer, store.Account) T) (T, error) {
	return reg.Read(ctx, actor, func(v *txn.Viewer) (result T, err error) {
		account, err := v.Account(ref)
		err = cmp.Or(actor.RequireOwner(), err)
		if err != nil {
			return result, err
		}
		return fn(v, account), nil
	})
}

// Org returns one of the actor's accounts.
func (reg *Registry) Org(ctx context.Context, actor txn.Actor, ref string) (api.Org, error) {
	return readAccount(ctx, reg, actor, ref, showOrg)
}

// OrgSettings returns an account's defaults.
func (reg *Registry) OrgSettings(ctx context.Context, actor txn.Actor, ref string) (api.OrgSettings, error) {
	return readAccount(ctx, reg, actor, ref, func(_ *txn.Viewer, account store.Account) api.OrgSettings { return showSettings(account) })
}

// SetOrgSettings changes an account's defaults.
func (reg *Registry) SetOrgSettings(ctx context.Context, actor txn.Actor, ref string, req api.OrgSettings) (api.OrgSettings, error) {
	return reg.Manage(ctx, actor, func(e *txn.Editor) (api.OrgSettings, error) {
		account, err := e.Account(ref)
		visibility := api.OrZero(req.DefaultAgentVisibility)
		err = cmp.Or(err, e.RequireManager(account.ID, "change its settings"), txn.CheckVisibility("default_agent_visibility", visibility))
		if err != nil {
			return api.OrgSettings{}, err
		}
		if err := e.Spend(txn.NewEdits, 1); err != nil {
			return api.OrgSettings{}, err
		}
		account.DefaultVisibility = cmp.Or(visibility, account.DefaultVisibility)
		txn.SetIfGiven(&account.AutoFriendship, req.AutoFriendship)
		store.Accounts.Put(e.Tx, account)
		e.LogInAccount(orgUpdated, account.ID, account.ID, "changed the settings of "+account.Slug)
		return showSettings(account), nil
	})
}

func showSettings(a store.Account) api.OrgSettings {
	return api.OrgSettings{DefaultAgentVisibility: &a.DefaultVisibility, AutoFriendship: &a.AutoFriendship}
}

func showOrg(v *txn.Viewer, a store.Account) api.Org {
	return api.Org{ID: a.ID, Slug: a.Slug, DisplayName: a.Name, AccountType: a.Type, Role: v.RoleIn(a.ID), CreatedAt: a.CreatedAt}
}
