package registry

import (
	"crypto/hmac"
	"encoding/hex"
	"strings"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// GrantCardsPath is where the cards of grants are served, each under its token.
const GrantCardsPath = "/cards/"

// GrantCardURL returns where a grant's card is served to anyone who knows that, or "" once the grant has ended.
func GrantCardURL(v *txn.Viewer, g store.Grant) string {
	if g.Status(v.Now) != api.GrantStatusActive {
		return ""
	}
	return v.Kernel.PublicURL + GrantCardsPath + cardToken(v, g.ID) + a2a.CardPath
}

// cardToken is derived, so that a copy of the store does not hold it.
func cardToken(v *txn.Viewer, grantID string) string {
	return grantID + "_" + hex.EncodeToString(v.Kernel.Master.Derive("card of grant " + grantID)[:16])
}

// GrantOfCard returns the live grant that a card's token stands for.
func GrantOfCard(v *txn.Viewer, token string) (store.Grant, bool) {
	id, _, _ := strings.Cut(token, "_")
	if !hmac.Equal([]byte(token), []byte(cardToken(v, id))) {
		return store.Grant{}, false
	}
	grant, found := store.Grants.Get(v, id)
	return grant, found && grant.Status(v.Now) == api.GrantStatusActive
}
