package server

import (
	"context"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/internal/audit"
)

func (s *Server) mountProof(context.Context, *echo.Echo) error {
	log := audit.New(s.Registry)
	s.REST.MountAudit(log)
	s.jobs = append(s.jobs, func(ctx context.Context) { log.Run(ctx, s.Log) })
	return nil
}
