// Package egress owns which addresses the relay may dial for each account. A private one belongs to
// the first account that uses it.
package egress

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/dial"
	"github.com/parley-relay/parley/internal/domain/txn"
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

// Reserve holds private addresses for an account.
func Reserve(e *txn.Editor, addresses []string, accountID string) error {
	for _, address := range addresses {
		if err := checkOrigin(e, address, accountID); err != nil {
			return api.Errorf(api.InvalidRequest, "%v", err)
		}
	}
	for _, address := range addresses {
		share(e, address, accountID)
	}
	return nil
}

func share(e *txn.Editor, address, accountID string) store.Origin {
	origin := store.Origins.Ref(e, address)
	if !slices.Contains(origin.Accounts, accountID) {
		origin = store.Origin{Address: address, Accounts: append(slices.Clone(origin.Accounts), accountID)}
		store.Origins.Put(e.Tx, origin)
	}
	return origin
}

// Transport makes the outbound requests of one account, to the addresses that it may use.
func (eg *Egress) Transport(accountID string) http.RoundTripper {
	transport, cached := eg.transports.Get(accountID)
	if !cached {
		transport = eg.Guard.Transport(func(ctx context.Context, address string) error {
			return eg.DB.View(ctx, func(r store.Reader) error { return checkOrigin(r, address, accountID) })
		})
		eg.transports.Add(accountID, transport)
	}
	return transport
}

// CardClient returns a client that fetches cards from an account's addresses.
func (eg *Egress) CardClient(accountID string) *http.Client {
	return &http.Client{Transport: eg.Transport(accountID), CheckRedirect: func(_ *http.Request, via []*http.Request) error {
		if len(via) > 3 {
			return errors.New("more than 3 redirects")
		}
		return nil
	}}
}

// Origins lists the private addresses that accounts hold.
func (eg *Egress) Origins(ctx context.Context, actor txn.Actor, page api.Page) (api.List[api.Origin], error) {
	return eg.Read(ctx, actor, func(v *txn.Viewer) (list api.List[api.Origin], err error) {
		if err := v.RequireAdmin(); err != nil {
			return list, err
		}
		byAddress := txn.Order[store.Origin]{Key: func(o store.Origin) string { return o.Address }}
		return txn.Paginate(store.Origins.Scan(v, byAddress.Run(page)), byAddress, page, v.With(showOrigin)), nil
	})
}

// AllowOrigin lets one more account use the private addresses of a URL.
func (eg *Egress) AllowOrigin(ctx context.Context, actor txn.Actor, req api.OriginRequest) ([]api.Origin, error) {
	if err := eg.RequireAdmin(ctx, actor); err != nil {
		return nil, err
	}
	u, err := a2a.ParseURL(req.URL)
	var addresses []string
	if err == nil {
		addresses, err = eg.Guard.Resolve(ctx, u)
	}
	if err == nil && len(addresses) == 0 {
		err = errors.New("it is a public address, which any account may use")
	}
	if err != nil {
		return nil, api.Errorf(api.InvalidRequest, "url cannot be shared: %v", err)
	}
	return eg.Manage(ctx, actor, func(e *txn.Editor) (origins []api.Origin, err error) {
		account := e.AnyAccount(req.Account)
		if account.ID == "" {
			return nil, api.Errorf(api.NotFound, "there is no account %.80q", req.Account)
		}
		for _, address := range addresses {
			origins = append(origins, showOrigin(e.Viewer, share(e, address, account.ID)))
			e.LogInAccount(originAllowed, account.ID, "", "let "+account.Slug+" use "+address)
		}
		return origins, nil
	})
}

func showOrigin(v *txn.Viewer, o store.Origin) api.Origin {
	shown := api.Origin{Address: o.Address}
	for _, id := range o.Accounts {
		shown.Accounts = append(shown.Accounts, store.Accounts.Ref(v, id).Slug)
	}
	return shown
}

// ReserveURL checks that an account may have the relay post to a URL and, if its origin
// is private, holds that for the account. field names the URL in a refusal. It resolves
// the host, so call it outside any transaction.
func (eg *Egress) ReserveURL(ctx context.Context, actor txn.Actor, accountID, field, address string) error {
	if _, err := eg.Read(ctx, actor, func(v *txn.Viewer) (struct{}, error) { return struct{}{}, v.RefuseGuest("register a URL") }); err != nil {
		return err
	}
	origins, err := eg.Resolve(ctx, address)
	if errors.Is(err, dial.ErrRefused) {
		return api.Errorf(api.InvalidRequest, "%s cannot be used: %v", field, err)
	} else if err != nil {
		return api.Errorf(api.InvalidRequest, "%s cannot be used: its host name does not resolve", field)
	}
	// Callers may name a URL with every call, so Authority is taken only for a new origin.
	held, err := eg.Read(ctx, actor, func(v *txn.Viewer) (bool, error) {
		all := true
		for _, origin := range origins {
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
	return eg.Do(ctx, actor, store.Authority, func(e *txn.Editor) error { return Reserve(e, origins, accountID) })
}

// Egress decides which addresses the relay may dial for each account.
type Egress struct {
	*txn.Kernel

	// Carriers send the posts that name them, in place of an account's transport. Set it before serving.
	Carriers map[string]http.RoundTripper

	transports *lru.Cache[string, http.RoundTripper] // by account
}

// New returns the Egress of a relay.
func New(k *txn.Kernel) *Egress {
	transports, _ := lru.New[string, http.RoundTripper](4096) // only a size below 1 is an error
	return &Egress{Kernel: k, Carriers: map[string]http.RoundTripper{}, transports: transports}
}

// Resolve returns the private origins of an address. It fails with [dial.ErrRefused] for what may never be dialled, and with
// another error for what cannot be judged now.
func (eg *Egress) Resolve(ctx context.Context, address string) ([]string, error) {
	u, err := a2a.ParseURL(address)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", dial.ErrRefused, err)
	}
	if self, _ := url.Parse(eg.PublicURL); a2a.Origin(u) == a2a.Origin(self) && strings.HasPrefix(u.Path+"/", self.Path+"/") {
		return nil, fmt.Errorf("%w: that is the relay's own address", dial.ErrRefused)
	}
	return eg.Guard.Resolve(ctx, u)
}
