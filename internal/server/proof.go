package server

import (
	"context"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/internal/audit"
	"github.com/parley-relay/parley/internal/identity"
	"github.com/parley-relay/parley/internal/server/identyclaw"
)

func (s *Server) mountProof(_ context.Context, e *echo.Echo) error {
	log, ids := audit.New(s.Registry), identity.New(s.Registry)
	s.REST.MountAudit(log)
	s.REST.MountIdentities(ids)
	identyclaw.Mount(e, s.House, ids)
	s.Relay.AddScreen(ids.Screen)
	s.jobs = append(s.jobs, func(ctx context.Context) { log.Run(ctx, s.Log) }, func(ctx context.Context) { ids.Run(ctx, s.Log) })
	return nil
}
