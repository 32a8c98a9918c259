package server

import (
	"context"
	"errors"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/internal/chapter"
	"github.com/parley-relay/parley/internal/chapter/nanda"
	"github.com/parley-relay/parley/internal/delegation"
	"github.com/parley-relay/parley/internal/delegation/delegationrest"
	"github.com/parley-relay/parley/internal/domain/signin"
	"github.com/parley-relay/parley/internal/proof/audit"
	"github.com/parley-relay/parley/internal/proof/identity"
	"github.com/parley-relay/parley/internal/proof/identyclaw"
	"github.com/parley-relay/parley/internal/proof/proofrest"
	"github.com/parley-relay/parley/internal/server/a2adoor"
	"github.com/parley-relay/parley/internal/server/consent"
	"github.com/parley-relay/parley/internal/server/console"
	"github.com/parley-relay/parley/internal/server/mcp"
	"github.com/parley-relay/parley/internal/server/oauth"
)

func (s *Server) mountA2A(_ context.Context, e *echo.Echo) error {
	a2adoor.Mount(e, s.House)
	return nil
}

func (s *Server) mountConsole(_ context.Context, e *echo.Echo) error {
	return console.Mount(e, s.House)
}

// mountMCP adds the MCP door, and the means by which its clients sign in.
func (s *Server) mountMCP(_ context.Context, e *echo.Echo) error {
	signIn := signin.New(s.Registry)
	s.jobs = append(s.jobs, func(ctx context.Context) { signIn.Run(ctx, s.Log) })
	oauth.Mount(e, s.House, signIn)
	s.REST.MountPairing(signIn)
	return errors.Join(consent.Mount(e, s.House, signIn), mcp.Mount(e, s.House, s.REST.Routes))
}

func (s *Server) mountProof(_ context.Context, e *echo.Echo) error {
	log, ids := audit.New(s.Registry), identity.New(s.Registry)
	proofrest.MountAudit(s.REST, log)
	proofrest.MountIdentities(s.REST, ids)
	identyclaw.Mount(e, s.House, ids)
	s.Relay.AddScreen(ids.Screen)
	s.addJobs(log.Run, ids.Run)
	return nil
}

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

func (s *Server) mountDelegation(context.Context, *echo.Echo) error {
	s.Delegation = delegation.New(s.Registry)
	delegationrest.MountDelegation(s.REST)
	return nil
}
