package server

import (
	"context"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/internal/proof/audit"
	"github.com/parley-relay/parley/internal/proof/identity"
	"github.com/parley-relay/parley/internal/proof/identyclaw"
	"github.com/parley-relay/parley/internal/proof/proofrest"
)

func (s *Server) mountProof(_ context.Context, e *echo.Echo) error {
	log, ids := audit.New(s.Registry), identity.New(s.Registry)
	proofrest.MountAudit(s.REST, log)
	proofrest.MountIdentities(s.REST, ids)
	identyclaw.Mount(e, s.House, ids)
	s.Relay.AddScreen(ids.Screen)
	s.addJobs(log.Run, ids.Run)
	return nil
}
