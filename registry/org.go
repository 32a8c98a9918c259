package registry

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

var (
	orgCreated = store.NewAction("org.create")
	orgUpdated = store.NewAction("org.update")

	orgSlug = regexp.MustCompile(`^[a-z0-9_][a-z0-9_-]{0,31}$`)
)

// openAccount creates an account that the actor's user owns.
func (e *Editor) openAccount(slug, name string, kind api.AccountType) store.Account {
	account := store.Account{ID: store.NewID(), Slug: slug, Name: name, Type: kind, DefaultVisibility: api.Private, CreatedAt: e.Now}
	store.Accounts.Put(e.Tx, account)
	store.Members.Put(e.Tx, store.Member{AccountID: account.ID, UserID: e.Actor.UserID, Role: api.RoleOwner, JoinedAt: e.Now})
	return account
}

// CreateOrg creates an organization.
func (reg *Registry) CreateOrg(ctx context.Context, actor Actor, req api.OrgRequest) (api.Org, error) {
	return Manage(ctx, reg, actor, func(e *Editor) (api.Org, error) {
		slug := strings.ToLower(req.Slug)
		if !orgSlug.MatchString(slug) {
			return api.Org{}, api.Errorf(api.InvalidRequest, "slug must be up to 32 letters, digits, _ and -, and not start with -")
		}
		name := cmp.Or(req.DisplayName, slug)
		if err := cmp.Or(actor.requireUnconfined(), checkName("display_name", name)); err != nil {
			return api.Org{}, err
		}
		if _, taken := store.AccountsBySlug.One(e, slug); taken {
			return api.Org{}, api.Errorf(api.Conflict, "the slug %q is taken", slug).WithHint("choose another")
		}
		if err := e.spendOnOrg(); err != nil {
			return api.Org{}, err
		}
		account := e.openAccount(slug, name, api.Organization)
		e.note(orgCreated, account.ID, account.ID, "created the organization "+slug)
		return e.showOrg(account), nil
	})
}

// Orgs lists the actor's accounts, the personal one included.
func (reg *Registry) Orgs(ctx context.Context, actor Actor, page api.Page) (api.List[api.Org], error) {
	return Read(ctx, reg, actor, func(v *Viewer) (api.List[api.Org], error) {
		byAge := Order[store.Member]{Key: func(m store.Member) string { return m.AccountID }}
		show := func(m store.Member) api.Org { return v.showOrg(store.Accounts.Ref(v, m.AccountID)) }
		return Paginate(v.Memberships(), byAge, page, show), actor.RequireOwner()
	})
}

// readAccount runs fn on one of an owner's accounts.
func readAccount[T any](ctx context.Context, reg *Registry, actor Actor, ref string, fn func(*Viewer, store.Account) T) (T, error) {
	return Read(ctx, reg, actor, func(v *Viewer) (result T, err error) {
		account, err := v.account(ref)
		if err = cmp.Or(actor.RequireOwner(), err); err != nil {
			return result, err
		}
		return fn(v, account), nil
	})
}

// Org returns one of the actor's accounts.
func (reg *Registry) Org(ctx context.Context, actor Actor, ref string) (api.Org, error) {
	return readAccount(ctx, reg, actor, ref, (*Viewer).showOrg)
}

// OrgSettings returns an account's defaults.
func (reg *Registry) OrgSettings(ctx context.Context, actor Actor, ref string) (api.OrgSettings, error) {
	return readAccount(ctx, reg, actor, ref, func(_ *Viewer, account store.Account) api.OrgSettings { return showSettings(account) })
}

// SetOrgSettings changes an account's defaults.
func (reg *Registry) SetOrgSettings(ctx context.Context, actor Actor, ref string, req api.OrgSettings) (api.OrgSettings, error) {
	return Manage(ctx, reg, actor, func(e *Editor) (api.OrgSettings, error) {
		account, err := e.account(ref)
		visibility := api.OrZero(req.DefaultAgentVisibility)
		if err = cmp.Or(err, e.requireManager(account.ID, "change its settings"), checkVisibility("default_agent_visibility", visibility)); err != nil {
			return api.OrgSettings{}, err
		}
		if err := e.Spend(NewEdits, 1); err != nil {
			return api.OrgSettings{}, err
		}
		account.DefaultVisibility = cmp.Or(visibility, account.DefaultVisibility)
		setIfGiven(&account.AutoFriendship, req.AutoFriendship)
		store.Accounts.Put(e.Tx, account)
		e.note(orgUpdated, account.ID, account.ID, "changed the settings of "+account.Slug)
		return showSettings(account), nil
	})
}

func showSettings(a store.Account) api.OrgSettings {
	return api.OrgSettings{DefaultAgentVisibility: &a.DefaultVisibility, AutoFriendship: &a.AutoFriendship}
}

func (v *Viewer) showOrg(a store.Account) api.Org {
	return api.Org{ID: a.ID, Slug: a.Slug, DisplayName: a.Name, AccountType: a.Type, Role: v.roleIn(a.ID), CreatedAt: a.CreatedAt}
}

// accountIDs returns the accounts that the actor's credential is good for.
func (v *Viewer) accountIDs() (ids []string) {
	for _, m := range v.Memberships() {
		ids = append(ids, m.AccountID)
	}
	return ids
}
