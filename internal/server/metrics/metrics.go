// Package metrics owns what a node reports to Prometheus. Every step of a call is a write,
// so it watches the store, and the domain knows nothing of it.
package metrics

import (
	"context"
	"net/http"
	"strconv"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/parley-relay/parley/internal/buildinfo"
	"github.com/parley-relay/parley/store"
)

// Meter is a store that measures what passes through it.
type Meter struct {
	store.Store
	clock    store.Clock
	registry *prometheus.Registry
	doors    *lru.Cache[string, string] // of the open calls that this node accepted

	requests, accepted, ended *prometheus.CounterVec
	commits, calls            *prometheus.HistogramVec
	pushes                    prometheus.Histogram
	outages                   prometheus.Counter
}

// New returns a Meter of db.
func New(db store.Store, clock store.Clock) *Meter {
	m := &Meter{Store: db, clock: clock, registry: prometheus.NewRegistry()}
	m.doors, _ = lru.New[string, string](maxCounted) // only a size below 1 is an error
	add := promauto.With(m.registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return add.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	seconds := func(name, help string, from float64) prometheus.HistogramOpts {
		return prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(from, 2.5, 14)}
	}
	m.requests = counter("parley_http_requests_total", "Requests answered.", "door", "route", "status")
	m.accepted = counter("parley_calls_accepted_total", "Calls accepted.", "door")
	m.ended = counter("parley_calls_total", "Calls that ended or were recorded as refused.", "door", "outcome", "code")
	m.outages = counter("parley_commit_failures_total", "Updates that the disk or the database failed.").WithLabelValues()
	m.commits = add.NewHistogramVec(seconds("parley_commit_seconds", "From queueing an update to its being durable.", 0.0001), []string{"scope"})
	m.calls = add.NewHistogramVec(seconds("parley_call_seconds", "From accepting a call to its end.", 0.002), []string{"delivery"})
	m.pushes = add.NewHistogram(seconds("parley_push_seconds", "From a call's last delivery to a gateway to its end.", 0.002))
	add.NewGauge(prometheus.GaugeOpts{
		Name: "parley_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": buildinfo.Version()},
	}).Set(1)
	m.registry.MustRegister(newBacklog(db, clock), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Handler answers scrapes. With the store down, it leaves out only what is read from there.
func (m *Meter) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, MaxRequestsInFlight: 4})
}

// Answered counts a request.
func (m *Meter) Answered(door, route string, status int) {
	m.requests.WithLabelValues(door, route, strconv.Itoa(status)).Inc()
}

type doorKey struct{}

// WithDoor names the door of the calls that are made under the context.
func WithDoor(ctx context.Context, door string) context.Context {
	return context.WithValue(ctx, doorKey{}, door)
}
