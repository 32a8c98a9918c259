package server

import (
	"context"

	"github.com/labstack/echo/v4"
)

func (s *Server) mountA2A(context.Context, *echo.Echo) error { return nil }
