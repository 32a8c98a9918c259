package server

import (
	"context"

	"github.com/labstack/echo/v4"
)

func (s *Server) mountMCP(context.Context, *echo.Echo) error { return nil }
