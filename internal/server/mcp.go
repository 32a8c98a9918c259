package server

import (
	"context"
	"errors"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/internal/domain/signin"
	"github.com/parley-relay/parley/internal/server/consent"
	"github.com/parley-relay/parley/internal/server/mcp"
	"github.com/parley-relay/parley/internal/server/oauth"
)

// mountMCP adds the MCP door, and the means by which its clients sign in.
func (s *Server) mountMCP(_ context.Context, e *echo.Echo) error {
	signIn := signin.New(s.Registry)
	s.jobs = append(s.jobs, func(ctx context.Context) { signIn.Run(ctx, s.Log) })
	oauth.Mount(e, s.House, signIn)
	s.REST.MountPairing(signIn)
	return errors.Join(consent.Mount(e, s.House, signIn), mcp.Mount(e, s.House, s.REST.Routes))
}
