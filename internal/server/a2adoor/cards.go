package a2adoor

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/domain/txn"
)

// serveCard needs no credential, but with one it shows what that can see.
func (d Door) serveCard(c echo.Context) error {
	v := d.Visit(c)
	// Some clients send every host the same token, so an unknown one counts as none.
	if err := v.Authenticate(); api.CodeOf(err) == api.Unauthorized {
		v.Actor = txn.Nobody
	} else if err != nil {
		return err
	}
	at := addressOf(v)
	card, err := d.Grants.Card(v.Ctx, v.Actor, grants.CardQuery{Agent: at.agent, Capability: at.capability})
	if err != nil {
		return err
	}
	c.Response().Header().Set("Vary", "Authorization")
	if v.Actor != txn.Nobody {
		return writeCard(c, card, "private, max-age=300")
	}
	return writeCard(c, card, "public, max-age=300")
}

func (d Door) serveGrantCard(c echo.Context) error {
	token, _, _ := strings.Cut(c.Param("*"), "/")
	card, err := d.Grants.CardOfGrant(c.Request().Context(), token)
	if err != nil {
		return err
	}
	return writeCard(c, card, "private, max-age=0, must-revalidate") // it ends with its grant
}

func writeCard(c echo.Context, card grants.Card, caching string) error {
	sum := sha256.Sum256(card.JSON)
	header := c.Response().Header()
	header.Set("Content-Type", echo.MIMEApplicationJSON)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Access-Control-Allow-Origin", "*")
	header.Set("Cache-Control", caching)
	header.Set("ETag", fmt.Sprintf(`"%x"`, sum[:16]))
	// A deleted capability changes the card and not this time, so only the ETag is compared.
	header.Set("Last-Modified", card.Listing.Modified.Format(http.TimeFormat))
	http.ServeContent(c.Response(), c.Request(), "", time.Time{}, bytes.NewReader(card.JSON))
	return nil
}
