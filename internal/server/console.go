package server

import (
	"context"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/internal/server/console"
)

func (s *Server) mountConsole(_ context.Context, e *echo.Echo) error {
	return console.Mount(e, s.House)
}
