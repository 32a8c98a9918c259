package server

import (
	"context"

	"github.com/labstack/echo/v4"
)

func (s *Server) mountConsole(context.Context, *echo.Echo) error { return nil }
