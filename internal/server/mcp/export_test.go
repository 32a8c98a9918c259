package mcp

import (
	"net/http"
	"testing"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/internal/server/door"
)

// HandlerWithoutShortcut serves /mcp with the SDK alone.
func HandlerWithoutShortcut(t testing.TB, house *door.House) http.Handler {
	t.Helper()
	s, err := newServer(house)
	if err != nil {
		t.Fatal(err)
	}
	e := echo.New()
	e.Use(house.Attend)
	e.POST("/mcp", s.admit(func(v *visit) error {
		v.tools = networkBox{v}
		body, err := v.Body(door.PayloadBody)
		v.passTo(s.network, body)
		return err
	}))
	return e
}
