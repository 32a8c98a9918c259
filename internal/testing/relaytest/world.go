// Package relaytest owns the stage for tests: a real relay on a real port, with a clock
// that can be moved, and owners, agents and gateways to act on it through the public client.
package relaytest

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/server"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/store"
)

// Patience is how long a test waits for something that should happen at once.
const Patience = 20 * time.Second

// Option changes a relay's settings. By default it may dial loopback, and has no limits.
type Option func(*server.Config)

// World is one relay and its data.
type World struct {
	*Node
	T     testing.TB
	Clock *Clock
	Admin *Owner
	Place storetest.Place

	config server.Config
	master *auth.MasterKey
}

// Clock runs with real time, ahead of it by what it has been advanced.
type Clock struct{ ahead atomic.Int64 }

// Now returns the relay's time.
func (c *Clock) Now() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())) }

// Advance moves the clock on.
func (c *Clock) Advance(d time.Duration) { c.ahead.Add(int64(d)) }

func init() { auth.WeakenPasswordsForTests() }

// Each runs a test in a new world on every engine.
func Each(t *testing.T, test func(t *testing.T, w *World), options ...Option) {
	t.Helper()
	t.Parallel()
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		if engine == storetest.Postgres && testing.Short() {
			t.Skip("a short run leaves PostgreSQL to the store's own suite")
		}
		t.Parallel()
		test(t, New(t, engine, options...))
	})
}

// New starts a relay that has an admin, until the test ends.
func New(t testing.TB, engine storetest.Engine, options ...Option) *World {
	t.Helper()
	w := Open(t, storetest.NewPlace(t, engine), auth.GenerateMasterKey(), options...)
	w.SignUpAdmin()
	return w
}

// SignUpAdmin makes an empty relay's first user, and sets Admin.
func (w *World) SignUpAdmin() {
	w.T.Helper()
	w.Admin = w.signUp("admin", Must(w.Server.Registry.SetupCode(w.T.Context()))(w.T))
}

// Open starts a relay on whatever data a place holds, until the test ends. It leaves Admin nil.
func Open(t testing.TB, place storetest.Place, masterKey string, options ...Option) *World {
	t.Helper()
	w := &World{T: t, Clock: new(Clock), Place: place, master: Must(auth.ParseMasterKey(masterKey))(t)}
	w.config = server.Config{
		AllowNets: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")},
		Clock:     w.Clock.Now,
		Log:       slog.New(slog.NewTextHandler(t.Output(), nil)),
	}
	for _, option := range options {
		option(&w.config)
	}
	w.Node = w.start("127.0.0.1:0")
	return w
}

// Node is one running server.
type Node struct {
	URL    string // where it listens, which need not be the public URL
	Server *server.Server
	DB     store.Store
	// Stop drains the node and closes its store.
	Stop func()
}

func (w *World) start(address string) *Node {
	t := w.T
	t.Helper()
	listener := Must(new(net.ListenConfig).Listen(t.Context(), "tcp", address))(t)
	n := &Node{URL: "http://" + listener.Addr().String(), DB: w.Place.Open(t)}
	n.Server = Must(server.New(t.Context(), w.config, listener, n.DB, w.master))(t)
	w.config.PublicURL = n.Server.URL()
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- n.Server.Run(ctx) }()
	n.Stop = sync.OnceFunc(func() {
		cancel()
		OK(t, <-stopped)
		OK(t, n.DB.Close())
		// Or a request could be written to a connection that has not yet seen its end.
		client.New(n.URL, "").HTTP.CloseIdleConnections()
		http.DefaultClient.CloseIdleConnections()
	})
	t.Cleanup(n.Stop)
	return n
}

// Restart stops the first node, and starts another on its address and data.
func (w *World) Restart(options ...Option) {
	w.T.Helper()
	w.Stop()
	for _, option := range options {
		option(&w.config)
	}
	w.Node = w.start(w.URL[len("http://"):])
}

// SecondNode starts another node on the same database. With bbolt it returns the only one.
func (w *World) SecondNode() *Node {
	w.T.Helper()
	if w.Place.Engine == storetest.Bolt {
		return w.Node
	}
	return w.start("127.0.0.1:0")
}
