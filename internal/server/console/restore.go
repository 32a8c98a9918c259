package console

import (
	"fmt"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/registry"
)

func (c *Console) mountRestore() {
	c.Handle("GET /restore", c.restorePage)
	c.Handle("POST /restore", OrBack(c.restorePage, func(p *Page) error {
		confirmed, err := c.Relay.ConfirmRestore(p.Ctx, p.Actor, api.RestoreConfirmation{Hash: p.Field("hash")})
		return p.after(err, "/", fmt.Sprintf("Confirmed. Held calls that were released: %d.", confirmed.CallsReleased))
	}))
}

func (c *Console) restorePage(p *Page) error {
	review, err := c.Grants.RestoreReview(p.Ctx, p.Actor)
	if err != nil {
		return err
	}
	return p.show("restore", "Confirm what is live", review)
}

// RestoreWaits reports whether the page should point its reader to a restore that they have yet to confirm.
func (v view) RestoreWaits() bool {
	p := v.page
	if v.Menu == nil || p.Path() == "/restore" || p.refreshing() {
		return false
	}
	waits, _ := p.console.Registry.Read(p.Ctx, p.Actor, func(reader *txn.Viewer) (bool, error) { // the page is of use without the notice
		return len(registry.Unconfirmed(reader)) > 0, nil
	})
	return waits
}
