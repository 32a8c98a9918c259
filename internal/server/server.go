// Package server owns a running node: it wires the domain to its store and its doors,
// serves them on one port, and drains them on shutdown.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/dial"
	"github.com/parley-relay/parley/internal/domain/outbox"
	"github.com/parley-relay/parley/internal/domain/search"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/server/door"
	"github.com/parley-relay/parley/internal/server/metrics"
	"github.com/parley-relay/parley/internal/server/rest"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/relay"
	"github.com/parley-relay/parley/relay/push"
	"github.com/parley-relay/parley/store"
	"github.com/parley-relay/parley/store/archive"
	"github.com/parley-relay/parley/store/upgrade"
)

// drainTimeout is how long requests under way get to finish.
const drainTimeout = 25 * time.Second

// DefaultClientTimeout is how long a client may stall in sending a request or taking an answer.
const DefaultClientTimeout = 30 * time.Second

// Config holds a node's settings.
type Config struct {
	PublicURL      string // from the listener if empty
	OpenSignup     bool
	UnlimitedUsers bool
	AllowNets      []netip.Prefix
	TrustedProxies []netip.Prefix
	RateLimit      int
	ClientTimeout  time.Duration // the default if zero
	TLS            *tls.Config
	Metrics        net.Listener // serves /metrics; with none, nothing is measured
	Relay          relay.Config
	Chapter        ChapterConfig
	Clock          store.Clock // the real one if nil
	Log            *slog.Logger
}

// Server is one node.
type Server struct {
	*door.House
	REST  *rest.API
	Doors map[string]string // names the door of each route, such as "GET /v1/me"

	config   Config
	listener net.Listener
	http     *http.Server
	draining chan struct{}
	jobs     []func(context.Context) // each runs until its context ends
}

// New prepares a node to serve a store on a listener. The caller still owns the store.
func New(ctx context.Context, config Config, listener net.Listener, db store.Store, master *auth.MasterKey) (*Server, error) {
	if config.Clock == nil {
		config.Clock = time.Now
	}
	config.ClientTimeout = cmp.Or(config.ClientTimeout, DefaultClientTimeout)
	self := listener.Addr().(*net.TCPAddr).AddrPort()
	public, err := publicURL(config, self)
	if err != nil {
		return nil, err
	}
	if err := archive.CheckWhole(ctx, db); err != nil {
		return nil, err
	}
	if err := upgrade.Run(ctx, db); err != nil {
		return nil, err
	}
	keyring, err := auth.OpenKeyring(ctx, db, master, config.Clock.Now())
	if err != nil {
		return nil, err
	}
	s := &Server{config: config, listener: listener, draining: make(chan struct{})}
	var middleware []echo.MiddlewareFunc
	if config.Metrics != nil {
		meter := metrics.New(db, config.Clock)
		db, middleware = meter, append(middleware, s.measure(meter))
	}
	reg := registry.New(txn.Config{
		DB: db, Clock: config.Clock, Master: master, Keyring: keyring, Guard: dial.Guard{Allowed: config.AllowNets, Self: self},
		PublicURL: public.String(), OpenSignup: config.OpenSignup, UnlimitedUsers: config.UnlimitedUsers, Draining: s.draining,
	})
	g := grants.New(reg)
	s.House = door.NewHouse(reg, g, relay.New(reg, g, config.Relay, config.Log), config.RateLimit, config.ClientTimeout, config.Log)
	s.Pusher = push.New(s.Relay, reg, s.Log)
	s.Relay.Pusher = s.Pusher
	s.Outbox, s.Directory = &outbox.Outbox{Kernel: reg.Kernel, Egress: reg.Egress}, search.New(reg.Kernel)
	s.jobs = append(s.jobs, s.Relay.Run)
	s.addJobs(reg.Run, g.Run, s.Outbox.Run, s.Directory.Run)
	e := s.newRouter(middleware)
	s.REST = rest.Mount(e, s.newRouter(middleware), s.House)
	if err := s.mountDoors(ctx, e); err != nil {
		return nil, err
	}
	s.http = s.newHTTPServer(under(public.Path, e))
	s.http.TLSConfig = config.TLS
	return s, nil
}

// addJobs adds background work that logs its own failures.
func (s *Server) addJobs(jobs ...func(context.Context, *slog.Logger)) {
	for _, job := range jobs {
		s.jobs = append(s.jobs, func(ctx context.Context) { job(ctx, s.Log) })
	}
}

func (s *Server) newRouter(middleware []echo.MiddlewareFunc) *echo.Echo {
	e := echo.New()
	e.HTTPErrorHandler, e.IPExtractor = s.WriteError, clientAddress(s.config.TrustedProxies)
	e.Use(middleware...)
	e.Use(s.Attend)
	return e
}

func (s *Server) mountDoors(ctx context.Context, e *echo.Echo) error {
	s.Doors = map[string]string{}
	s.REST.MountOpenAPI()
	for _, d := range []struct {
		name  string
		mount func(context.Context, *echo.Echo) error
	}{{"rest", s.mountDelegation}, {"a2a", s.mountA2A}, {"console", s.mountConsole}, {"mcp", s.mountMCP}, {"proof", s.mountProof}, {"chapter", s.mountChapter}} {
		e.OnAddRouteHandler = func(_ string, route echo.Route, _ echo.HandlerFunc, _ []echo.MiddlewareFunc) {
			if route.Method != echo.RouteNotFound {
				s.Doors[route.Method+" "+route.Path] = d.name
			}
		}
		if err := d.mount(ctx, e); err != nil {
			return err
		}
	}
	for _, route := range s.REST.Routes { // last, since other doors add to them
		s.Doors[route.Method+" "+route.Path] = "rest"
	}
	return nil
}

// newHTTPServer sets no limit on a whole request, which would end long polls and streams.
// [door.House.Attend] paces bodies and answers instead.
func (s *Server) newHTTPServer(handler http.Handler) *http.Server {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: min(10*time.Second, s.config.ClientTimeout),
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		HTTP2:             &http.HTTP2Config{WriteByteTimeout: s.config.ClientTimeout},
		ErrorLog:          slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
	}
	closeUnusedOnShutdown(server)
	return server
}

// URL returns the relay's public URL.
func (s *Server) URL() string { return s.Registry.PublicURL }

// Run serves until ctx ends, and then drains: waits return at once, requests under way
// finish, and pushes in flight finish or are handed on.
func (s *Server) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var parts sync.WaitGroup
	var serveErr error
	for _, job := range s.jobs {
		parts.Go(func() { job(ctx) })
	}
	parts.Go(func() {
		defer stop()
		if s.http.TLSConfig != nil {
			serveErr = s.http.ServeTLS(s.listener, "", "")
		} else {
			serveErr = s.http.Serve(s.listener)
		}
	})
	<-ctx.Done()
	close(s.draining)
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if s.http.Shutdown(patience) != nil {
		s.Log.Warn("some requests were cut off at shutdown", "error", s.http.Close())
	}
	s.AwaitSockets(patience)
	parts.Wait()
	if errors.Is(serveErr, http.ErrServerClosed) {
		return nil
	}
	return serveErr
}

// closeUnusedOnShutdown spares a shutdown five seconds of waiting for connections that
// clients opened ahead of need.
func closeUnusedOnShutdown(server *http.Server) {
	var unused sync.Map
	server.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateNew {
			unused.Store(conn, nil)
		} else {
			unused.Delete(conn)
		}
	}
	server.RegisterOnShutdown(func() {
		for conn := range unused.Range {
			_ = conn.(net.Conn).Close()
		}
	})
}
