package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/http/pprof"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/internal/server/metrics"
)

// measure has the meter's page served, and returns the middleware that counts the doors' requests.
func (s *Server) measure(meter *metrics.Meter) echo.MiddlewareFunc {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", meter.Handler())
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	mux.Handle("GET /debug/pprof/heap", pprof.Handler("heap"))
	server := s.newHTTPServer(mux)
	server.ReadTimeout, server.WriteTimeout = DefaultClientTimeout, DefaultClientTimeout
	s.jobs = append(s.jobs, func(ctx context.Context) {
		context.AfterFunc(ctx, func() { _ = server.Close() }) // a scrape is not worth draining
		s.Log.Info("serving metrics", "url", "http://"+s.config.Metrics.Addr().String()+"/metrics")
		if err := server.Serve(s.config.Metrics); !errors.Is(err, http.ErrServerClosed) {
			s.Log.Error("metrics are no longer served", "error", err)
		}
	})
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			req := c.Request()
			route := req.Method + " " + c.Path()
			door := s.Doors[route]
			if door == "" {
				route = "" // or strangers could make up labels
			}
			c.SetRequest(req.WithContext(metrics.WithDoor(req.Context(), door)))
			err := next(c)
			meter.Answered(cmp.Or(door, "none"), route, c.Response().Status)
			return err
		}
	}
}
