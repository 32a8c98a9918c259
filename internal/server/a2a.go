package server

import (
	"context"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/internal/server/a2adoor"
)

func (s *Server) mountA2A(_ context.Context, e *echo.Echo) error {
	a2adoor.Mount(e, s.House)
	return nil
}
