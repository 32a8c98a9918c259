package server

import (
	"context"
	"errors"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/internal/chapter"
	"github.com/parley-relay/parley/internal/chapter/nanda"
)

// ChapterConfig makes a relay a chapter too, if it has a slug.
type ChapterConfig = chapter.Config

func (s *Server) mountChapter(_ context.Context, e *echo.Echo) error {
	config := s.config.Chapter
	if config.Slug == "" {
		if config.Name != "" || len(config.Peers) > 0 {
			return errors.New("--chapter-name and --chapter-peer need --chapter SLUG")
		}
		return nil
	}
	c, err := chapter.New(s.Registry, config, s.Log)
	if err != nil {
		return err
	}
	s.jobs = append(s.jobs, c.Run)
	s.Log.Info("this relay is a chapter", "slug", config.Slug, "did_key", c.DID)
	return nanda.Mount(e, s.House, c, s.config.RateLimit > 0)
}
