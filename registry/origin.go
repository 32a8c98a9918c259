package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/dial"
	"github.com/parley-relay/parley/store"
)

// A private gateway often trusts whatever can reach it, so one account must not be
// able to point the relay at another's. The first to register an address holds it.

var originAllowed = store.NewAction("origin.allow")

func checkOrigin(r store.Reader, address, accountID string) error {
	if origin, held := store.Origins.Get(r, address); held && !slices.Contains(origin.Accounts, accountID) {
		return fmt.Errorf("%w: the private address %s belongs to another account; an admin can share it with `parley origins allow`",
			dial.ErrRefused, address)
	}
	return nil
}

// reserve holds private addresses for an account.
func (e *Editor) reserve(addresses []string, accountID string) error {
	for _, address := range addresses {
		if err := checkOrigin(e, address, accountID); err != nil {
			return api.Errorf(api.InvalidRequest, "%v", err)
		}
	}
	for _, address := range addresses {
		e.share(address, accountID)
	}
	return nil
}

func (e *Editor) share(address, accountID string) store.Origin {
	origin := store.Origins.Ref(e, address)
	if !slices.Contains(origin.Accounts, accountID) {
		origin = store.Origin{Address: address, Accounts: append(slices.Clone(origin.Accounts), accountID)}
		store.Origins.Put(e.Tx, origin)
	}
	return origin
}

// Transport makes the outbound requests of one account, to the addresses that it may use.
func (reg *Registry) Transport(accountID string) http.RoundTripper {
	transport, cached := reg.transports.Get(accountID)
	if !cached {
		transport = reg.Guard.Transport(func(ctx context.Context, address string) error {
			return reg.DB.View(ctx, func(r store.Reader) error { return checkOrigin(r, address, accountID) })
		})
		reg.transports.Add(accountID, transport)
	}
	return transport
}

func (reg *Registry) cardClient(accountID string) *http.Client {
	return &http.Client{Transport: reg.Transport(accountID), CheckRedirect: func(_ *http.Request, via []*http.Request) error {
		if len(via) > 3 {
			return errors.New("more than 3 redirects")
		}
		return nil
	}}
}

// Origins lists the private addresses that accounts hold.
func (reg *Registry) Origins(ctx context.Context, actor Actor, page api.Page) (api.List[api.Origin], error) {
	return Read(ctx, reg, actor, func(v *Viewer) (list api.List[api.Origin], err error) {
		if err := v.RequireAdmin(); err != nil {
			return list, err
		}
		byAddress := Order[store.Origin]{Key: func(o store.Origin) string { return o.Address }}
		return Paginate(store.Origins.Scan(v, byAddress.run(page)), byAddress, page, v.showOrigin), nil
	})
}

// AllowOrigin lets one more account use the private addresses of a URL.
func (reg *Registry) AllowOrigin(ctx context.Context, actor Actor, req api.OriginRequest) ([]api.Origin, error) {
	if err := reg.RequireAdmin(ctx, actor); err != nil {
		return nil, err
	}
	u, err := a2a.ParseURL(req.URL)
	var addresses []string
	if err == nil {
		addresses, err = reg.Guard.Resolve(ctx, u)
	}
	if err == nil && len(addresses) == 0 {
		err = errors.New("it is a public address, which any account may use")
	}
	if err != nil {
		return nil, api.Errorf(api.InvalidRequest, "url cannot be shared: %v", err)
	}
	return Manage(ctx, reg, actor, func(e *Editor) (origins []api.Origin, err error) {
		account := e.anyAccount(req.Account)
		if account.ID == "" {
			return nil, api.Errorf(api.NotFound, "there is no account %.80q", req.Account)
		}
		for _, address := range addresses {
			origins = append(origins, e.showOrigin(e.share(address, account.ID)))
			e.note(originAllowed, account.ID, "", "let "+account.Slug+" use "+address)
		}
		return origins, nil
	})
}

func (v *Viewer) showOrigin(o store.Origin) api.Origin {
	shown := api.Origin{Address: o.Address}
	for _, id := range o.Accounts {
		shown.Accounts = append(shown.Accounts, store.Accounts.Ref(v, id).Slug)
	}
	return shown
}

// ReserveURL checks that an account may have the relay post to a URL and, if its origin
// is private, holds that for the account. field names the URL in a refusal. It resolves
// the host, so call it outside any transaction.
func (reg *Registry) ReserveURL(ctx context.Context, actor Actor, accountID, field, address string) error {
	if _, err := Read(ctx, reg, actor, func(v *Viewer) (struct{}, error) { return struct{}{}, v.RefuseGuest("register a URL") }); err != nil {
		return err
	}
	var found survey
	if err := found.checkAddress(ctx, reg, address); errors.Is(err, dial.ErrRefused) {
		return api.Errorf(api.InvalidRequest, "%s cannot be used: %v", field, err)
	} else if err != nil {
		return api.Errorf(api.InvalidRequest, "%s cannot be used: its host name does not resolve", field)
	}
	// Callers may name a URL with every call, so Authority is taken only for a new origin.
	held, err := Read(ctx, reg, actor, func(v *Viewer) (bool, error) {
		all := true
		for _, origin := range found.origins {
			if err := checkOrigin(v, origin, accountID); err != nil {
				return false, api.Errorf(api.InvalidRequest, "%s cannot be used: %v", field, err)
			}
			_, reserved := store.Origins.Get(v, origin)
			all = all && reserved
		}
		return all, nil
	})
	if held || err != nil {
		return err
	}
	return Do(ctx, reg, actor, store.Authority, func(e *Editor) error { return e.reserve(found.origins, accountID) })
}
