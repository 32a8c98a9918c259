package server

import (
	"context"

	"github.com/labstack/echo/v4"
)

// ChapterConfig makes a relay a chapter too.
type ChapterConfig struct{}

func (s *Server) mountChapter(context.Context, *echo.Echo) error { return nil }
